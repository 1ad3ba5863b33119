// The ready-made page. Its address is #/CHANNEL/THREAD.

import "./bridge.js";
import { showChat, startChat } from "./chat.js";
import { api, request } from "./client.js";
import { byID, h, reason } from "./dom.js";
import { startLog } from "./log.js";
import { drawApps, drawChannels, drawThreads, startSidebar, titleOf } from "./sidebar.js";

/** @import { AppElement } from "./bridge.js" */
/** @import { Data, Thread } from "./client.js" */

/** @type {AppElement} */
const app = byID("app");
const pageTitle = document.title;

/** @type {Data[]} */
let channels = [];
/** @type {Data} */
let channel;
/** Of requests that overlap, the latest counts. */
const latest = { route: 0, list: 0 };

/** @param {unknown} error */
const report = (error) => app.prompts.report(error);

/** Handles clicks on a button, and shows what goes wrong. @param {string} id @param {(thread: Thread) => unknown} act */
function onClick(id, act) {
  byID(id).addEventListener("click", async () => {
    if (byID("actions").contains(byID(id))) byID("actions").hidePopover();
    try {
      await act(/** @type {Thread} */ (app.thread));
    } catch (error) {
      report(error);
    }
  });
}

/** @param {Data} thread */
const addressOf = (thread) => `#/${thread.channel}/${thread.id}`;

async function route() {
  const turn = ++latest.route;
  const [, channelID, threadID] = location.hash.split("/");
  const named = channels.find(({ id }) => id === channelID);
  channel = named ?? channels[0];
  drawChannels(channels, channel);
  document.title = `${channel.name} · ${pageTitle}`;
  if (named && threadID) {
    if (threadID === app.thread?.id) drawLists(app.thread);
    return app.setAttribute("thread", threadID);
  }
  app.removeAttribute("thread");
  showThread(undefined);
  const thread = await api("POST", "open", { channel: channel.id });
  if (turn !== latest.route) return;
  history.replaceState(null, "", addressOf(thread));
  app.setAttribute("thread", thread.id);
}

/** Goes to an app's latest thread, or to a new one. @param {"open" | "threads"} how @param {string} appID */
async function openApp(how, appID) {
  const turn = ++latest.route;
  const thread = await api("POST", how, { channel: channel.id, app: appID });
  if (turn === latest.route) location.hash = addressOf(thread);
}

async function listThreads() {
  const [turn, of] = [++latest.list, channel];
  const threads = await api("GET", `threads?${new URLSearchParams({ channel: of.id, archived: byID("archived").ariaPressed })}`);
  if (turn === latest.list) drawThreads(of, threads, app.thread?.id);
}

/** @param {Partial<Thread>} thread */
function drawToolbar({ info, error, intake, busy }) {
  byID("tools").hidden = !info || error?.code === "not_found";
  byID("refresh").disabled = Boolean(intake || busy);
  byID("archive").textContent = info?.archived ? "Restore" : "Archive";
  const text = info && error && error.code !== "not_found" ? `${error.message} Reconnecting…` : "";
  if (byID("connection").textContent !== text) byID("connection").textContent = text;
}

const relist = () => listThreads().catch(() => {}); // the page says when the server is away

/** @param {Thread} [thread] */
function drawLists(thread) {
  drawApps(channel, thread?.info?.app, (id) => openApp("open", id).catch(report));
  relist();
}

/** @param {Thread | undefined} thread */
function showThread(thread) {
  showChat(thread);
  if (!thread) {
    drawToolbar({});
    return drawLists(thread);
  }
  thread.addEventListener("change", () => thread === app.thread && drawToolbar(thread));
  thread.addEventListener("snapshot", () => {
    if (thread.info && thread.info.channel !== channel.id && channels.some(({ id }) => id === thread.info?.channel)) location.replace(addressOf(thread.info));
    else drawLists(thread);
  });
  thread.addEventListener("error", () => thread.error?.code === "not_found" && drawLists(thread));
  thread.addEventListener("update", relist);
  thread.addEventListener("status", () => thread.busy || relist());
  thread.addEventListener("message", (event) => /** @type {CustomEvent} */ (event).detail.role === "user" && relist());
}

