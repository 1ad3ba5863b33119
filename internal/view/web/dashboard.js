// Metric cards and recent activity.

import { h } from "./dom.js";
import { metricCards, metricsHeading } from "./metrics.js";
import { longList, nameOf, openButton } from "./parts.js";
import { empty, mount } from "./shell.js";
import { badge, records, textOf } from "./values.js";

/** @param {import("./bridge.js").Data} item */
const activity = (item) =>
  h("li.aw-row", null,
    h("div.aw-grow", null, nameOf(item), h("p.aw-muted", null, textOf(item.description))),
    badge(item.type),
    badge(item.status),
    h("span.aw-muted.when", null, textOf(item.date)),
    openButton(item));

mount({
  name: "Dashboard",
  heading: metricsHeading,
  render(data) {
    const cards = metricCards(data.metrics);
    const recent = records(data.recent);
    if (recent.length === 0) return cards || empty("No metrics yet.");
    return [cards, h("section.aw-card.recent", null, h("h2", null, "Recent activity"), longList("recent", recent, activity))];
  },
});
