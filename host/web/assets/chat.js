// The page's conversation: transcript, composer, and the bar that resizes them.

import { byID, h } from "./dom.js";

/** @import { Data, Thread } from "./client.js" */

const [chat, transcript, list, draft, input, splitter] = ["chat", "transcript", "messages", "draft", "input", "splitter"].map(byID);

/** @type {Thread | undefined} */
let thread;
/** The indexes of the messages on the page: from first, up to end. */
let drawn = { first: 0, end: 0 };
let drawnHTML = "";
const tail = h("span.tail");
/** The calls on the page that have no result yet. @type {Map<string, HTMLElement>} */
const openCalls = new Map();
/** What was typed, and not sent, in other threads. @type {Map<string, string>} */
const unsent = new Map();
/** The reader is at the end of the transcript, and stays there as it grows. */
let pinned = true;
let asking = false;

/** The server has made this HTML safe, and the page's policy would stop any script in it. @param {Element} element @param {string} html */
function setMarkdown(element, html) {
  element.innerHTML = html;
  for (const scrolls of element.querySelectorAll("pre, table")) scrolls.setAttribute("tabindex", "0");
  return element;
}

/** @param {Data} call */
function callElement({ id, tool, arguments: args }) {
  const element = h("details.call", { "data-state": "running" },
    h("summary", null, h("code", null, tool.name), h("span.state")),
    h("pre", { tabindex: 0 }, JSON.stringify(args ?? {}, null, 2)));
  openCalls.set(id, element);
  return element;
}

/** @param {Data} message */
function messageElements({ role, text, html, calls = [], callId, isError, incomplete, problem }) {
  if (role === "user") return [h("p.message.user", null, text)];
  if (role === "tool") {
    const call = openCalls.get(callId);
    openCalls.delete(callId);
    call?.setAttribute("data-state", isError ? "failed" : "done");
    call?.querySelector(".state")?.append(isError ? "did not succeed" : "");
    call?.append(h("pre", { tabindex: 0 }, text));
    return [];
  }
  return [
    html && setMarkdown(h("div.message.assistant"), html),
    ...calls.map(callElement),
    incomplete && h("p.remark", null, "This reply was cut short."),
    problem && h("p.remark", null, problem),
  ].filter(Boolean);
}

/** Messages never change, so only new ones are drawn. @param {Data[]} messages */
function drawMessages(messages) {
  const first = messages[0]?.index ?? 0;
  if (first !== drawn.first || messages.length === 0) {
    list.replaceChildren();
    openCalls.clear();
    drawn = { first, end: first };
  }
  list.append(...messages.slice(drawn.end - first).flatMap(messageElements));
  drawn.end = first + messages.length;
  byID("earlier").hidden = first === 0;
}

/** @param {{html: string, text: string}} reply */
function drawDraft({ html, text }) {
  if (html !== drawnHTML || !tail.parentNode) {
    let last = setMarkdown(draft, (drawnHTML = html));
    while (last.lastElementChild?.matches("p, ul, ol, li, pre, pre > code, blockquote, h3")) last = last.lastElementChild;
    last.append(tail);
  }
  tail.textContent = text;
  draft.hidden = !html && !text;
}

function draw() {
  const { messages = [], busy = false, questions = [], draft: reply = { html: "", text: "" } } = thread ?? {};
  drawMessages(messages);
  drawDraft(reply);
  chat.dataset.state = !thread?.info || thread.intake ? "closed" : messages.length === 0 ? "empty" : "open";
  byID("working").hidden = !busy || !draft.hidden || questions.length > 0;
  // The error itself reaches only a page that was following the turn.
  byID("unanswered").hidden = busy || Boolean(thread?.info?.busy) || (messages.at(-1)?.role ?? "assistant") === "assistant";
  byID("stop").hidden = !busy;
  byID("send").hidden = busy;
  // An answered question takes the focus with it. On a phone, moving it would raise the keyboard.
  const wasAsking = asking;
  asking = Boolean(thread?.intake) || questions.length > 0;
  if (wasAsking && !asking && document.activeElement === document.body && !matchMedia("(pointer: coarse)").matches) input.focus();
  keepPinned();
}

function keepPinned() {
  if (pinned) transcript.scrollTop = transcript.scrollHeight;
}

let scheduled = false;

function scheduleDraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    draw();
  });
}

/** @param {Thread | undefined} next */
export function showChat(next) {
  if (thread) unsent.set(thread.id, input.value);
  thread = next;
  input.value = unsent.get(next?.id ?? "") ?? "";
  pinned = true;
  next?.addEventListener("change", scheduleDraw);
  draw();
}

/** @param {number} percent of the window */
function resize(percent) {
  splitter.ariaValueNow = Math.round(Math.min(Math.max(percent, splitter.ariaValueMin), splitter.ariaValueMax));
  chat.style.setProperty("--transcript", `${splitter.ariaValueNow}dvh`);
}

/** @param {(error: unknown) => void} report */
export function startChat(report) {
  let sending = false;
  byID("composer").addEventListener("submit", async (/** @type {Event} */ event) => {
    event.preventDefault();
    const [to, text] = [thread, input.value];
    if (!to || to.busy || sending || !text.trim()) return;
    sending = pinned = true;
    try {
      await to.send(text);
      // The text leaves the box only once it is stored.
      if (to !== thread) unsent.delete(to.id);
      else if (input.value.startsWith(text)) input.value = input.value.slice(text.length);
    } catch (error) {
      report(error);
    }
    sending = false;
  });
  input.addEventListener("keydown", (/** @type {KeyboardEvent} */ event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    input.form.requestSubmit();
  });
  byID("stop").addEventListener("click", () => thread?.stop().catch(report));
  byID("earlier").addEventListener("click", async () => {
    const fromEnd = transcript.scrollHeight - transcript.scrollTop;
    await thread?.loadEarlier().catch(report);
    draw();
    transcript.scrollTop = transcript.scrollHeight - fromEnd;
  });

  let lastTop = 0;
  transcript.addEventListener("scroll", () => {
    const { scrollTop, scrollHeight, clientHeight } = transcript;
    pinned = scrollHeight - scrollTop - clientHeight < 24 || (pinned && scrollTop >= lastTop);
    lastTop = scrollTop;
  });
  new ResizeObserver(keepPinned).observe(transcript);

  splitter.addEventListener("pointerdown", (/** @type {PointerEvent} */ event) => splitter.setPointerCapture(event.pointerId));
  splitter.addEventListener("pointermove", (/** @type {PointerEvent} */ event) => {
    if (splitter.hasPointerCapture(event.pointerId)) resize(((transcript.getBoundingClientRect().bottom - event.clientY) / innerHeight) * 100);
  });
  splitter.addEventListener("keydown", (/** @type {KeyboardEvent} */ { key }) => {
    if (key === "ArrowUp" || key === "ArrowDown") resize(Number(splitter.ariaValueNow) + (key === "ArrowUp" ? 5 : -5));
  });
  draw();
}
