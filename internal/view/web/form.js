// A form that submits to a tool, or else to the chat. It never relies on the
// submit event, which a sandbox without allow-forms withholds.

import { callTool, canCall, host, resultText, sendMessage } from "./bridge.js";
import { readDate, wallClock } from "./dates.js";
import { h } from "./dom.js";
import { empty, isPartial, mount } from "./shell.js";
import { isBlank, isRecord, labelOf, records, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/**
 * @typedef {object} Field
 * @property {string} id
 * @property {string} name
 * @property {string} label
 * @property {string} type A type of input element, or textarea, select or multiselect.
 * @property {{label: string, value: unknown}[]} options
 * @property {any} initial The state of its control: text, a boolean, or chosen option values.
 * @property {boolean} required
 * @property {Data} given The field as it arrived.
 */

const typeAliases = new Map(Object.entries({
  boolean: "checkbox", toggle: "checkbox", switch: "checkbox", dropdown: "select", "multi-select": "multiselect",
  integer: "number", currency: "number", phone: "tel", datetime: "datetime-local", "date-time": "datetime-local",
}));
const plainTypes = /^(textarea|checkbox|number|email|url|tel|password|date|time|datetime-local|hidden)$/;

/** What the user has entered, by field name. It outlives updates. @type {Map<string, any>} */
const entered = new Map();
/** @type {Map<string, string>} */
const errors = new Map();
let sending = false;
let receipt = "";
/** The form on show, as JSON. */
let onShow = "";

/** @param {unknown} value */
const isTrue = (value) => value === true || value === 1 || (typeof value === "string" && /^(true|yes)$/i.test(value));

/** @param {unknown} options @returns {Field["options"]} */
function readOptions(options) {
  const list = isRecord(options) ? Object.entries(options).map(([value, label]) => ({ value, label })) : records(options, "value");
  return list.map((/** @type {Data} */ { value, id, label, name }) => ({
    value: value ?? id ?? label ?? name,
    label: textOf(label ?? name ?? value),
  }));
}

/** Returns a value as an input of the type holds it, or null if that would drop it. @param {string} type @param {unknown} value */
function inputText(type, value) {
  if (isBlank(value)) return "";
  const text = typeof value === "object" ? JSON.stringify(value) : String(value);
  const date = readDate(value);
  if (type === "date") return date ? text.trim().slice(0, 10) : null;
  if (type === "datetime-local") return date ? new Date(date.wall).toISOString().slice(0, 16) : null;
  if (type === "time") return /^\d\d:\d\d(:\d\d)?$/.test(text) ? text : null;
  if (type === "number") return /^-?\d*\.?\d+(e[-+]?\d+)?$/.test(text) ? text : null;
  return text;
}

/** @param {Data} given @returns {Pick<Field, "type" | "options" | "initial">} */
function readControl(given) {
  const asked = textOf(given.type).toLowerCase();
  const type = typeAliases.get(asked) ?? asked;
  const value = given.value ?? given.default;
  const options = readOptions(given.options);
  if (options.length > 0) {
    const initial = [value].flat().filter((item) => !isBlank(item)).map((item) => {
      const match = options.find((option) => textOf(option.value) === textOf(item)) ?? options.find(({ label }) => label === item);
      if (!match) options.push({ value: item, label: textOf(item) });
      return match ? match.value : item;
    });
    const many = type === "multiselect" || type === "checkbox" || isTrue(given.multiple) || initial.length > 1;
    return { type: many ? "multiselect" : type === "radio" ? type : "select", options, initial };
  }
  if (type === "checkbox") return { type, options, initial: isTrue(value) };
  const text = plainTypes.test(type) ? inputText(type, value) : null;
  return { type: text === null ? "text" : type, options, initial: text ?? inputText("text", value) };
}

/** @param {unknown} list @returns {Field[]} */
function readFields(list) {
  const names = new Set();
  return records(list, "name").map((given, i) => {
    let name = inputText("text", given.name || given.id || given.label) || `field${i + 1}`;
    while (names.has(name)) name += `_${i + 1}`;
    names.add(name);
    const label = textOf(given.label) || labelOf(name);
    return { id: `field${i}`, name, label, required: isTrue(given.required), given, ...readControl(given) };
  });
}

/** @param {Data} data */
function prepare(data) {
  const previous = onShow;
  onShow = JSON.stringify(data);
  // What was typed and sent must not be sent again as part of the next form.
  if (receipt !== "" && onShow !== previous) {
    entered.clear();
    receipt = "";
  }
  return { title: textOf(data.title) || "Form", fields: readFields(data.fields) };
}

/** Returns the state of a field's control, minus what an update has made impossible. @param {Field} field */
function stateOf({ name, initial, options }) {
  const value = entered.get(name);
  if (typeof value !== typeof initial) return initial;
  return Array.isArray(value) ? value.filter((item) => options.some((option) => option.value === item)) : value;
}

/** @param {Field} field @param {unknown} value */
function enter({ name }, value) {
  entered.set(name, value);
  errors.delete(name);
  receipt = "";
}

/** Adds the viewer's offset to a local time, as RFC 3339 requires. @param {string} local */
function withOffset(local) {
  const wall = Date.parse(`${local}Z`);
  const instant = wall - (wallClock(wall) - wall);
  const offset = wallClock(instant) - instant;
  return new Date(wall).toISOString().slice(0, 19) + (offset < 0 ? "-" : "+") + new Date(Math.abs(offset)).toISOString().slice(11, 16);
}

/** Returns what a field submits, or undefined if it is empty. @param {Field} field */
function submitted(field) {
  const value = stateOf(field);
  if (field.type === "hidden") return field.given.value ?? field.given.default ?? undefined;
  if (field.type === "multiselect") return value;
  if (Array.isArray(value)) return value[0];
  if (value === "") return undefined;
  if (field.type === "number") return Math.abs(value) >= 2 ** 53 ? value : Number(value);
  return field.type === "datetime-local" ? withOffset(value) : value;
}

/** Records each field's error and focuses the first. @param {Field[]} fields */
function validate(fields) {
  errors.clear();
  for (const field of fields) {
    const input = /** @type {HTMLInputElement | null} */ (document.getElementById(field.id));
    const value = stateOf(field);
    const missing = field.required && (typeof value === "string" ? value.trim() === "" : value === false || value.length === 0);
    const error = missing && !input?.validity.badInput ? "This is required." : input?.validationMessage;
    if (!input || !error) continue;
    if (errors.size === 0) input.focus();
    errors.set(field.name, error);
  }
  return errors.size === 0;
}

/** The same values are never sent twice, nor is a form that is still being written. */
const isReady = () => !sending && receipt === "" && !isPartial();

/** @param {string} title @param {Field[]} fields */
async function submit(title, fields) {
  if (!isReady() || !validate(fields)) return;
  const filled = fields.filter((field) => submitted(field) !== undefined);
  const tool = host.view.submit;
  sending = true;
  try {
    if (tool && canCall(tool)) {
      const result = await callTool(tool, Object.fromEntries(filled.map((field) => [field.name, submitted(field)])));
      receipt = resultText(result) || "Submitted.";
    } else if (filled.some(({ type }) => type === "password")) {
      throw new Error("This form can only be sent to the chat, which is no place for a password.");
    } else {
      await sendMessage([`${title}:`, ...filled.map((field) => `- ${field.name}: ${JSON.stringify(submitted(field))}`)].join("\n"));
      receipt = "Sent to the chat.";
    }
  } finally {
    sending = false;
  }
}

/** @param {Field} field @param {Data} props */
function choices(field, props) {
  const chosen = stateOf(field);
  const many = field.type === "multiselect";
  return field.options.map(({ label, value }, i) => {
    const checked = chosen.includes(value);
    const next = !many ? [value] : checked ? chosen.filter((/** @type {unknown} */ item) => item !== value) : [...chosen, value];
    const input = { ...props, id: i === 0 && field.id, required: false, type: many ? "checkbox" : "radio", checked };
    return h("label.choice", null, h("input", { ...input, onchange: () => enter(field, next) }), label);
  });
}

/** @param {Field} field @param {Data} props */
function control(field, props) {
  const { type, options, given: { placeholder, min, max, step } } = field;
  const value = stateOf(field);
  if (type === "select") {
    const pick = (/** @type {any} */ { target }) => enter(field, target.value === "" ? [] : [options[target.value].value]);
    const index = options.findIndex((option) => option.value === value[0]);
    return h("select", { ...props, value: index < 0 ? "" : String(index), onchange: pick },
      h("option", { value: "" }, textOf(placeholder) || "Select…"),
      options.map(({ label }, i) => h("option", { value: String(i) }, label)));
  }
  const oninput = (/** @type {any} */ event) => enter(field, event.target.value);
  const text = { ...props, placeholder: textOf(placeholder), value, oninput };
  if (type === "textarea") return h("textarea", { rows: 3, ...text });
  return h("input", { type, min, max, step: step ?? (type !== "number" ? null : field.given.type === "integer" ? 1 : "any"), ...text });
}

/** @param {Field} field */
function fieldRow(field) {
  const { id, name, type, required, given } = field;
  const error = errors.get(name);
  const help = error ?? textOf(given.description ?? given.help);
  const props = { id, name, required, "aria-invalid": Boolean(error), "aria-describedby": help ? `${id}-help` : null };
  const label = [field.label, required && h("span.aw-muted", { "aria-hidden": true }, " *")];
  const note = help !== "" && h("p", { id: `${id}-help`, class: error ? "error" : "aw-muted" }, help);
  if (type === "radio" || type === "multiselect") {
    return h("fieldset.aw-wide", { key: name }, h("legend", null, label), choices(field, props), note);
  }
  if (type === "checkbox") {
    const checked = stateOf(field);
    const box = h("input", { ...props, type, checked, onchange: () => enter(field, !checked) });
    return h("div.aw-wide", { key: name }, h("label.choice", null, box, label), note);
  }
  return h("div.field", { key: name, class: type === "textarea" && "aw-wide" },
    h("label", { for: id }, label), control(field, props), note);
}

mount({
  name: "Form",
  heading: (data) => [textOf(data.title), textOf(data.description)],
  prepare,
  /** @param {{title: string, fields: Field[]}} form */
  render({ title, fields }) {
    if (fields.length === 0) return empty("No fields to fill in.");
    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
      if (event.key !== "Enter" || event.isComposing || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      return submit(title, fields);
    }
    return h("form", { "aria-label": title, onkeydown },
      fields.filter(({ type }) => type !== "hidden").map(fieldRow),
      h("div.aw-row.aw-wide", null,
        h("button.aw-primary", { type: "button", "aria-disabled": !isReady(), onclick: () => submit(title, fields) },
          canCall(host.view.submit) ? "Submit" : "Send to chat"),
        h("p.receipt", { role: "status", class: receipt && "aw-notice aw-success" }, receipt)));
  },
});
