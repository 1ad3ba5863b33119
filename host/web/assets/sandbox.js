// The outer frame of MCP Apps. It runs on the second origin, holds one view,
// and relays between that view and the page that framed it.

const page = new URLSearchParams(location.search).get("page") ?? "";
const reserved = "ui/notifications/sandbox-";

/** @type {HTMLIFrameElement | undefined} */
let view;

/** @param {any} data */
const isReserved = (data) => typeof data?.method === "string" && data.method.startsWith(reserved);

/** @param {string} name */
const announce = (name) => parent.postMessage({ jsonrpc: "2.0", method: reserved + name, params: {} }, page);

/** @param {{html: string, permissions?: {clipboardWrite?: object}}} resource */
function load({ html, permissions }) {
  view = document.createElement("iframe");
  view.title = "App";
  // Never allow-same-origin: views would share storage, and could script this frame.
  view.sandbox.value = "allow-scripts allow-forms";
  view.allow = permissions?.clipboardWrite ? "clipboard-write *" : "";
  view.srcdoc = html;
  view.onload = () => announce("view-loaded");
  document.body.append(view);
}

if (parent !== window && page !== location.origin) {
  addEventListener("message", ({ source, origin, data }) => {
    if (source === parent && origin === page) {
      if (!isReserved(data)) view?.contentWindow?.postMessage(data, "*");
      else if (!view && data.method === `${reserved}resource-ready`) load(data.params);
    } else if (view && source === view.contentWindow && origin === "null" && !isReserved(data)) {
      // Only a click or key press in the view activates this frame. The page cannot tell those from its own.
      if (navigator.userActivation?.isActive) announce("view-activated");
      parent.postMessage(data, page);
    }
  });
  // The policy stops a view that navigates away, and leaves an error page in its place.
  addEventListener("securitypolicyviolation", () => announce("view-lost"));
  announce("proxy-ready");
}

export {};
