// The JSON API, and a thread that keeps itself up to date.

/** @typedef {Record<string, any>} Data */

export const settings = {
  /** Sends every request. Replace it to add a header, such as a bearer token. @type {typeof fetch} */
  fetch: (input, init) => fetch(input, init),
};

/** A refusal or failure, with the API's code for it. */
export class APIError extends Error {
  /** @param {{code: string, message: string}} problem @param {number} [status] */
  constructor({ code, message }, status = 0) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/**
 * Parses JSON. An integer that JavaScript would round becomes a string of its
 * digits, so that no ID turns into its neighbour.
 * @param {string} text
 */
function parse(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_key, value, /** @type {any} */ context = {}) =>
    (Math.abs(typeof value === "number" ? value : 0) > Number.MAX_SAFE_INTEGER && /^-?\d+$/.test(context.source) ? context.source : value));
}

/** Sends a request to a path below api/, and rejects unless it succeeds. @param {string} path @param {RequestInit} init */
export async function request(path, init) {
  const response = await settings.fetch(new URL(`../api/${path}`, import.meta.url), init).catch(() => {
    throw new APIError({ code: "offline", message: "The server cannot be reached." });
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  throw new APIError(body?.error?.code ? body.error : { code: "http", message: `The server answered ${response.status}.` }, response.status);
}

/** @param {string} method @param {string} path @param {unknown} [body] @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function api(method, path, body, signal) {
  const content = body === undefined ? {} : { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return parse(await (await request(path, { method, signal, ...content })).text());
}

/**
 * Reads the server's events. EventSource would hide why a stream was refused,
 * and cannot carry a header.
 * @param {Response} response @param {(kind: string, event: Data) => void} receive
 */
async function readEvents(response, receive) {
  const reader = /** @type {ReadableStream} */ (response.body).pipeThrough(new TextDecoderStream()).getReader();
  let kind = "";
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = chunk.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event: ")) kind = line.slice(7);
      else if (line.startsWith("data: ")) receive(kind, parse(line.slice(6)));
    }
  }
}

// Over HTTP/1 a browser has six connections. Calls that wait for the user must
// leave one for the answer.
const maxCalls = 3;
const maxQueuedCalls = 200;

/**
 * A thread as it stands. It dispatches each event of the stream under its kind,
 * with the event as detail, and "change" after any of them.
 */
export class Thread extends EventTarget {
  /** The stored thread, once the first snapshot has come. @type {Data | undefined} */
  info;
  /** The question that the thread waits on. @type {Data | undefined} */
  intake;
  /** The latest data event, which may be partial. @type {Data | undefined} */
  data;
  /** @type {Data[]} */
  messages = [];
  /** @type {Data[]} */
  questions = [];
  /** The reply that is being written: safe HTML, and the text that has come since. */
  draft = { html: "", text: "" };
  busy = false;
  /** Why there is no stream. It is rejoined by itself unless the thread is gone. @type {APIError | undefined} */
  error;

  #path;
  #stream = new AbortController();
  #life = new AbortController();
  #calls = 0;
  /** @type {((value?: unknown) => void)[]} */
  #queue = [];

