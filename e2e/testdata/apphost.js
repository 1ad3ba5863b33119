// A host for one view, built on the official AppBridge. It records what the
// view sends and relays tool calls to the test's MCP session.

import { AppBridge, PostMessageTransport } from "@modelcontextprotocol/ext-apps/app-bridge";

const frame = document.querySelector("iframe");
window.sent = [];
addEventListener("message", ({ source, data }) => source === frame.contentWindow && window.sent.push(data));

/** Loads the view and resolves when it has shaken hands. */
window.start = async (capabilities, hostContext) => {
  const bridge = (window.bridge = new AppBridge(null, { name: "test host", version: "1" }, capabilities, { hostContext }));
  bridge.onmessage = bridge.onopenlink = bridge.onupdatemodelcontext = async () => ({});
  bridge.fallbackRequestHandler = async ({ method }) => {
    if (!capabilities.experimental?.[method]) throw new Error(`Unknown method ${method}`);
    return {};
  };
  bridge.oncalltool = async (params) => {
    const response = await fetch("/call", { method: "POST", body: JSON.stringify(params) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  bridge.onsizechange = ({ height }) => (frame.style.height = `${height}px`);
  const initialized = new Promise((resolve) => (bridge.oninitialized = resolve));
  await bridge.connect(new PostMessageTransport(frame.contentWindow, frame.contentWindow));
  frame.src = "/view";
  await initialized;
};
