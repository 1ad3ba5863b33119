// The view's side of MCP Apps: JSON-RPC over postMessage with the parent window.

/** @typedef {Record<string, any>} Data */

/**
 * What a result says about its view, in _meta["appweft/view"].
 * @typedef {object} ViewMeta
 * @property {string[]} [tools] Tools that the view may call.
 * @property {string} [submit] The tool that a form submits to.
 * @property {string} [refresh] A read-only tool that returns fresh data.
 * @property {{label: string, tool: string}[]} [actions] Tools for selected rows.
 * @property {string} [open] The app that a row opens.
 * @property {"tool" | "model"} [origin] Where the data came from.
 * @property {boolean} [partial] The data is still being written.
 * @property {string} [problem] Why there is no new data.
 */

/**
 * @typedef {object} ToolResult
 * @property {{type: string, text?: string}[]} [content]
 * @property {any} [structuredContent]
 * @property {boolean} [isError]
 * @property {Data} [_meta]
 */

/**
 * @typedef {object} Connection
 * @property {string} name
 * @property {string} [version]
 * @property {(args: Data) => void} [onInput] The launch tool was called.
 * @property {(result: ToolResult) => void} [onResult] The host pushed a result.
 * @property {(reason: string) => void} [onCancel] The launch tool was cancelled.
 * @property {(context: Data) => void} [onContext] Theme, locale or size changed.
 * @property {() => unknown} [onTeardown] Awaited before the host removes the view.
 */

/** What the host has said so far. */
export const host = {
  capabilities: /** @type {Data} */ ({}),
  context: /** @type {Data} */ ({}),
  /** The arguments of the launch tool. */
  input: /** @type {Data} */ ({}),
  /** The view metadata of all pushed results; later ones win. */
  view: /** @type {ViewMeta} */ ({}),
};

/** @type {Map<number, {resolve: (result: any) => void, reject: (error: Error) => void}>} */
const pending = new Map();
let lastID = 0;

/** @param {Data} message */
const post = (message) => parent.postMessage({ jsonrpc: "2.0", ...message }, "*");

/** @param {string} text */
const textContent = (text) => [{ type: "text", text }];

/** @param {ToolResult} result @returns {ViewMeta} */
export const viewMeta = (result) => result._meta?.["appweft/view"] ?? {};

/** Returns the text blocks of a result. @param {ToolResult} result */
export const resultText = (result) => (result.content ?? []).flatMap((block) => block.text ?? []).join("\n");

/**
 * Sends a request to the host. Rejects on an error and on a result with isError.
 * @param {string} method @param {Data} params @returns {Promise<any>}
 */
export async function request(method, params) {
  const result = await new Promise((resolve, reject) => {
    post({ id: ++lastID, method, params });
    pending.set(lastID, { resolve, reject });
  });
  if (result?.isError) throw new Error(resultText(result) || "The request was declined.");
  return result;
}

/** Reports whether a result named the tool and the host relays calls. @param {string} [tool] */
export function canCall(tool) {
  const { tools, submit, refresh, actions } = host.view;
  const named = [tools, submit, refresh, actions?.map((action) => action.tool)].flat();
  return Boolean(tool && host.capabilities.serverTools && named.includes(tool));
}

/** Reports whether a value may be a 64-bit integer that lost digits in a browser. @param {any} value */
export const isRounded = (value) => typeof value === "number" && Math.abs(value) >= 2 ** 53 && Math.abs(value) <= 2 ** 64;

/** Returns args, unless they hold a rounded id, which would name another record. @param {Data} args */
function exact(args) {
  JSON.stringify(args, (key, value) => {
    if (isRounded(value)) throw new Error(`Nothing was sent: "${key}" has too many digits for a number. The tool must use a string.`);
    return value;
  });
  return args;
}

