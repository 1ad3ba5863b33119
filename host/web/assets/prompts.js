// What the host asks and tells the user. It is drawn outside the view's frame,
// where a view can neither forge nor click it, and is never modal, so that a
// view which keeps asking cannot trap anyone.

import { h, isWebLink, reason } from "./dom.js";
import { fieldsOf } from "./form.js";

/** @import { Data, Thread } from "./client.js" */

const maxNotices = 3;

/**
 * A button that ignores the second click of a double click, which could land on
 * the next question.
 * @param {string} label @param {() => unknown} act @param {string} [classes]
 */
const button = (label, act, classes = "") =>
  h(`button.appweft-button${classes}`, { type: "button", onclick: (/** @type {MouseEvent} */ e) => e.detail > 1 || act() }, label);

/** @param {string} text */
const quote = (text) => h("pre.appweft-quote", { tabindex: 0 }, text);

/** @param {string} heading @param {...unknown} content */
const card = (heading, ...content) =>
  h("form.appweft-card", { "aria-label": heading, onsubmit: (/** @type {Event} */ e) => e.preventDefault() }, h("p.appweft-eyebrow", null, heading), content);

/** @param {Thread} thread @param {Data} question */
function questionCard(thread, { id, confirm, message, schema, url, server, caller, arguments: args }) {
  const problem = h("p.appweft-problem", { role: "alert" });
  /** @param {string} decision @param {Data} [rest] */
  const answer = (decision, rest) => thread.answer(id, { decision, ...rest }).catch((error) => (problem.textContent = reason(error)));
  const decline = button("Decline", () => answer("decline"));
  if (confirm) {
    return card(caller === "model" ? "The assistant needs your approval" : "The app needs your approval",
      h("p", null, message),
      Object.keys(args ?? {}).length > 0 && quote(JSON.stringify(args, null, JSON.stringify(args).length > 80 ? 2 : 0)),
      problem,
      h("div.appweft-buttons", null,
        button("Allow", () => answer("accept"), ".appweft-primary"),
        button("Allow for this thread", () => answer("accept", { remember: true })),
        decline));
  }
  const fields = fieldsOf(schema);
  const visit = isWebLink(url) && new URL(url).href;
  const accept = () => {
    if (visit) open(visit, "_blank", "noopener,noreferrer");
    if (form.reportValidity()) answer("accept", schema && { content: fields.read() });
  };
  const form = card(`The server ${server} asks`,
    h("p", null, message), visit && quote(visit), fields.elements, problem,
    h("div.appweft-buttons", null, button(visit ? "Open" : "Submit", accept, ".appweft-primary"), decline, button("Not now", () => answer("cancel"))));
  form.addEventListener("submit", accept);
  return form;
}

/** The question that opens a thread. @param {Thread} thread @param {Data} intake */
export function intakeForm(thread, { question, skipLabel }) {
  const input = h("input", { type: "text", required: true, autocomplete: "off", placeholder: "Type your answer" });
  const problem = h("p.appweft-problem", { role: "alert" });
  /** @param {() => Promise<unknown>} send */
  const submit = async (send) => {
    const { form } = input;
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    await send().catch((error) => (problem.textContent = reason(error)));
    form.ariaBusy = null;
  };
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    submit(() => thread.send(input.value));
  };
  return h("form.appweft-intake", { onsubmit },
    h("label", null, h("span", null, question), input),
    h("div.appweft-buttons", null,
      h("button.appweft-button.appweft-primary", null, "Continue"),
      skipLabel?.trim() && button(skipLabel, () => submit(thread.skip))),
    problem);
}

/** A message in place of a view, with something to do about it. @param {string} text @param {() => unknown} [retry] */
export const placeholder = (text, retry) =>
  h("div.appweft-placeholder", { role: "status" }, h("p", null, text), retry && button("Try again", retry));

export class Prompts {
  #notices = h("div");
  #questions = h("div");
  /** @type {HTMLElement} */
  element = h("div.appweft-prompts", { "aria-live": "polite" }, this.#notices, this.#questions);
  /** @type {Map<string, HTMLElement>} */
  #cards = new Map();
  /** Settles the request for consent that is on show. @type {((agreed: boolean) => void) | undefined} */
  #settle;
  #reveal;

  /** @param {() => void} reveal Makes sure that the user can see a question. */
  constructor(reveal) {
    this.#reveal = reveal;
  }

  /** Shows a thread's open questions, keeping what was typed into them. @param {Thread | undefined} thread */
  update(thread) {
    const questions = thread?.questions ?? [];
    for (const [id, element] of this.#cards) {
      if (questions.some((question) => question.id === id)) continue;
      element.remove();
      this.#cards.delete(id);
    }
    for (const question of questions) {
      if (!thread || this.#cards.has(question.id)) continue;
      this.#cards.set(question.id, this.#questions.appendChild(questionCard(thread, question)));
      this.#reveal();
    }
  }

  /**
   * Asks on a view's behalf. A second request is refused while one is on show,
   * so that the text cannot change under the pointer.
   * @param {string} request @param {string} detail @param {string} verb @returns {Promise<boolean>}
   */
  async consent(request, detail, verb) {
    if (this.#settle) return false;
    const element = card("The app needs your approval", h("p", null, request), quote(detail),
      h("div.appweft-buttons", null, button(verb, () => this.#settle?.(true), ".appweft-primary"), button("Decline", () => this.withdraw())));
    this.#questions.append(element);
    this.#reveal();
    const agreed = await new Promise((settle) => (this.#settle = settle));
    this.#settle = undefined;
    element.remove();
    return agreed;
  }

  withdraw() {
    this.#settle?.(false);
  }

  /** @param {string} text @param {"warning" | "error"} [kind] */
  notify(text, kind = "warning") {
    const shown = [...this.#notices.children];
    (shown.find((notice) => notice.firstChild.textContent === text) ?? shown.at(-maxNotices))?.remove();
    const notice = h(`div.appweft-notice.appweft-${kind}`, null, h("p", null, text),
      h("button", { type: "button", "aria-label": "Dismiss", onclick: () => notice.remove() }, "×"));
    this.#notices.append(notice);
  }

  /** Shows an error, unless the user caused it on purpose. @param {any} error */
  report(error) {
    if (error?.code !== "declined" && error?.code !== "stopped") this.notify(reason(error), "error");
  }

  clearNotices() {
    this.#notices.replaceChildren();
  }
}
