// One view on show: its frame, its dialect, and what it may ask of the page.

import { isWebLink } from "./dom.js";
import { Frame } from "./frame.js";
import { MCPApps } from "./mcpapps.js";
import { Plain } from "./plain.js";

/** @import { Data, Thread } from "./client.js" */
/** @import { Prompts } from "./prompts.js" */

/**
 * How a view is spoken to. Until it is ready, a dialect sends it nothing.
 * @typedef {object} Dialect
 * @property {(message: unknown) => void} receive
 * @property {() => void} loaded
 * @property {(data: Data) => void} show
 * @property {() => void} empty There is no data, and none is on its way.
 * @property {(text: string) => void} userMessage
 * @property {() => void} contextChanged
 * @property {() => Promise<void>} teardown
 */

/**
 * The element around a view.
 * @typedef {object} Owner
 * @property {Prompts} prompts
 * @property {() => Data} context
 * @property {() => boolean} isWaiting Data may be on its way.
 * @property {(mode: string) => void} setDisplayMode
 * @property {(thread: Data) => void} navigate
 * @property {() => void} reload
 * @property {(message: string) => void} fail
 * @property {(from: string, message: unknown) => void} log
 */

const maxHeight = 10_000;
const lastCallPatience = 2000;

export class Mount {
  #owner;
  #closed = false;
  #calls = new AbortController();
  /** The data event that the view was last given; null for none. @type {Data | null | undefined} */
  #shown;
  /** The latest result of each tool that the view called itself. @type {Map<string, unknown>} */
  #fetched = new Map();

  /** @param {Thread} thread @param {Data} view @param {Owner} owner */
  constructor(thread, view, owner) {
    this.thread = thread;
    this.view = view;
    this.#owner = owner;
    /** @type {Dialect} */
    this.dialect = view.postMessage ? new Plain(this) : new MCPApps(this);
    this.frame = new Frame(view, {
      onMessage: (message) => this.dialect.receive(message),
      onLoad: () => this.dialect.loaded(),
      onFail: (message) => this.#closed || owner.fail(message),
      onLog: (from, message) => this.#closed || owner.log(from, message),
    });
    this.frame.element.classList.toggle("appweft-bordered", view.prefersBorder === true);
  }

  /** Gives the view the thread's data, unless it has it. @param {boolean} [rejoined] */
  update(rejoined = false) {
    const data = this.thread.data ?? null;
    if (data === this.#shown || (!data && this.#owner.isWaiting())) return;
    const known = rejoined && data && this.#knows(data);
    this.#shown = data;
    if (!data) this.dialect.empty();
    else if (!known) this.dialect.show(data);
  }

  /** Showing old news again would undo what the user has done in the view. @param {Data} data */
  #knows(data) {
    if (data.partial || !this.#shown || this.#shown.partial) return false;
    if (data.revision === this.#shown.revision) return true;
    const value = JSON.stringify(data.value);
    return [...this.#fetched.values()].some((fetched) => JSON.stringify(fetched) === value);
  }

  /** Starts over for a view that has just become ready. */
  replay() {
    this.#shown = undefined;
    this.update();
  }

  async close() {
    this.#closed = true;
    this.frame.element.hidden = true;
    this.#owner.prompts.withdraw();
    await this.dialect.teardown();
    this.frame.remove();
    // Its last calls get time to leave. Those that wait for the user would hold their connections.
    setTimeout(() => this.#calls.abort(), lastCallPatience);
  }

  context = () => this.#owner.context();
  reload = () => this.#closed || this.#owner.reload();
  /** @param {string} mode */
  setDisplayMode = (mode) => this.#closed || this.#owner.setDisplayMode(mode);
  /** @param {unknown} error */
  report = (error) => this.#closed || this.#owner.prompts.report(error);

  /** @param {number} height */
  resize(height) {
    this.frame.element.style.setProperty("--appweft-height", `${Math.min(Math.max(height, 0), maxHeight)}px`);
  }

  /** @param {string} action @param {any} payload */
  async act(action, payload) {
    const reply = await this.thread.act(action, payload, this.#calls.signal);
    if (reply.navigate && !this.#closed) this.#owner.navigate(reply.navigate.thread);
    const value = reply.result?.result.structuredContent;
    if (value) this.#fetched.set(payload.tool ?? payload.name, value);
    return reply;
  }

  /** Sends a message as the user: at once if they have just acted in the view, or else with their consent. @param {string} text */
  async say(text) {
    const prompted = this.frame.activated && !this.thread.busy;
    if (this.#closed || !(prompted || (await this.#owner.prompts.consent("The app wants to send this message for you.", text, "Send")))) return false;
    await this.thread.send(text);
    return true;
  }

  /** Always asks, because an address can carry data to any origin. @param {string} url */
  async openLink(url) {
    if (this.#closed || !isWebLink(url)) return false;
    const { href } = new URL(url);
    const agreed = await this.#owner.prompts.consent("The app wants to open this page.", href, "Open");
    if (agreed) open(href, "_blank", "noopener,noreferrer");
    return agreed;
  }
}
