// The page's navigation: channels by category, a channel's apps, and its threads.

import { byID, h } from "./dom.js";

/** @import { Data } from "./client.js" */

/** @param {string} emoji */
const icon = (emoji) => h("span.emoji", { "aria-hidden": "true" }, emoji);

/** Replaces a list, and keeps the focus on the entry that had it. @param {HTMLElement} list @param {HTMLElement[]} children */
function redraw(list, children) {
  const key = list.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  list.replaceChildren(...children);
  if (key) /** @type {HTMLElement | null} */ (list.querySelector(`[data-key="${CSS.escape(key)}"]`))?.focus();
}

/** @param {string} key @param {boolean} current */
const entry = (key, current) => ({ "data-key": key, "aria-current": current && "true" });

/** @param {Data[]} channels @param {Data | undefined} current */
export function drawChannels(channels, current) {
  const categories = [...new Set(channels.map(({ category }) => category))];
  redraw(byID("channels"), categories.flatMap((category) => [
    h("p.caption", null, category),
    h("ul", { "aria-label": category }, channels.filter((c) => c.category === category).map((c) =>
      h("li", null, h("a", { ...entry(c.id, c === current), href: `#/${c.id}`, title: c.description }, icon(c.icon), h("span.name", null, c.name))))),
  ]));
  if (!current) return;
  byID("channel-name").textContent = current.name;
  byID("channel-about").textContent = current.description;
}

/** @param {Data} channel @param {string | undefined} current @param {(app: string) => void} open */
export function drawApps(channel, current, open) {
  redraw(byID("apps"), channel.apps.map((/** @type {Data} */ app) =>
    h("button", { ...entry(app.id, app.id === current), title: app.description, onclick: () => open(app.id) }, icon(app.icon), app.name)));
  byID("apps").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
}

/** @param {string} time */
function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], today ? { timeStyle: "short" } : { month: "short", day: "numeric" });
}

/** A thread that nobody has named goes by its app and parameters. @param {Data} channel @param {Data} thread */
export function titleOf(channel, { title, app, params }) {
  const name = channel.apps.find((/** @type {Data} */ { id }) => id === app)?.name ?? app;
  const subject = [params?.name, params?.title, ...Object.values(params ?? {})].find((value) => value && typeof value !== "object");
  return title || (subject ? `${name}: ${subject}` : name);
}

/** @param {Data} channel @param {Data[]} threads @param {string | undefined} current */
export function drawThreads(channel, threads, current) {
  const entries = threads.map((thread) => h("li", null,
    h("a", { ...entry(thread.id, thread.id === current), href: `#/${channel.id}/${thread.id}` },
      icon(channel.apps.find((/** @type {Data} */ { id }) => id === thread.app)?.icon),
      h("span.name", null, titleOf(channel, thread)),
      h("time", { datetime: thread.updated }, when(thread.updated)))));
  redraw(byID("threads"), entries.length > 0 ? entries : [h("li.none", null, "None yet")]);
}

/** Opens or closes the sidebar where it is a drawer. @param {boolean} open */
export function setDrawer(open) {
  if (open === document.body.classList.contains("drawer")) return;
  document.body.classList.toggle("drawer", open);
  byID("main").inert = open;
  byID("menu").ariaExpanded = open;
  (open ? byID("sidebar").querySelector("[aria-current], button") : byID("menu")).focus();
}

export function startSidebar() {
  byID("menu").addEventListener("click", () => setDrawer(true));
  byID("scrim").addEventListener("click", () => setDrawer(false));
  byID("sidebar").addEventListener("click", (/** @type {any} */ { target }) => target.closest("a") && setDrawer(false));
  addEventListener("keydown", ({ key }) => key === "Escape" && setDrawer(false));
  matchMedia("(width > 760px)").addEventListener("change", () => setDrawer(false));
}
