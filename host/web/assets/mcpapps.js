// The host's side of MCP Apps: JSON-RPC with a view.

import { reason } from "./dom.js";
import { granted } from "./frame.js";

/** @import { Data } from "./client.js" */
/** @import { Dialect, Mount } from "./mount.js" */

const protocolVersion = "2026-01-26";
const teardownID = "appweft-teardown";
const teardownPatience = 2000;

/** @param {any} params @param {string} name */
function stringParam(params, name) {
  if (typeof params[name] === "string") return params[name];
  throw Object.assign(new Error(`The parameter ${name} must be a string.`), { rpcCode: -32602 });
}

/** Joins content blocks. One that is not text is refused, rather than lost. @param {any} content */
function textOf(content) {
  return [content ?? []].flat().map((block) => stringParam(block ?? {}, "text")).join("\n");
}

/** @implements {Dialect} */
export class MCPApps {
  #mount;
  #ready = false;
  /** @type {string[]} */
  #modes = [];
  /** What the view has been told, so that only changes are sent. @type {Data} */
  #context = {};
  /** The tool input that was sent, as JSON. */
  #input = "";
  #cancelled = false;
  #onTornDown = () => {};

  /** @param {Mount} mount */
  constructor(mount) {
    this.#mount = mount;
  }

  /** @param {any} message */
  async receive(message) {
    if (message?.jsonrpc !== "2.0") return;
    const { id, method } = message;
    if (typeof method !== "string") {
      if (id === teardownID) this.#onTornDown();
    } else if (id === undefined) {
      this.#notified(method, message.params ?? {});
    } else {
      try {
        this.#post({ id, result: await this.#answer(method, message.params ?? {}) });
      } catch (error) {
        this.#post({ id, error: { code: /** @type {any} */ (error).rpcCode ?? -32000, message: reason(error) } });
      }
    }
  }

  loaded() {}

  userMessage() {}

  /** @param {Data} data */
  show({ value, input, result, partial, problem }) {
    if (!this.#ready) return;
    // A server's view expects what its tool returns: whole results, of one call.
    const served = Boolean(this.#mount.view.tool);
    if (served && partial) return;
    if (served && value === undefined && !result.isError && problem) return this.#cancel(problem);
    if (served && problem && this.#input) return;
    const sent = JSON.stringify(input);
    if (served && (this.#cancelled || (this.#input && this.#input !== sent))) return this.#mount.reload();
    if (this.#input !== sent) this.#notify("tool-input", { arguments: input });
    this.#input = sent;
    this.#notify("tool-result", value === undefined ? result : { ...result, structuredContent: value });
  }

  empty() {
    if (this.#mount.view.tool) this.#cancel("The tool has not run.");
    else this.show({ input: this.#mount.thread.info?.params ?? {}, result: { content: [] } });
  }

  contextChanged() {
    if (!this.#ready) return;
    const now = this.#mount.context();
    const changed = Object.entries(now).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(this.#context[name]));
    this.#context = now;
    if (changed.length > 0) this.#notify("host-context-changed", Object.fromEntries(changed));
  }

  async teardown() {
    if (!this.#ready) return;
    this.#ready = false;
    await new Promise((done) => {
      this.#onTornDown = () => done(null);
      setTimeout(done, teardownPatience);
      this.#post({ id: teardownID, method: "ui/resource-teardown", params: {} });
    });
  }

  /** @param {string} method @param {Data} params */
  async #answer(method, params) {
    const mount = this.#mount;
    switch (method) {
      case "ping":
        return {};
      case "ui/initialize":
        return this.#initialize(params);
      case "tools/call":
        return (await mount.act("tool_call", { tool: stringParam(params, "name"), arguments: params.arguments ?? {} })).result.result;
      case "resources/read":
        return mount.thread.read(stringParam(params, "uri"));
      case "ui/message":
        return (await mount.say(textOf(params.content))) ? {} : { isError: true };
      case "ui/update-model-context": {
        const structured = params.structuredContent ? JSON.stringify(params.structuredContent) : "";
        await mount.act("model_context", { text: `${textOf(params.content)}\n${structured}`.trim() });
        return {};
      }
      case "ui/open-link":
        return (await mount.openLink(stringParam(params, "url"))) ? {} : { isError: true };
      case "ui/request-display-mode":
        if (this.#modes.includes(params.mode)) mount.setDisplayMode(params.mode);
        return { mode: mount.context().displayMode };
      case "appweft/navigate":
        await mount.act("navigate", { app: stringParam(params, "app"), params: params.params });
        return {};
    }
    throw Object.assign(new Error("Method not found"), { rpcCode: -32601 });
  }

  /** A view that reloads itself does this again. @param {Data} params */
  #initialize(params) {
    const { view } = this.#mount;
    this.#context = this.#mount.context();
    const declared = params.appCapabilities?.availableDisplayModes;
    this.#modes = this.#context.availableDisplayModes.filter((/** @type {string} */ mode) => !Array.isArray(declared) || declared.includes(mode));
    this.#ready = this.#cancelled = false;
    this.#input = "";
    return {
      protocolVersion,
      hostInfo: { name: "appweft", version: "1" },
      hostCapabilities: {
        openLinks: {},
        serverTools: {},
        ...(view.tool && { serverResources: {} }),
        logging: {},
        message: { text: {} },
        updateModelContext: { text: {}, structuredContent: {} },
        sandbox: { csp: view.csp, permissions: granted(view) },
        experimental: { "appweft/navigate": {} },
      },
      hostContext: { ...this.#context, ...(view.tool && { toolInfo: { tool: view.tool } }) },
    };
  }

  /** @param {string} method @param {Data} params */
  #notified(method, params) {
    if (method === "ui/notifications/initialized" && !this.#ready) {
      this.#ready = true;
      this.contextChanged();
      this.#mount.replay();
    } else if (method === "ui/notifications/size-changed" && Number.isFinite(params.height)) {
      this.#mount.resize(params.height);
    }
  }

  /** @param {string} why */
  #cancel(why) {
    if (!this.#ready || this.#input || this.#cancelled) return;
    this.#cancelled = true;
    this.#notify("tool-cancelled", { reason: why });
  }

  /** @param {string} name @param {Data} params */
  #notify(name, params) {
    this.#post({ method: `ui/notifications/${name}`, params });
  }

  /** @param {Data} message */
  #post(message) {
    this.#mount.frame.post({ jsonrpc: "2.0", ...message });
  }
}
