// Metric cards and a chart: columns or a line over time, bars for categories.

import { formatWall, intl, readDate } from "./dates.js";
import { h } from "./dom.js";
import { metricCards, metricsHeading } from "./metrics.js";
import { empty, mount } from "./shell.js";
import { readNumber, records, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/**
 * @typedef {object} Point
 * @property {string} label
 * @property {number} [wall] The label as a wall-clock time, if it is a date.
 * @property {string} more The other fields of the item.
 * @property {number} value NaN where there is none: a gap is not a zero.
 * @property {string} text The value as it was given.
 * @property {number} time NaN unless the label is a date.
 */

/** @typedef {{ticks: number[], at: (value: number) => number}} Scale */

/** Labels that name a month, a weekday, or a numbered period. */
const periods = [
  /^(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b/i,
  /^(mon|tue|wed|thu|fri|sat|sun)(day|sday|nesday|rsday|urday)?\b/i,
  /^([qhw]\d+|week|day|(19|20)\d\d|\d\d?:\d\d)\b/i,
];
const maxColumns = 12;
const maxBars = 60;

let asTable = false;
let pointed = -1;

/** @param {Data} item @returns {Point} */
function readPoint(item) {
  const { label, value, ...more } = item;
  const date = readDate(label);
  return {
    label: textOf(label),
    wall: date?.wall,
    more: textOf(more),
    value: readNumber(value),
    text: textOf(value, "amount") || "—",
    time: date?.order ?? NaN,
  };
}

/** Returns round ticks that span the values and zero, and a value's place in percent. @param {Point[]} points @returns {Scale} */
function scaleOf(points) {
  const low = points.reduce((least, { value }) => (value < least ? value : least), 0);
  const high = points.reduce((most, { value }) => (value > most ? value : most), 0) || (low < 0 ? 0 : 4);
  const rough = high / 4 - low / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 2.5, 5].find((factor) => factor * power >= rough) ?? 10);
  const [first, last] = [Math.floor(low / step), Math.ceil(high / step)];
  return {
    ticks: Array.from({ length: last - first + 1 }, (_, i) => (first + i) * step || 0),
    at: (value) => (100 * (value / step - first)) / (last - first),
  };
}

/** Returns where a bar starts and how long it is. @param {Scale} scale @param {number} value */
const extent = ({ at }, value) => [`${at(Math.min(value, 0))}%`, `${Math.abs(at(value) - at(0))}%`];

/** @param {Point[]} points @param {Scale} scale */
function bars(points, scale) {
  return h("dl.bars", null, points.map(({ label, value, text }) => {
    const [left, width] = extent(scale, value || 0);
    return h("div", null,
      h("dt", null, label),
      h("dd.track", { "aria-hidden": true }, h("b", { style: { left: `${scale.at(0)}%` } }), h("i.bar", { style: { left, width } })),
      h("dd.amount", null, text));
  }));
}

/** @param {Point[]} points @param {Scale} scale @param {number[]} xs */
function columns(points, scale, xs) {
  return points.map(({ value }, i) => {
    const [bottom, height] = extent(scale, value || 0);
    return h("i.bar.column", { style: { bottom, height, left: `${xs[i]}%`, width: `${62 / points.length}%` } });
  });
}

/** @param {Point[]} points @param {Scale} scale @param {number[]} xs */
function line(points, { at }, xs) {
  /** Unbroken stretches of the line. @type {number[][][]} */
  const runs = [[]];
  points.forEach(({ value }, i) => (isNaN(value) ? runs.push([]) : runs.at(-1)?.push([xs[i], 100 - at(value)])));
  const drawn = runs.filter((run) => run.length > 0);
  const zero = 100 - at(0);
  return h("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    h("path.area", { d: drawn.map((run) => `M${run[0][0]},${zero}L${run.join(" ")}V${zero}`).join("") }),
    h("path.line", { d: drawn.map((run) => `M${run[0]}L${run.join(" ")}`).join("") }));
}

/**
 * Returns the parts of a date that tell the points apart.
 * @param {Point[]} points @param {number} span @returns {Intl.DateTimeFormatOptions}
 */
