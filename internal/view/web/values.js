// Shows JSON values of any shape as text, and never changes what they mean.

import { host, isLink, isRounded, openLink } from "./bridge.js";
import { formatDate, intl, readDate } from "./dates.js";
import { h } from "./dom.js";

/** @import { Data } from "./bridge.js" */

/** @param {unknown} value @returns {value is Data} */
export const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {unknown} value */
export const isBlank = (value) => value == null || value === "";

/** Returns a list of records; a bare item becomes the field called key. @param {unknown} list @returns {Data[]} */
export const records = (list, key = "title") =>
  [list].flat().filter((item) => item != null).map((item) => (isRecord(item) ? item : { [key]: item }));

/** Splits camelCase and snake_case into lower-case words. @param {string} key */
const words = (key) => key.replace(/([a-z\d])([A-Z])/g, "$1 $2").replace(/[_\s]+/g, " ").trim().toLowerCase();

/** Turns a field name into a label, unless it is one already. @param {string} key */
export const labelOf = (key) =>
  /^[a-z_]\w*$/.test(key)
    ? words(key).replace(/\b(id|url|sku|[am]rr|nps|api)\b|^./g, (word) => word.toUpperCase())
    : key;

/** Reports whether a field holds a name written in digits. @param {string} key */
export const isIdentifier = (key) => /(\b(id|code|zip|number|no|ref|sku|phone|version|port)|^year|#)$/.test(words(key));

/** Digits are grouped only where the field's name says that they count something. @param {string} key */
const isQuantity = (key) =>
  /\b(amount|\w+ value|total|price|cost|revenue|balance|budget|salary|count|quantity|[am]rr)\b/.test(words(key)) && !isIdentifier(key);

/** @param {number} number */
export const formatNumber = (number) =>
  intl(Intl.NumberFormat, { maximumSignificantDigits: Number.isInteger(number) ? 21 : 15 }).format(number);

/** Reads 1200, "1,200", "-$1.2K" or "12%"; anything else is NaN. @param {unknown} value */
export function readNumber(value) {
  if (typeof value !== "string") return typeof value === "number" ? value : NaN;
  const [, sign, later, digits, scale = ""] =
    /^([-+−]?)\p{Sc}?(-?)((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?) ?([kKMB]?)[%\p{Sc}]?$/u.exec(value.trim()) ?? [];
  const size = Number(`${digits?.replaceAll(",", "")}e${3 * ["", "K", "M", "B"].indexOf(scale.toUpperCase())}`);
  return later || (sign && sign !== "+") ? -size : size;
}

/** Returns a value as one line of text. @param {unknown} value @param {string} [key] Its field. @returns {string} */
export function textOf(value, key = "", depth = 0) {
  if (value == null) return "";
  if (typeof value === "boolean") return value ? "Yes" : "No";
  if (typeof value === "number") return (isRounded(value) ? "≈" : "") + (isQuantity(key) ? formatNumber(value) : value);
  if (typeof value !== "object") {
    const moment = readDate(value);
    return moment ? formatDate(moment) : String(value);
  }
  if (depth > 6) return "…";
  if (Array.isArray(value)) return value.map((item) => textOf(item, key, depth + 1)).join(value.some(isRecord) ? "; " : ", ");
  return Object.entries(value).map(([name, item]) => `${labelOf(name)}: ${textOf(item, name, depth + 1)}`).join(", ");
}

// Whole statuses only: "not approved" must not look like "approved".
const tones = Object.entries({
  success: /^(active|done|completed?|confirmed|paid|(closed )?won|success|approved|published|resolved|healthy)$/,
  warning: /^(pending|tentative|waiting|paused|on hold|at risk|warning|medium)$/,
  danger: /^(failed|error|cancell?ed|overdue|(closed )?lost|blocked|rejected|churned|critical|urgent|high)$/,
  info: /^(new|open|in progress|running|scheduled|trial)$/,
});

/** Returns the class that colours a status. @param {unknown} status */
export function toneOf(status) {
  const tone = tones.find(([, pattern]) => pattern.test(words(textOf(status))));
  return tone ? `aw-${tone[0]}` : "";
}

/** @param {unknown} status */
export const badge = (status) => !isBlank(status) && h("span.aw-badge", { class: toneOf(status) }, textOf(status));

/** Shows a value in line: as a link, a badge or text. @param {unknown} value @param {string} [key] Its field. */
export function inline(value, key = "") {
  if (typeof value === "string" && isLink(value) && host.capabilities.openLinks) {
    return h("a", { href: value, onclick: (/** @type {Event} */ event) => (event.preventDefault(), openLink(value)) }, value);
  }
  const text = textOf(value, key);
  if (text === "") return h("span.aw-muted", null, "—");
  return /\b(status|stage|priority)$/.test(words(key)) && typeof value === "string" ? badge(value) : text;
}

/** Lists the fields of a record, nested ones included. @param {Data} record @param {string[]} [except] @returns {unknown} */
export function fieldList(record, except = [], depth = 0) {
  /** @param {unknown} value @param {string} key */
  const nested = (value, key) => (isRecord(value) && depth < 4 && fieldList(value, [], depth + 1)) || inline(value, key);
  const fields = Object.entries(record).filter(([key]) => !except.includes(key));
  return fields.length > 0 && h("dl.aw-fields", null, fields.map(([key, value]) => {
    const items = Array.isArray(value) && value.some((item) => isRecord(item) || isLink(item)) ? value : [value];
    return h("div", { class: (items.some(isRecord) || textOf(value).length > 60) && "aw-wide" },
      h("dt.aw-muted", null, labelOf(key)),
      items.map((item) => h("dd", null, nested(item, key))));
  }));
}
