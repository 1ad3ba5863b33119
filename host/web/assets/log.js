// The page's log of messages between the view and the host.

import { byID, h } from "./dom.js";

const maxEntries = 200;
const maxLength = 20_000;

/** A view can post what JSON cannot write. @param {unknown} message */
function describe(message) {
  try {
    return String(JSON.stringify(message, null, 2)).slice(0, maxLength);
  } catch {
    return "This message is not JSON.";
  }
}

/** @param {HTMLElement} app */
export function startLog(app) {
  const [toggle, panel, entries] = ["log-toggle", "log", "log-entries"].map(byID);
  toggle?.addEventListener("click", () => {
    toggle.ariaPressed = panel.hidden;
    panel.hidden = !panel.hidden;
  });
  if (!toggle) return;
  app.addEventListener("appweft-thread", () => entries.replaceChildren());
  app.addEventListener("appweft-log", (event) => {
    const { from, message } = /** @type {CustomEvent} */ (event).detail;
    const name = [message?.method, message?.type].find((word) => typeof word === "string") ?? (message?.error ? "error" : "result");
    const body = h("pre");
    entries.append(h("li", null, h("details", { ontoggle: () => (body.textContent ||= describe(message)) },
      h("summary", null, h(`b.${from}`, null, from), name.slice(0, 80)), body)));
    if (entries.children.length > maxEntries) entries.firstChild.remove();
  });
}
