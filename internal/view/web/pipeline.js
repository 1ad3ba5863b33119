// A board with a column for each stage.

import { h } from "./dom.js";
import { longList, nameOf, openButton } from "./parts.js";
import { empty, mount } from "./shell.js";
import { fieldList, formatNumber, isBlank, readNumber, records, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/** Adds up the items' values, unless they are not all amounts in one currency. @param {Data[]} items */
function totalOf(items) {
  const priced = items.filter(({ value }) => !isBlank(value));
  const units = new Set(priced.map(({ value, currency, unit }) => textOf(currency ?? unit) + (/[\p{Sc}%]/u.exec(textOf(value)) ?? "")));
  const total = priced.reduce((sum, { value }) => sum + readNumber(value), 0);
  const [unit] = units;
  if (units.size !== 1 || unit.includes("%") || isNaN(total)) return "";
  return /^\p{Sc}?$/u.test(unit) ? unit + formatNumber(total) : `${formatNumber(total)} ${unit}`;
}

/** @param {Data} item */
const card = (item) =>
  h("li.aw-card", null,
    h("h3", null, nameOf({ ...item, title: item.name ?? item.title })),
    !isBlank(item.value) && h("p", null, textOf(item.value, "amount")),
    fieldList(item, ["id", "name", "value", item.name == null ? "title" : ""]),
    openButton(item));

/** @param {Data} stage @param {number} index */
function column(stage, index) {
  const items = records(stage.items, "name");
  return h("section.stage", null,
    h("div.aw-row", null, h("h2", null, nameOf(stage)), h("span.aw-badge", null, textOf(stage.count ?? items.length, "count"))),
    h("p.aw-muted.total", null, textOf(stage.value ?? stage.total, "amount") || totalOf(items)),
    items.length > 0 ? longList(String(index), items, card) : h("p.aw-muted.none", null, "No items"));
}

mount({
  name: "Pipeline",
  render(data) {
    const stages = records(data.stages, "name");
    if (stages.length === 0) return empty("No stages yet.");
    return h("div.board", { tabindex: 0, role: "group", "aria-label": "Stages" }, stages.map(column));
  },
});
