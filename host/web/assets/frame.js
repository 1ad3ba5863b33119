// The page's end of the double iframe: one view, and only that view's messages.

import { h } from "./dom.js";

/** @import { Data } from "./client.js" */

const reserved = "ui/notifications/sandbox-";
const patience = 20_000;

/** @param {string} hostname */
const isLoopback = (hostname) => /^(127(\.\d+){3}|\[::1\]|(.+\.)?localhost\.?)$/.test(hostname);

/**
 * What a page may be granted. A browser asks for the camera, microphone and
 * location in the name of the host's page, so those would pass to every view.
 * @param {Data} view
 */
export const granted = (view) => (view.permissions?.clipboardWrite ? { clipboardWrite: {} } : {});

export class Frame {
  /** The message being handled came just after the user acted in the view. */
  activated = false;

  #origin;
  #listeners;
  #life = new AbortController();

  /**
   * @param {Data} view The API's answer for the thread's view.
   * @param {{
   *   onMessage: (data: any) => void,
   *   onLoad: () => void,
   *   onFail: (message: string) => void,
   *   onLog: (from: "view" | "host", data: unknown) => void,
   * }} listeners
   */
  constructor(view, listeners) {
    const url = new URL(view.sandbox, location.href);
    // Behind a proxy that rewrites Host, the server takes the page for a local one.
    if (url.origin === location.origin || (isLoopback(url.hostname) && !isLoopback(location.hostname))) {
      throw new Error("Apps need a second origin: set web.Options.SandboxURL.");
    }
    url.searchParams.set("page", location.origin);
    this.#origin = url.origin;
    this.#listeners = listeners;
    const permissions = granted(view);
    /** @type {HTMLIFrameElement} */
    this.element = h("iframe.appweft-frame", {
      title: "App",
      sandbox: "allow-scripts allow-same-origin allow-forms",
      allow: permissions.clipboardWrite && "clipboard-write *",
      referrerpolicy: "no-referrer",
      src: url,
    });

    const timer = setTimeout(() => listeners.onFail(`The sandbox at ${url.origin} did not load.`), patience);
    this.#life.signal.addEventListener("abort", () => clearTimeout(timer));
    addEventListener("message", ({ source, origin, data }) => {
      if (source !== this.element.contentWindow || origin !== this.#origin) return;
      if (data?.method === `${reserved}proxy-ready`) {
        clearTimeout(timer);
        this.#send({ jsonrpc: "2.0", method: `${reserved}resource-ready`, params: { html: view.html, csp: view.csp, permissions } });
      } else if (data?.method === `${reserved}view-loaded`) {
        listeners.onLoad();
      } else if (data?.method === `${reserved}view-lost`) {
        listeners.onFail("The app tried to go to another page, and was stopped.");
      } else if (data?.method === `${reserved}view-activated`) {
        this.activated = true;
      } else {
        listeners.onLog("view", data);
        listeners.onMessage(data);
        this.activated = false;
      }
    }, this.#life);
  }

  /** @param {Data} message */
  post(message) {
    if (this.#life.signal.aborted) return;
    this.#listeners.onLog("host", message);
    this.#send(message);
  }

  remove() {
    this.#life.abort();
    this.element.remove();
  }

  /** @param {Data} message */
  #send(message) {
    this.element.contentWindow?.postMessage(message, this.#origin);
  }
}
