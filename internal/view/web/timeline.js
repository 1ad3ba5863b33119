// Events on a line, newest first.

import { readDate } from "./dates.js";
import { h } from "./dom.js";
import { longList, nameOf, openButton } from "./parts.js";
import { empty, mount } from "./shell.js";
import { badge, fieldList, isBlank, records, textOf, toneOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/** Sorts by date, undated events last. One date such as "last week" leaves the order as given. @param {Data[]} events */
function newestFirst(events) {
  const dated = events.filter((event) => !isBlank(event.date)).map((event) => ({ event, at: readDate(event.date)?.order ?? NaN }));
  if (dated.some(({ at }) => isNaN(at))) return events;
  return [...dated.sort((a, b) => b.at - a.at).map(({ event }) => event), ...events.filter((event) => isBlank(event.date))];
}

/** @param {Data} event */
const entry = (event) =>
  h("li.event", null,
    h("p.aw-muted.when", null, textOf(event.date)),
    h("div.what", { class: toneOf(event.status ?? event.type) },
      h("div.aw-row", null, h("h2", null, nameOf(event)), badge(event.type), badge(event.status), openButton(event)),
      !isBlank(event.description) && h("p.aw-muted", null, textOf(event.description)),
      fieldList(event, ["id", "title", "date", "type", "status", "description", event.title == null ? "name" : ""])));

mount({
  name: "Timeline",
  prepare: (data) => newestFirst(records(data.events)),
  render: (events) => (events.length > 0 ? longList("events", events, entry) : empty("No events yet.")),
});
