// The triage board. The runtime draws the heading and the loading and error
// states, and calls render again after each result and each event.

/* global appweft */

/**
 * The shapes in board.go.
 * @typedef {{id: string, title: string, matched: number, kept: number, gap?: string}} Area
 * @typedef {{id: string, title: string, summary: string, date: string, url: string, source: string,
 *   areas: string[], keywords: string[], decision?: string}} Signal
 * @typedef {{title: string, sources: {id: string, title: string}[], areas: Area[], signals: Signal[], briefing: string}} Board
 */

const { h, host, mount, show, empty, textOf, canCall, callTool, openLink, updateContext, sendMessage } = appweft;

const allTab = "all";
const briefingTab = "briefing";

let tab = allTab;
/** The id of the area that filters the board, if any. @type {string | null} */
let filter = null;
/** The briefing that is on its way to the chat, or there already. */
let drafted = "";
/** Decisions go one at a time, so that the last answer is the newest board. @type {Promise<unknown>} */
let queue = Promise.resolve();

/** @param {Signal} signal @param {string} area */
const isIn = (signal, area) => (area === "" ? signal.areas.length === 0 : signal.areas.includes(area));

/** @param {Board} board @param {string} [decision] */
const decided = (board, decision) => board.signals.filter((signal) => signal.decision === decision);

/** @param {Board} board @param {Signal} signal @param {string} decision */
function decide(board, signal, decision) {
  const done = queue.then(() => callTool("record_decision", { signal_id: signal.id, decision, case: board.title })).then(show);
  queue = done.catch(() => {});
  return done;
}

/** Gives the model the briefing first, so that the visible message can be short. @param {Board} board */
async function draft(board) {
  if (drafted === board.briefing) return;
  drafted = board.briefing;
  try {
    await updateContext(board.briefing);
    await sendMessage(`Draft a briefing for ${board.title} from the signals that I kept.`);
  } catch (error) {
    drafted = "";
    throw error;
  }
}

/** @param {Board} board */
function progress(board) {
  const [kept, dropped, open] = ["keep", "drop", undefined].map((decision) => decided(board, decision).length);
  return h("div.progress", null,
    h("div.meter", { "aria-hidden": true },
      [kept, dropped, open].map((count) => h("i", { style: { "flex-grow": String(count) } }))),
    h("p.aw-muted", { role: "status" }, `${kept} kept · ${dropped} dropped · ${open} to review`));
}

/** @param {Board} board */
function tabs(board) {
  const list = [
    { id: allTab, title: "All", count: board.signals.length },
    ...board.sources.map((source) => ({ ...source, count: board.signals.filter((signal) => signal.source === source.id).length })),
    { id: briefingTab, title: "Briefing", count: decided(board, "keep").length },
  ];
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const at = list.findIndex(({ id }) => id === tab);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % list.length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    tab = list.at(to)?.id ?? allTab;
    document.getElementById(`tab-${tab}`)?.focus();
  }
  return h("div.tabs", { role: "tablist", "aria-label": "Sources and briefing", onkeydown },
    list.map(({ id, title, count }) =>
      h("button", { id: `tab-${id}`, role: "tab", "aria-selected": id === tab, tabindex: id === tab ? 0 : -1, onclick: () => (tab = id) },
        title, " ", h("span.count", null, count))));
}

/** @param {Area} area */
const chip = ({ id, title, kept, matched }) =>
  h("button.chip", { key: id, "aria-pressed": filter === id, onclick: () => (filter = filter === id ? null : id) },
    title, " ", h("span.tally", null, `${kept} kept · ${matched} matched`));

/**
 * Undo takes over the button that was pressed, so that the focus stays put.
 * @param {Board} board @param {Signal} signal
 */
function choices(board, signal) {
  const { decision, title } = signal;
  /** @param {string} key @param {string} label @param {string} choice */
  const button = (key, label, choice) =>
    h("button", { key, class: choice, "aria-label": `${label}: ${title}`, onclick: () => decide(board, signal, choice) }, label);
  const verdict = decision && h("span.aw-badge", { class: decision === "keep" && "aw-success" }, decision === "keep" ? "✓ Kept" : "Dropped");
  return h("div.choices", null, verdict ?? null,
    canCall("record_decision") &&
      (decision ? button(decision, "Undo", "undo") : [button("keep", "Keep", "keep"), button("drop", "Drop", "drop")]));
}

/** @param {Board} board @param {Signal} signal */
const byline = (board, signal) =>
  h("p.aw-details.byline", null,
    h("span", null, board.sources.find(({ id }) => id === signal.source)?.title),
    h("span", null, textOf(signal.date)));

/** @param {Signal} signal */
function headline({ title, url }) {
  const onclick = (/** @type {Event} */ event) => (event.preventDefault(), openLink(url));
  return host.capabilities.openLinks && /^https?:/.test(url) ? h("a", { href: url, onclick }, title) : title;
}

/** @param {Board} board @param {Signal} signal */
const card = (board, signal) =>
  h("li.aw-card.signal", { key: signal.id, "data-id": signal.id, "data-decision": signal.decision },
    byline(board, signal),
    h("h2", null, headline(signal)),
    h("p.aw-muted.summary", null, signal.summary),
    h("div.aw-row.footer", null,
      h("p.tags", { title: signal.keywords.join(", ") || null },
        board.areas.filter(({ id }) => isIn(signal, id)).map(({ id, title }) => h("span.tag", { class: id === "" && "none" }, title))),
      choices(board, signal)));

/** @param {Board} board */
function signals(board) {
  if (!board.areas.some(({ id }) => id === filter)) filter = null;
  const shown = board.signals.filter((signal) => [allTab, signal.source].includes(tab) && (filter === null || isIn(signal, filter)));
  return [
    h("div.chips", { role: "group", "aria-label": "Focus areas" }, board.areas.map(chip)),
    shown.length > 0 ? h("ul.signals", null, shown.map((signal) => card(board, signal))) : empty("No signal here matches this focus area."),
  ];
}

/** @param {Board} board */
function briefing(board) {
  const kept = decided(board, "keep");
  const gaps = board.areas.filter(({ gap }) => gap).length;
  const sent = drafted === board.briefing;
  const advice = kept.length === 0 ? "Keep a few signals to start a briefing."
    : gaps === 0 ? "Every focus area is covered." : `${gaps} of ${board.areas.length - 1} focus areas ${gaps === 1 ? "has" : "have"} a gap.`;
  return [
    h("div.aw-row.handoff", null,
      h("p.aw-grow", { role: "status" }, sent ? "Sent to the chat." : advice),
      h("button.aw-primary", { disabled: kept.length === 0, "aria-disabled": sent, onclick: () => draft(board) }, "Draft briefing in chat")),
    board.areas.filter((area) => area.gap || area.kept > 0).map(({ id, title, gap }) =>
      h("section.aw-card.group", { key: id, class: gap && "gap" },
        h("div.aw-row", null, h("h2", null, title), gap ? h("span.aw-badge.aw-warning", null, "Gap") : null),
        gap ? h("p.aw-muted", null, gap) : h("ul", null, kept.filter((signal) => isIn(signal, id)).map((signal) =>
          h("li", null, h("h3", null, headline(signal)), h("p.aw-muted", null, signal.summary), byline(board, signal)))))),
  ];
}

mount({
  name: "Signal triage",
  heading: (board) => [board.title, board.description],
  render: (/** @type {Board} */ board) => [
    progress(board),
    tabs(board),
    h("div.aw-content", { role: "tabpanel", "aria-labelledby": `tab-${tab}` }, tab === briefingTab ? briefing(board) : signals(board)),
  ],
});

export {};