  /** @param {string} id */
  constructor(id) {
    super();
    this.id = id;
    this.#path = `threads/${encodeURIComponent(id)}`;
    // Tabs out of sight would otherwise use up the connections.
    document.addEventListener("visibilitychange", () => (document.hidden ? this.#stream.abort() : this.#follow()), this.#life);
    this.#follow();
  }

  /** Leaves the stream. A running turn goes on. */
  close() {
    this.#life.abort();
    this.#stream.abort();
  }

  /** Resolves once the message is stored. @param {string} text */
  send = (text) => this.#post("messages", { text });
  skip = () => this.#post("skip");
  start = () => this.#post("start");
  refresh = () => this.#post("refresh");
  stop = () => this.#post("stop");
  view = () => api("GET", `${this.#path}/view`);
  /** @param {string} uri */
  read = (uri) => this.#inTurn(() => api("GET", `${this.#path}/resource?${new URLSearchParams({ uri })}`));
  /** @param {string} action @param {unknown} [payload] @param {AbortSignal} [signal] */
  act = (action, payload, signal) => this.#inTurn(() => api("POST", `${this.#path}/actions`, { action, payload }, signal));
  /** @param {string} question @param {{decision: string, content?: Data, remember?: boolean}} answer */
  answer = (question, answer) => api("POST", `questions/${encodeURIComponent(question)}`, answer);

  /** @param {{title?: string, archived?: boolean}} changes */
  async update(changes) {
    this.info = await api("PATCH", this.#path, changes);
    this.#announce("update");
  }

  async delete() {
    await api("DELETE", this.#path);
  }

  async loadEarlier() {
    const before = this.messages[0].index;
    const earlier = await api("GET", `${this.#path}/messages?before=${before}`);
    if (this.messages[0].index === before) this.messages = [...earlier, ...this.messages];
    this.#announce("earlier");
  }

  /** @param {string} route @param {unknown} [body] */
  #post(route, body) {
    return api("POST", `${this.#path}/${route}`, body);
  }

  /** @param {() => Promise<any>} call */
  async #inTurn(call) {
    if (this.#queue.length >= maxQueuedCalls) throw new APIError({ code: "rate_limited", message: "Too many calls are waiting." });
    if (this.#calls < maxCalls) this.#calls++;
    else await new Promise((proceed) => this.#queue.push(proceed));
    try {
      return await call();
    } finally {
      const next = this.#queue.shift();
      if (next) next();
      else this.#calls--;
    }
  }

  async #follow() {
    this.#stream.abort();
    const { signal } = (this.#stream = new AbortController());
    for (let delay = 250; !signal.aborted; delay = Math.min(delay * 2, 5000)) {
      try {
        await readEvents(await request(`${this.#path}/events`, { signal }), (kind, event) => {
          if (kind === "error") throw new APIError(/** @type {any} */ (event));
          delay = 250;
          if (!signal.aborted) this.#apply(kind, event);
        });
      } catch (error) {
        if (signal.aborted) return;
        this.error = error instanceof APIError ? error : new APIError({ code: "offline", message: "The connection was lost." });
        if (this.error.code === "not_found") this.close();
        this.#announce("error", this.error);
      }
      await new Promise((wake) => setTimeout(wake, delay * (0.5 + Math.random())));
    }
  }

  /** @param {string} kind @param {Data} event */
  #apply(kind, event) {
    switch (kind) {
      case "snapshot": {
        // Earlier pages stay if they join up with the snapshot.
        const first = event.messages[0]?.index ?? 0;
        const earlier = this.messages.filter(({ index }) => index < first);
        this.messages = earlier.at(-1)?.index === first - 1 ? [...earlier, ...event.messages] : event.messages;
        this.info = event.thread;
        this.intake = event.intake;
        this.data = event.partial ?? event.data;
        this.questions = event.questions ?? [];
        this.draft = { html: event.draft?.html ?? "", text: "" };
        this.busy = event.busy;
        this.error = undefined;
        break;
      }
      case "message":
        this.messages.push(event);
        this.draft = { html: "", text: "" };
        this.intake = undefined;
        break;
      case "text":
        this.draft = event.html ? { html: event.html, text: "" } : { html: this.draft.html, text: this.draft.text + event.text };
        break;
      case "data":
        this.data = event;
        if (event.revision) this.intake = undefined;
        break;
      case "question":
        if (!this.questions.some(({ id }) => id === event.id)) this.questions.push(event);
        break;
      case "answer":
        this.questions = this.questions.filter(({ id }) => id !== event.id);
        break;
      case "status":
        this.busy = event.busy;
        if (!this.busy) this.draft = { html: "", text: "" };
    }
    this.#announce(kind, event);
  }

  /** @param {string} kind @param {unknown} [detail] */
  #announce(kind, detail) {
    this.dispatchEvent(new CustomEvent(kind, { detail }));
    this.dispatchEvent(new Event("change"));
  }
}
