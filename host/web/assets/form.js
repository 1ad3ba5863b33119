// The fields of an MCP elicitation: a flat object of strings, numbers, booleans
// and choices. The server checks the answer against the schema again.

import { h } from "./dom.js";

/** @import { Data } from "./client.js" */

/** @type {Record<string, string>} */
const inputTypes = { email: "email", uri: "url", date: "date", "date-time": "datetime-local" };

/** @param {Data} field @returns {{value: unknown, title: string}[] | undefined} */
function choicesOf(field) {
  const titled = (field.oneOf ?? field.anyOf)?.map((/** @type {Data} */ c) => ({ value: c.const, title: String(c.title ?? c.const) }));
  return titled ?? field.enum?.map((/** @type {unknown} */ value, /** @type {number} */ i) => ({ value, title: String(field.enumNames?.[i] ?? value) }));
}

/** Returns a time as a datetime-local input takes it. @param {string} text */
function localTime(text) {
  const time = new Date(text);
  return isNaN(+time) ? "" : new Date(+time - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** @param {Data} field @param {boolean} required @returns {[HTMLElement, () => unknown]} */
function control(field, required) {
  if (field.type === "boolean") {
    const box = h("input", { type: "checkbox", checked: field.default === true });
    return [box, () => box.checked];
  }
  if (field.type === "array") {
    const choices = choicesOf(field.items ?? {}) ?? [];
    const boxes = choices.map(({ value }) => h("input", { type: "checkbox", checked: field.default?.includes?.(value) }));
    return [h("div", null, choices.map(({ title }, i) => h("label.appweft-check", null, boxes[i], title))), () => {
      const chosen = choices.filter((_, i) => boxes[i].checked).map(({ value }) => value);
      return chosen.length > 0 || required ? chosen : undefined;
    }];
  }
  const choices = choicesOf(field);
  if (choices) {
    const options = choices.map(({ value, title }, i) => h("option", { value: i, selected: value === field.default }, title));
    const select = h("select", { required }, h("option", { value: "" }, "Choose…"), options);
    return [select, () => choices[select.value]?.value];
  }
  if (field.type === "number" || field.type === "integer") {
    const step = field.type === "integer" ? 1 : "any";
    const input = h("input", { type: "number", required, step, min: field.minimum, max: field.maximum, value: field.default });
    return [input, () => (input.value === "" ? undefined : input.valueAsNumber)];
  }
  const isTime = field.format === "date-time";
  const input = h("input", {
    type: Object.hasOwn(inputTypes, field.format) ? inputTypes[field.format] : "text",
    required,
    minlength: field.minLength,
    value: isTime ? localTime(field.default ?? "") : field.default,
  });
  return [input, () => (input.value && isTime ? new Date(input.value).toISOString() : input.value || undefined)];
}

/** Returns a schema's fields, and a function that reads them. @param {Data | undefined} schema */
export function fieldsOf(schema) {
  const fields = Object.entries(schema?.properties ?? {}).map(([name, field]) => {
    const [input, read] = control(field, schema?.required?.includes(name) ?? false);
    const title = String(field.title ?? name);
    const help = field.description && h("small", null, String(field.description));
    let element;
    if (field.type === "array") element = h("fieldset.appweft-field", null, h("legend", null, title), input, help);
    else if (field.type === "boolean") element = h("label.appweft-check", null, input, title, help);
    else element = h("label.appweft-field", null, title, input, help);
    return { name, element, read };
  });
  return {
    elements: fields.map(({ element }) => element),
    read: () => Object.fromEntries(fields.map(({ name, read }) => [name, read()])),
  };
}
