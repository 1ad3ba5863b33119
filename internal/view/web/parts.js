// Small pieces that several views are made of.

import { host, openApp } from "./bridge.js";
import { h } from "./dom.js";
import { formatNumber, isBlank, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/** @param {Data} record */
export const nameOf = (record) => textOf(record.title ?? record.name ?? record.label ?? record.id) || "Untitled";

/** A button that opens a record in the app that the result names. @param {Data} record */
export function openButton(record) {
  const { open } = host.view;
  const params = isBlank(record.id) ? record : { id: record.id };
  return open ? h("button.open", { "aria-label": `Open ${nameOf(record)}`, onclick: () => openApp(open, params) }, "Open") : null;
}

/** @type {Map<string, number>} */
const limits = new Map();

/**
 * Draws the first items of a list, and a button for more.
 * @template T
 * @param {string} name Tells the view's lists apart.
 * @param {T[]} items @param {(item: T) => unknown} draw
 */
export function longList(name, items, draw) {
  const limit = limits.get(name) ?? 50;
  return [
    h("ul.list", null, items.slice(0, limit).map(draw)),
    items.length > limit &&
      h("button", { onclick: () => limits.set(name, limit * 3) }, `Show more (${formatNumber(items.length - limit)})`),
  ];
}
