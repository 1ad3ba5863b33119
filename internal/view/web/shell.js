// The frame around every view: heading, refresh, and the loading, updating,
// empty and diagnostic states.

import { callTool, canCall, connect, host, resultText, viewMeta } from "./bridge.js";
import { h, patch } from "./dom.js";

/** @import { Data, ToolResult } from "./bridge.js" */

/**
 * @typedef {object} View
 * @property {string} name Names the view to the host, and is its default heading.
 * @property {(data: any) => unknown} render Describes the content.
 * @property {(data: any) => any} [prepare] Derives what render receives, once for each result.
 * @property {(data: Data) => unknown[]} [heading] The title, then what goes under it.
 * @property {() => void} [onDraw] Runs after the page has been updated.
 * @property {() => unknown} [onTeardown]
 */

/** @type {View} */
let mounted;
/** @type {HTMLElement} */
let root;

const state = {
  /** The data on show, what prepare made of it, and where it came from. */
  shown: /** @type {{data: Data, model: any, origin?: string, complete: boolean} | null} */ (null),
  /** A result is on its way. */
  waiting: true,
  /** The number of event handlers under way. */
  running: 0,
  problem: "",
  /** What a result without data said. */
  note: "",
};

/** @param {any} error */
const reason = (error) => String(error?.message ?? error);

/** Shows a message in place of content. @param {string} text */
export const empty = (text) => h("p.aw-empty", null, state.waiting && isPartial() ? "Loading…" : text);

/** Reports whether there is no complete data on show. */
export const isPartial = () => !state.shown?.complete;

/**
 * Shows a result. Complete data stays until other complete data replaces it,
 * so neither a snapshot nor a failure costs users their place.
 * @param {ToolResult} result
 */
export function show(result) {
  const { partial = false, problem = "", origin } = viewMeta(result);
  const data = result.structuredContent;
  state.waiting = partial && !problem;
  state.problem = problem || (result.isError ? resultText(result) || "The tool failed." : "");
  state.note = state.problem ? "" : resultText(result);
  // A snapshot that was never finished must not pass for the whole.
  if (!state.waiting && isPartial()) state.shown = null;
  const usable = data && typeof data === "object" && !result.isError && !(partial && problem);
  try {
    if (usable && (isPartial() || !(partial || problem))) {
      state.shown = { data, model: mounted.prepare ? mounted.prepare(data) : data, origin, complete: !partial };
    }
  } catch (error) {
    if (!partial) state.problem = `This data could not be shown: ${reason(error)}`;
  }
  redraw();
}

/** Fetches fresh data with the refresh tool, if the view has one. */
export async function refresh() {
  const tool = host.view.refresh;
  if (tool && canCall(tool)) show(await callTool(tool, host.input));
}

/** Runs an event handler, redraws, and shows what it throws. @param {() => unknown} handler */
async function runHandler(handler) {
  try {
    const work = handler();
    if (work instanceof Promise) {
      state.problem = "";
      state.running++;
      redraw();
      await work.finally(() => state.running--);
    }
  } catch (error) {
    state.problem = reason(error);
  }
  redraw();
}

/** @param {unknown[]} heading @param {unknown} content @param {string} problem */
function frame([title, ...details], content, problem) {
  const busy = state.waiting || state.running > 0;
  const fromModel = state.shown?.origin === "model" && h("span", null, "Written by the model");
  return [
    h("header.aw-header", null,
      h("div", null,
        h("h1", null, title || mounted.name),
        h("p.aw-details", null, details.map((detail) => (detail ? h("span", null, detail) : null)), fromModel)),
      h("span.aw-status", { role: "status" }, busy && (state.shown ? "Updating…" : "Loading…")),
      canCall(host.view.refresh) && h("button", { onclick: () => busy || refresh() }, "Refresh")),
    problem !== "" && h("p.aw-notice.aw-danger", { role: "alert" }, problem),
    h("div.aw-content", null, content),
  ];
}

/** Draws the view again. Event handlers do so by themselves. */
export function redraw() {
  const { shown, waiting, problem } = state;
  const placeholder = waiting ? h("div.aw-skeleton", null, h("i"), h("i"), h("i")) : empty(state.note || "No data to show.");
  try {
    const heading = shown ? (mounted.heading?.(shown.data) ?? [typeof shown.data.title === "string" && shown.data.title]) : [];
    patch(root, frame(heading, shown ? mounted.render(shown.model) : placeholder, problem), runHandler);
    if (shown) mounted.onDraw?.();
  } catch (error) {
    // A snapshot may lack what render needs; that is no fault yet.
    patch(root, frame([], placeholder, waiting ? problem : `This data could not be shown: ${reason(error)}`), runHandler);
  }
  root.dataset.state = waiting ? (shown ? "updating" : "loading") : "ready";
}

/** Connects to the host and keeps a main element in step with its results. @param {View} view */
export async function mount(view) {
  if (!document.body) await new Promise((parsed) => addEventListener("DOMContentLoaded", parsed));
  mounted = view;
  root = document.querySelector("main") ?? document.body.appendChild(document.createElement("main"));
  root.classList.add("aw-view");
  redraw();
  let region = "";
  /** @param {string} problem */
  const fail = (problem) => show({ _meta: { "appweft/view": { problem } } });
  return connect({
    name: view.name,
    onInput() {
      state.waiting = true;
      redraw();
    },
    onResult: show,
    onCancel: (why) => fail(`The request was cancelled. ${why}`),
    onContext({ locale, timeZone }) {
      // Prepared data may hold text in the old locale or time zone.
      if (region === `${locale} ${timeZone}`) return;
      region = `${locale} ${timeZone}`;
      runHandler(() => {
        if (state.shown && view.prepare) state.shown.model = view.prepare(state.shown.data);
      });
    },
    onTeardown: view.onTeardown,
  }).catch((error) => fail(reason(error)));
}
