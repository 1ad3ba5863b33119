// <appweft-app> shows a thread's app, with its intake and its confirmations.

import { api, Thread } from "./client.js";
import { h, reason } from "./dom.js";
import { Mount } from "./mount.js";
import { intakeForm, placeholder, Prompts } from "./prompts.js";

export { api, APIError, settings, Thread } from "./client.js";

/** @import { Data } from "./client.js" */

const styleSheet = new URL("bridge.css", import.meta.url).href;
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** Links the element's styles, once for a document or shadow root. @param {any} root */
function linkStyles(root) {
  if ([...root.querySelectorAll("link")].some((link) => link.href === styleSheet)) return;
  (root.head ?? root).prepend(h("link", { rel: "stylesheet", href: styleSheet }));
}

export class AppElement extends HTMLElement {
  static observedAttributes = ["thread", "channel", "app", "theme"];

  /** The thread on show. @type {Thread | undefined} */
  thread;
  /** Questions and notices. Move its element to show them elsewhere on the page. */
  prompts = new Prompts(() => this.#setDisplayMode("inline"));

  #stage = h("div.appweft-stage");
  #exit = h("button.appweft-button.appweft-exit", { type: "button", onclick: () => this.#setDisplayMode("inline") }, "Exit full screen");
  /** What stands in place of the view. @type {HTMLElement | undefined} */
  #cover;
  /** @type {Mount | undefined} */
  #mount;
  /** Stands for the thread that is being opened, or the view being loaded; a later one wins. @type {object | undefined} */
  #loading;
  #starting = false;
  #scheduled = false;
  /** @type {Data} */
  #hostContext = {};
  #resizes = new ResizeObserver(() => this.#contextChanged());
  #contextChanged = () => this.#mount?.dialect.contextChanged();

  /** Laid over the hostContext of MCP Apps, such as {styles: {variables}}. */
  get hostContext() {
    return this.#hostContext;
  }

  set hostContext(context) {
    this.#hostContext = context;
    this.#contextChanged();
  }

  connectedCallback() {
    linkStyles(this.getRootNode());
    if (!this.#stage.parentNode) this.append(this.#exit, this.#stage);
    if (!this.prompts.element.parentNode) this.append(this.prompts.element);
    this.#resizes.observe(this.#stage);
    prefersDark.addEventListener("change", this.#contextChanged);
    this.#schedule();
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
    prefersDark.removeEventListener("change", this.#contextChanged);
    this.#leave();
  }

  /** @param {string} name @param {string | null} old @param {string | null} value */
  attributeChangedCallback(name, old, value) {
    if (old === value) return;
    if (name === "theme") return this.#contextChanged();
    // A new channel or app takes the place of a thread that was opened from the old one.
    if (name !== "thread" && !this.#scheduled && this.thread) this.removeAttribute("thread");
    this.#schedule();
  }

  /** Attributes that are set together are read together. */
  #schedule() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    queueMicrotask(() => {
      this.#scheduled = false;
      if (this.isConnected) this.#open();
    });
  }

  async #open() {
    const id = this.getAttribute("thread");
    if (id && id === this.thread?.id) return;
    this.#leave();
    if (id) return this.#follow(new Thread(id));
    const channel = this.getAttribute("channel");
    if (!channel) return;
    const loading = (this.#loading = {});
    try {
      const opened = await api("POST", "open", { channel, app: this.getAttribute("app") ?? "" });
      if (loading === this.#loading) this.setAttribute("thread", opened.id);
    } catch (error) {
      if (loading === this.#loading) this.#setCover(placeholder(reason(error), () => this.#open()));
    }
  }

  #leave() {
    this.thread?.close();
    this.thread = undefined;
    this.#starting = false;
    this.#unmount();
    this.#setCover();
    this.prompts.clearNotices();
    this.prompts.update(undefined);
  }

  /** @param {Thread} thread */
  #follow(thread) {
    this.thread = thread;
    let joined = false;
    /** @param {string} kind @param {(detail: any) => unknown} listener */
    const on = (kind, listener) => thread.addEventListener(kind, (e) => thread === this.thread && listener(/** @type {CustomEvent} */ (e).detail));
    on("snapshot", () => {
      this.#mount?.update(true);
      if (joined) return;
      joined = true;
      this.#setCover(thread.intake && intakeForm(thread, thread.intake));
      if (!thread.intake) this.#begin(thread);
    });
    on("change", () => {
      if (!thread.intake && this.#cover?.matches("form")) this.#load(thread);
      this.#mount?.update();
      this.prompts.update(thread);
    });
    on("message", ({ role, text }) => {
      if (role !== "user") return;
      this.prompts.clearNotices();
      this.#mount?.dialect.userMessage(text);
    });
    on("data", ({ problem }) => {
      const { tool, postMessage } = this.#mount?.view ?? {};
      if (problem && (tool || postMessage || !this.#mount)) this.prompts.notify(problem); // our own views say it themselves
    });
    on("warning", ({ message }) => this.prompts.notify(message));
    on("status", ({ error }) => error && this.prompts.report(error));
    on("error", (error) => {
      if (error.code === "not_found") this.#fail("This thread no longer exists.");
      else if (!joined) this.#setCover(placeholder(error.message));
    });
    this.#emit("thread", thread);
  }

  /** Shows the view, and has a new thread filled. @param {Thread} thread */
  async #begin(thread) {
    const loaded = this.#load(thread);
    if (thread.busy) return;
    if (thread.data || thread.messages.length > 0) {
      // A server's view changes its server, not the stored result, which may be out of date.
      const view = await loaded;
      // What the model wrote is the user's work, and no call would bring it back.
      const renewable = view?.tool?.annotations?.readOnlyHint && thread.data?.origin !== "model";
      if (renewable && !thread.info?.archived) thread.refresh().catch(() => {});
      return;
    }
    this.#starting = true;
    // The request is answered at the turn's first event; the stream tells of its end.
    const ended = new Promise((end) => thread.addEventListener("status", () => thread.busy || end(null)));
    const reply = await thread.start().catch((error) => ({ error }));
    if (!reply.error) await Promise.race([ended, new Promise((end) => thread.addEventListener("snapshot", end, { once: true }))]);
    if (thread !== this.thread) return;
    this.#starting = false;
    const unopened = reply.question && !thread.busy && !thread.data && thread.messages.length === 0;
    if (reply.error || unopened) this.#fail(reason(reply.error ?? "The app was not opened."), () => this.#begin(thread));
    this.#mount?.update();
  }

  /** @param {Thread} thread @returns {Promise<Data | undefined>} */
  async #load(thread) {
    this.#unmount();
    this.#setCover(placeholder("Loading…"));
    const loading = (this.#loading = {});
    const retry = () => this.#begin(thread);
    try {
      const view = await thread.view();
      if (loading !== this.#loading) return;
      this.#mount = new Mount(thread, view, {
        prompts: this.prompts,
        context: () => this.#context(),
        isWaiting: () => this.#starting || thread.busy,
        setDisplayMode: (mode) => this.#setDisplayMode(mode),
        navigate: (next) => this.#emit("navigate", next) && this.setAttribute("thread", next.id),
        reload: () => this.#load(thread),
        fail: (message) => this.#fail(message, retry),
        log: (from, message) => this.#emit("log", { from, message }),
      });
      this.#setCover();
      this.#stage.append(this.#mount.frame.element);
      return view;
    } catch (error) {
      if (loading === this.#loading) this.#fail(reason(error), retry);
    }
  }

  #unmount() {
    this.#mount?.close();
    this.#mount = this.#loading = undefined;
    this.#setDisplayMode("inline");
  }

  /** @param {string} message @param {() => unknown} [retry] */
  #fail(message, retry) {
    this.#unmount();
    this.#setCover(placeholder(message, retry));
  }

  /** @param {HTMLElement} [cover] */
  #setCover(cover) {
    this.#cover?.remove();
    this.#cover = cover && this.#stage.appendChild(cover);
  }

  /** @param {string} mode */
  #setDisplayMode(mode) {
    this.toggleAttribute("fullscreen", mode === "fullscreen");
    this.#contextChanged();
  }

  #context() {
    const fullscreen = this.hasAttribute("fullscreen");
    const { clientWidth: width, clientHeight: height } = this.#stage;
    const { colorScheme } = getComputedStyle(this);
    const dark = colorScheme.includes("dark") && (prefersDark.matches || !colorScheme.includes("light"));
    return {
      theme: dark ? "dark" : "light",
      displayMode: fullscreen ? "fullscreen" : "inline",
      availableDisplayModes: ["inline", "fullscreen"],
      containerDimensions: fullscreen || this.hasAttribute("fill") ? { width, height } : { width },
      locale: navigator.language,
      timeZone: Intl.DateTimeFormat().resolvedOptions().timeZone,
      platform: "web",
      deviceCapabilities: { touch: navigator.maxTouchPoints > 0, hover: matchMedia("(hover: hover)").matches },
      ...this.#hostContext,
    };
  }

  /** Reports whether no listener prevented the default. @param {string} name @param {unknown} detail */
  #emit(name, detail) {
    return this.dispatchEvent(new CustomEvent(`appweft-${name}`, { detail, bubbles: true, cancelable: true }));
  }
}

customElements.define("appweft-app", AppElement);