/** @param {string} name @param {Data} [args] @returns {Promise<ToolResult>} */
export async function callTool(name, args = {}) {
  if (!canCall(name)) throw new Error(`This view may not call ${name}.`);
  return request("tools/call", { name, arguments: exact(args) });
}

/** Adds a user message to the chat. @param {string} text */
export const sendMessage = (text) => request("ui/message", { role: "user", content: textContent(text) });

/** Replaces what the model knows of this view. @param {string} text @param {Data} [data] */
export const updateContext = (text, data) =>
  request("ui/update-model-context", { content: textContent(text), ...(data && { structuredContent: data }) });

/** @param {string} text */
export const isLink = (text) => /^https?:\/\/[^\s/]\S*$/i.test(text);

/** @param {string} url */
export async function openLink(url) {
  if (!isLink(url)) throw new Error("Only http and https links can be opened.");
  await request("ui/open-link", { url });
}

/** Opens another app, or asks for it in the chat. @param {string} app @param {Data} [params] */
export async function openApp(app, params = {}) {
  exact(params);
  const method = "appweft/navigate";
  if (host.capabilities.experimental?.[method]) return request(method, { app, params });
  return sendMessage(`Open ${app} for ${JSON.stringify(params)}`);
}

const hostFonts = document.createElement("style");

/** Host variables go on the root element, where they beat any style sheet. @param {Data} change */
function applyContext(change) {
  const { style, dataset } = document.documentElement;
  for (const name in host.context.styles?.variables) style.removeProperty(name);
  const { theme, styles } = Object.assign(host.context, change);
  for (const [name, value] of Object.entries(styles?.variables ?? {})) {
    if (name.startsWith("--") && value) style.setProperty(name, value);
  }
  if (theme) style.colorScheme = dataset.theme = theme;
  if (change.styles) document.head.appendChild(hostFonts).textContent = styles.css?.fonts ?? "";
}

const sizeObserver = new ResizeObserver(() => {
  const height = Math.ceil(document.documentElement.getBoundingClientRect().height);
  post({ method: "ui/notifications/size-changed", params: { height } });
});

/** Handles a request or notification. @param {Connection} view @param {string} method @param {Data} params */
async function receive(view, method, params) {
  switch (method.replace("ui/notifications/", "")) {
    case "tool-input":
      host.input = params.arguments ?? {};
      return view.onInput?.(host.input);
    case "tool-result":
      Object.assign(host.view, { partial: false, problem: "" }, viewMeta(params));
      return view.onResult?.(params);
    case "tool-cancelled":
      return view.onCancel?.(params.reason ?? "");
    case "host-context-changed":
      applyContext(params);
      return view.onContext?.(host.context);
    case "ui/resource-teardown":
      sizeObserver.disconnect();
      return view.onTeardown?.();
  }
}

/** Shakes hands with the host. Call it, or mount, once. @param {Connection} view */
export async function connect(view) {
  addEventListener("message", ({ source, data }) => {
    if (source !== parent || parent === window || data?.jsonrpc !== "2.0") return;
    const { id, method, error } = data;
    if (!method) {
      if (error) pending.get(id)?.reject(new Error(error.message));
      else pending.get(id)?.resolve(data.result);
      pending.delete(id);
    } else if (id === undefined) {
      receive(view, method, data.params ?? {});
    } else if (method === "ping" || method === "ui/resource-teardown") {
      receive(view, method, {}).finally(() => post({ id, result: {} }));
    } else {
      post({ id, error: { code: -32601, message: "Method not found" } });
    }
  });
  const reply = await request("ui/initialize", {
    appInfo: { name: view.name, version: view.version ?? "1" },
    appCapabilities: {},
    protocolVersion: "2026-01-26",
  });
  host.capabilities = reply.hostCapabilities ?? {};
  applyContext(reply.hostContext ?? {});
  post({ method: "ui/notifications/initialized", params: {} });
  sizeObserver.observe(document.documentElement);
  view.onContext?.(host.context);
}