/** Asks in a modal dialog, and reports whether the user went ahead. @param {string} title @param {HTMLElement} content @param {string} verb @returns {Promise<boolean>} */
function ask(title, content, verb) {
  const dialog = h("dialog", { "aria-label": title },
    h("form", { onsubmit: (/** @type {Event} */ event) => (event.preventDefault(), dialog.close("yes")) },
      h("h2", null, title), content,
      h("div.choices", null,
        h("button.text", { type: "button", onclick: () => dialog.close() }, "Cancel"),
        h("button.text.strong", null, verb))));
  document.body.appendChild(dialog).showModal();
  return new Promise((answer) => dialog.addEventListener("close", () => {
    dialog.remove();
    answer(dialog.returnValue === "yes");
  }));
}

/** The list has the title that the thread got from its first message. @param {Thread} thread */
const currentTitle = (thread) =>
  byID("threads").querySelector("[aria-current] .name")?.textContent ?? titleOf(channel, thread.info ?? {});

/** @param {string} query */
async function download(query) {
  const href = URL.createObjectURL(await (await request(`export${query}`, {})).blob());
  h("a", { href, download: "threads.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function startThreadActions() {
  onClick("new", (thread) => openApp("threads", thread.info?.app));
  onClick("refresh", (thread) => thread.refresh());
  onClick("rename", async (thread) => {
    const input = h("input", { "aria-label": "Title", maxlength: 200, value: currentTitle(thread) });
    if (await ask("Rename this thread", input, "Save")) await thread.update({ title: input.value });
  });
  onClick("archive", (thread) => thread.update({ archived: !thread.info?.archived }));
  onClick("delete", async (thread) => {
    const warning = h("p", null, `“${currentTitle(thread)}” and its messages will be gone for good.`);
    if (!(await ask("Delete this thread?", warning, "Delete thread"))) return;
    await thread.delete();
    const [next] = await api("GET", `threads?${new URLSearchParams({ channel: channel.id })}`);
    location.replace(next ? addressOf(next) : `#/${channel.id}`);
  });
  onClick("archived", () => {
    byID("archived").ariaPressed = byID("archived").ariaPressed !== "true";
    return listThreads();
  });
  onClick("export-thread", (thread) => download(`?id=${thread.id}`));
  onClick("export", () => download(""));
  onClick("import", () => byID("file").click());
  byID("file").addEventListener("change", async (/** @type {any} */ { target }) => {
    try {
      const threads = await (await request("import", { method: "POST", body: target.files[0] })).json();
      app.prompts.notify(`Imported ${threads.length} ${threads.length === 1 ? "thread" : "threads"}.`);
      await listThreads();
    } catch (error) {
      report(error);
    }
    target.value = "";
  });
}

function startTheme() {
  const stored = "appweft-theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  /** @param {string} theme "" follows the system. */
  const apply = (theme) => {
    document.documentElement.style.colorScheme = theme;
    app.setAttribute("theme", theme);
  };
  onClick("theme", () => {
    const dark = (app.getAttribute("theme") || (system.matches ? "dark" : "light")) === "light";
    const theme = dark === system.matches ? "" : dark ? "dark" : "light";
    apply(theme);
    localStorage.setItem(stored, theme);
  });
  try {
    apply(localStorage.getItem(stored) ?? "");
  } catch {
    // Storage is blocked; the system's choice stands.
  }
}

byID("prompts").append(app.prompts.element);
app.addEventListener("appweft-thread", (event) => showThread(/** @type {CustomEvent} */ (event).detail));
app.addEventListener("appweft-navigate", (event) => {
  event.preventDefault();
  location.hash = addressOf(/** @type {CustomEvent} */ (event).detail);
});
startSidebar();
startChat(report);
startLog(app);
startThreadActions();
startTheme();

try {
  channels = await api("GET", "channels");
  if (channels.length === 0) throw new Error("No channels are available to you.");
  addEventListener("hashchange", () => route().catch(report));
  route().catch(report);
} catch (error) {
  byID("connection").textContent = reason(error);
}
