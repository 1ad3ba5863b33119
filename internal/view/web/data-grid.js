// A table that sorts, searches, expands and selects. Only the rows in sight
// are in the page.

import { callTool, canCall, host, isRounded, resultText, updateContext } from "./bridge.js";
import { intl, readDate } from "./dates.js";
import { h } from "./dom.js";
import { nameOf, openButton } from "./parts.js";
import { empty, isPartial, mount, refresh } from "./shell.js";
import { fieldList, formatNumber, inline, isBlank, isIdentifier, labelOf, readNumber, records, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */
/** @typedef {{key: string, data: Data, text?: string}} Row */
/** @typedef {{key: string, numeric: boolean, width: number}} Column */
/** @typedef {{rows: Row[], columns: Column[], total: number, query?: string, sort?: object, sorted: Row[], matches: Row[]}} Table */

// The first two are as in data-grid.css.
const rowHeight = 40;
const windowHeight = 480;
const margin = 400;
const maxColumns = 40;

let sort = { key: "", direction: 0 };
let query = "";
let scrolled = 0;
let outcome = "";
let acting = false;
/** @type {Set<string>} */
const selected = new Set();
/** The height of each expanded row's details. @type {Map<string, number>} */
const expanded = new Map();

/** @param {Data} row @param {string} key */
const cell = (row, key) => (Object.hasOwn(row, key) ? row[key] : null);

/** @param {Data[]} list */
function columnKeys(list) {
  const keys = [...new Set(list.flatMap(Object.keys))];
  // Alphabetical order is a Go map's, not the author's, so what names a row goes first.
  const leading = keys.every((key, i) => i === 0 || keys[i - 1] < key) ? ["id", "name", "title"].filter((key) => keys.includes(key)) : [];
  return [...new Set([...leading, ...keys])].slice(0, maxColumns);
}

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));

/** The table draws all digits as wide as a zero. @param {string} text */
const textWidth = (text) => Math.ceil(1.04 * ruler.measureText(text.slice(0, 60).replace(/\d/g, "0")).width);

/** Judges a column by its first values and its largest number. @param {Data[]} list @param {string} key @returns {Column} */
function readColumn(list, key) {
  const values = list.map((row) => cell(row, key)).filter((value) => !isBlank(value));
  const sample = values.slice(0, 100);
  const largest = values.reduce((most, value) => (typeof value === "number" ? Math.max(most, value) : most), 0);
  const texts = [`${labelOf(key)} ↑`, ...[...sample, largest].map((value) => textOf(value, key))];
  const numeric = !isIdentifier(key) && sample.length > 0 && !sample.map(readNumber).some(isNaN);
  return { key, numeric, width: Math.min(Math.max(...texts.map(textWidth)) + 32, 280) };
}

/** @param {Data} data @returns {Table} */
function prepare(data) {
  const list = records(data.data, "value");
  // A selection must never pass to another record, so a row is known by a
  // unique id or else by its whole content, never by its position.
  const byID = new Set(list.map((row) => JSON.stringify(row.id))).size === list.length;
  const copies = new Map();
  const rows = list.map((row) => {
    const key = JSON.stringify((byID ? row.id : null) ?? row);
    copies.set(key, (copies.get(key) ?? 0) + 1);
    return { key: `${copies.get(key)} ${key}`, data: row };
  });
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  ruler.font = `${fontSize} ${fontFamily}`;
  const columns = columnKeys(list).map((key) => readColumn(list, key));
  return { rows, columns, total: readNumber(data.meta?.total), sorted: [], matches: [] };
}

/** Numbers come first, then dates, then text; blanks are last in both directions. @param {Row[]} rows */
function sortRows(rows) {
  if (!sort.direction) return rows;
  const { compare } = intl(Intl.Collator, { numeric: true });
  return rows
    .map((row) => {
      const value = cell(row.data, sort.key);
      const amount = readNumber(value);
      const number = isNaN(amount) ? readDate(value)?.order : amount;
      const text = number === undefined ? textOf(value) : String(value);
      return { row, text, number: number ?? 0, rank: !isNaN(amount) ? 0 : number !== undefined ? 1 : text ? 2 : 3 };
    })
    .sort((a, b) => a.rank - b.rank || sort.direction * (a.number - b.number || compare(a.text, b.text)))
    .map(({ row }) => row);
}

/** @param {string} text */
const fold = (text) => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();

/** A value is found both as it is shown and as it was written. @param {Row} row */
function searchText(row) {
  row.text ??= fold(Object.entries(row.data)
    .map(([key, value]) => `${textOf(value, key)} ${typeof value === "object" ? "" : value}`)
    .join(" "));
  return row.text;
}

/** Brings sorted and matches up to date. @param {Table} table */
function arrange(table) {
  if (table.sort === sort && table.query === query) return;
  if (table.sort !== sort) table.sorted = sortRows(table.rows);
  const terms = fold(query).match(/\S+/g) ?? [];
  table.matches = table.sorted.filter((row) => terms.every((term) => searchText(row).includes(term)));
  Object.assign(table, { sort, query });
}

/** @param {Row[]} rows */
const selectedOf = (rows) => (selected.size > 0 ? rows.filter((row) => selected.has(row.key)) : []);

/** @param {Table} table */
const selection = (table) => selectedOf(table.sorted).map((row) => row.data);

/** @param {Table} table @param {Row[]} rows @param {boolean} on */
function select(table, rows, on) {
  for (const { key } of rows) selected[on ? "add" : "delete"](key);
  outcome = "";
  if (!host.capabilities.updateModelContext) return;
  const all = selection(table);
  const first = JSON.stringify(all.slice(0, 20), (_, value) => (isRounded(value) ? textOf(value) : value));
  const text = `Rows selected in the grid: ${all.length}. Up to 20 follow.\n${first}`;
  // The selection works whether or not the model hears of it.
  updateContext(text).catch(() => {});
}

