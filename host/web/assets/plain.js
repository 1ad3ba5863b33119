// Plain postMessage, for a view whose manifest asks for it in place of MCP Apps.

import { reason } from "./dom.js";

/** @import { Data } from "./client.js" */
/** @import { Dialect, Mount } from "./mount.js" */

/** @implements {Dialect} */
export class Plain {
  #mount;
  #ready = false;

  /** @param {Mount} mount */
  constructor(mount) {
    this.#mount = mount;
  }

  /** @param {any} message */
  async receive(message) {
    if (message?.type === "mcp_app_ready") this.loaded();
    if (message?.type !== "mcp_app_action") return;
    const { id, payload } = message;
    const action = String(message.action); // as the server will read it
    const mount = this.#mount;
    /** @param {Data} outcome */
    const answer = (outcome) => mount.frame.post({ type: "mcp_app_result", id, action, ...outcome });
    try {
      if (action !== "message") answer({ result: (await mount.act(action, payload)).result?.result });
      else answer((await mount.say(String(payload?.text ?? ""))) ? {} : { error: "The user declined." });
    } catch (error) {
      answer({ error: reason(error) });
      mount.report(error); // such a view need not listen for results
    }
  }

  loaded() {
    this.#ready = true;
    this.#mount.replay();
  }

  /** Such a view would take part of the data for all of it. @param {Data} data */
  show({ value, origin, revision, partial }) {
    if (this.#ready && !partial && value !== undefined) this.#mount.frame.post({ type: "mcp_app_data", data: value, origin, revision });
  }

  /** @param {string} message */
  userMessage(message) {
    if (this.#ready) this.#mount.frame.post({ type: "user_message_sent", message });
  }

  empty() {}

  contextChanged() {}

  async teardown() {}
}
