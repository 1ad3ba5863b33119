// Metric cards, for the dashboard and analytics views.

import { h } from "./dom.js";
import { fieldList, formatNumber, isBlank, isIdentifier, isRecord, labelOf, readNumber, records, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/**
 * A change shows its direction but no verdict, as more churn is not good news,
 * and a bare number gets no percent sign, as it may be a count.
 * @param {unknown} change @param {unknown} trend
 */
function changeBadge(change, trend) {
  const amount = readNumber(change);
  const text = typeof change === "number" ? formatNumber(change) : textOf(change ?? trend);
  const down = amount < 0 || /^[-−]/.test(text) || trend === "down";
  const up = !down && (amount > 0 || text.startsWith("+") || trend === "up");
  return text !== "" && h("span.change", null, (down && "↓ ") || (up && "↑ "), text);
}

/** @param {string} key @param {unknown} metric */
function metricCard(key, metric) {
  const { label, name, title, value, unit, change, trend, ...rest } = isRecord(metric) ? metric : /** @type {Data} */ ({ value: metric });
  const caption = textOf(label ?? name ?? title) || labelOf(key);
  const counts = typeof value === "number" && !isIdentifier(caption) && !/^(19|20)\d\d$/.test(String(value));
  const text = counts ? formatNumber(value) : textOf(value, caption);
  const leads = /^\p{Sc}$/u.test(textOf(unit));
  const suffix = !leads && !isBlank(unit) && h("small.aw-muted", null, unit === "%" ? "" : " ", textOf(unit));
  const others = fieldList(rest);
  return h("li.aw-card.metric", null,
    h("p.aw-muted", null, caption),
    (text !== "" || !others) && h("p.figure", { style: { "--length": text.length + textOf(unit).length || 1 } },
      text === "" ? "—" : [leads && unit, text, suffix]),
    changeBadge(change, trend),
    others);
}

/** Draws metrics given by name or as a list; nothing if there are none. @param {unknown} metrics */
export function metricCards(metrics) {
  const cards = isRecord(metrics)
    ? Object.entries(metrics).map(([key, metric]) => metricCard(key, metric))
    : records(metrics, "value").map((metric) => metricCard("", metric));
  return cards.length > 0 && h("ul.metrics", null, cards);
}

/** @param {Data} data */
export const metricsHeading = (data) => [textOf(data.title), textOf(data.timeFrame)];