/** @param {Table} table @param {string} tool */
async function act(table, tool) {
  acting = true;
  const result = await callTool(tool, { rows: selection(table) }).finally(() => (acting = false));
  select(table, table.rows, false);
  outcome = resultText(result) || "Done.";
  await refresh();
}

/** @param {Table} table */
function controls(table) {
  const { rows, matches, total } = table;
  const count = selectedOf(rows).length;
  const hidden = count - selectedOf(matches).length;
  const oninput = (/** @type {any} */ event) => (query = event.target.value);
  const size = [matches.length < rows.length && formatNumber(matches.length), formatNumber(rows.length)].filter(Boolean).join(" of ");
  return h("div.aw-row", null,
    h("input", { type: "search", placeholder: "Search", "aria-label": "Search", value: query, oninput }),
    h("span.aw-grow.aw-muted.count", { role: "status" },
      `${size} ${rows.length === 1 ? "row" : "rows"}`,
      total > rows.length && !isPartial() && ` (${formatNumber(total)} in all)`,
      count > 0 && `, ${formatNumber(count)} selected`,
      hidden > 0 && ` (${formatNumber(hidden)} hidden)`),
    count > 0 && h("div.aw-row", null,
      host.view.actions?.map(({ label, tool }) =>
        canCall(tool) && h("button.aw-primary", { disabled: acting, onclick: () => act(table, tool) }, label)),
      h("button", { onclick: () => select(table, rows, false) }, "Clear")));
}

/** @param {Column} column */
function columnHeader({ key, numeric, width }) {
  const direction = sort.key === key ? sort.direction : 0;
  const order = ["descending", null, "ascending"][direction + 1];
  return h("th", { key, class: numeric && "number", style: { width: `${width}px` }, "aria-sort": order },
    h("button", { onclick: () => (sort = { key, direction: [0, 1, -1][direction + 1] }) }, labelOf(key) || "—"));
}

/** @param {Table} table @param {Row} row @param {number} index Its place in the table, counting the header. */
function tableRow(table, row, index) {
  const { key, data } = row;
  const { open } = host.view;
  const name = nameOf({ id: Object.values(data)[0], ...data });
  const on = selected.has(key);
  const toggle = () => expanded.delete(key) || expanded.set(key, 0);
  return [
    h("tr.row", { key, class: on && "selected", "aria-rowindex": index },
      h("td.controls", null,
        h("input", { type: "checkbox", checked: on, "aria-label": `Select ${name}`, onchange: () => select(table, [row], !on) }),
        h("button.expand", { "aria-label": `Details of ${name}`, "aria-expanded": expanded.has(key), onclick: toggle })),
      table.columns.map((column) => h("td", { class: column.numeric && "number" }, inline(cell(data, column.key), column.key))),
      open && h("td.action", null, openButton(data))),
    expanded.has(key) && h("tr.details", { key, "data-key": key, "aria-rowindex": index + 1 },
      h("td", { colspan: table.columns.length + (open ? 2 : 1) }, fieldList(data))),
  ];
}

/** Draws the rows near the scroll position between two spacers. @param {Table} table */
function tableBody(table) {
  /** @param {Row} row */
  const details = ({ key }) => (expanded.size > 0 ? expanded.get(key) : undefined);
  const height = table.matches.reduce((sum, row) => sum + rowHeight + (details(row) ?? 0), 0);
  const top = Math.min(scrolled, height - windowHeight);
  const rows = [];
  let [above, below, y, index] = [0, 0, 0, 2];
  for (const row of table.matches) {
    const extra = details(row);
    const size = rowHeight + (extra ?? 0);
    if (y + size < top - margin) above += size;
    else if (y > top + windowHeight + margin) below += size;
    else rows.push(tableRow(table, row, index));
    y += size;
    index += extra === undefined ? 1 : 2;
  }
  /** @param {string} key @param {number} size */
  const spacer = (key, size) => size > 0 && h("tr", { key, "aria-hidden": true, style: { height: `${size}px` } });
  return { rowCount: index - 1, body: h("tbody", null, spacer("above", above), rows, spacer("below", below)) };
}

/** @param {Table} table */
function grid(table) {
  const { matches, columns } = table;
  const { rowCount, body } = tableBody(table);
  const count = selectedOf(matches).length;
  const all = count > 0 && count === matches.length;
  const selectAll = { checked: all, indeterminate: count > 0 && !all, onchange: () => select(table, matches, !all) };
  return h("div.scroller", { onscroll: (/** @type {any} */ event) => (scrolled = event.target.scrollTop) },
    h("table", { "aria-rowcount": rowCount },
      h("thead", null, h("tr", { "aria-rowindex": 1 },
        h("td.controls", null, h("input", { type: "checkbox", "aria-label": "Select all", ...selectAll })),
        columns.map(columnHeader),
        host.view.open && h("td.action"))),
      body));
}

mount({
  name: "Data grid",
  prepare,
  /** @param {Table} table */
  render(table) {
    arrange(table);
    const notice = outcome !== "" && h("p.aw-notice.aw-success", { role: "status" }, outcome);
    if (table.rows.length === 0) return [notice, empty("No rows.")];
    return [controls(table), notice, table.matches.length > 0 ? grid(table) : empty("No rows match your search.")];
  },
  onDraw() {
    for (const row of document.querySelectorAll("tr.details")) expanded.set(row.getAttribute("data-key") ?? "", row.clientHeight);
    if (!document.querySelector(".scroller")) scrolled = 0;
  },
});