function axisFormat(points, span) {
  const day = 864e5;
  if (span > 300 * day) return { month: "short", year: "numeric" };
  if (span < day) return { timeStyle: "short" };
  const timed = span < 7 * day && points.some(({ wall = 0 }) => wall % day !== 0);
  return { month: "short", day: "numeric", hour: timed ? "numeric" : undefined };
}

/** Names the point under the pointer, without leaving the plot. @param {Point} point @param {Scale} scale @param {number} x */
const tip = ({ label, value, text }, { at }, x) =>
  h("span.tip", { style: { left: `${x}%`, bottom: `${at(value || 0)}%`, translate: `${-x}% -8px` } },
    `${label}: `, h("b", null, text));

/** Draws the axes around columns or a line. @param {Point[]} points @param {Scale} scale */
function plot(points, scale) {
  const count = points.length;
  const few = count <= maxColumns;
  const span = points.some(({ time }) => isNaN(time)) ? 0 : points[count - 1].time - points[0].time;
  const xs = points.map(({ time }, i) => 100 * (few ? (i + 0.5) / count : span ? (time - points[0].time) / span : i / (count - 1)));
  const short = intl(Intl.NumberFormat, { notation: "compact", maximumSignificantDigits: 4 });
  const format = axisFormat(points, span);
  const captions = points.map(({ label, wall }) => (span && wall !== undefined ? formatWall(wall, format) : label));
  const room = 2 + 1.2 * captions.reduce((most, { length }) => Math.max(most, length), 0);
  let free = -Infinity;
  const labelled = [...xs.keys()].filter((i) => xs[i] >= free && (few || xs[i] < 96) && (free = xs[i] + room));
  /** @param {any} event */
  function onpointermove({ currentTarget, clientX }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    const x = (100 * (clientX - left)) / width;
    pointed = xs.reduce((best, at, i) => (Math.abs(at - x) < Math.abs(xs[best] - x) ? i : best), 0);
  }
  const summary = `Chart of ${count} values, from ${points[0].label} to ${points[count - 1].label}. The table lists them.`;
  const pointer = { onpointermove, onpointerdown: onpointermove, onmouseleave: () => (pointed = -1) };
  return h("div.plot", { role: "img", "aria-label": summary, ...pointer },
    scale.ticks.map((tick) =>
      h("div.tick", { class: tick === 0 && "zero", style: { bottom: `${scale.at(tick)}%` } },
        h("span", null, short.format(tick)))),
    (few ? columns : line)(points, scale, xs),
    labelled.map((i) => h("span.label", { style: { left: `${xs[i]}%` } }, captions[i])),
    points[pointed] && tip(points[pointed], scale, xs[pointed]));
}

/** @param {Point[]} points */
const table = (points) =>
  h("div.figures", { tabindex: 0, role: "group", "aria-label": "Chart values" },
    h("table", null,
      h("thead", null, h("tr", null, h("th", null, "Label"), h("th.amount", null, "Value"))),
      h("tbody", null, points.map(({ label, more, text }) =>
        h("tr", null, h("td", null, label, h("p.aw-muted", null, more)), h("td.amount", null, text))))));

/** @param {Point[]} points */
function chart(points) {
  const overTime = points.every(({ time, label }) => !isNaN(time) || periods.some((period) => period.test(label)));
  // A line through categories would suggest a trend that is not there.
  const drawable = points.some(({ value }) => !isNaN(value)) && (overTime || points.length <= maxBars);
  /** @param {string} label @param {boolean} mode */
  const choice = (label, mode) => h("button", { "aria-pressed": asTable === mode, onclick: () => (asTable = mode) }, label);
  return h("section.aw-card.chart", null,
    h("div.aw-row", null,
      h("h2.aw-grow", null, overTime ? "Over time" : "Breakdown"),
      drawable && [choice("Chart", false), choice("Table", true)]),
    asTable || !drawable ? table(points) : (overTime ? plot : bars)(points, scaleOf(points)));
}

mount({
  name: "Analytics",
  heading: metricsHeading,
  prepare(data) {
    const points = records(data.chartData, "value").map(readPoint);
    if (!points.some(({ time }) => isNaN(time))) points.sort((a, b) => a.time - b.time);
    return { metrics: data.metrics, points };
  },
  render: ({ metrics, points }) => [metricCards(metrics), points.length > 0 ? chart(points) : empty("Nothing to chart.")],
});
