// A month or a week, above the events of the chosen day. Times are wall-clock
// milliseconds (see dates.js), and days are counted from 1970.

import { host } from "./bridge.js";
import { formatDate, formatWall, readDate, wallClock } from "./dates.js";
import { h } from "./dom.js";
import { longList, nameOf, openButton } from "./parts.js";
import { empty, mount } from "./shell.js";
import { badge, fieldList, records, textOf, toneOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/**
 * @typedef {object} Entry
 * @property {Data} event
 * @property {number} start
 * @property {number} end
 * @property {number} first The first day that it touches.
 * @property {number} last
 * @property {boolean} timed
 * @property {boolean} zoned
 */

const hourLength = 36e5;
const dayLength = 24 * hourLength;
const arrowSteps = new Map([["ArrowLeft", -1], ["ArrowRight", 1], ["ArrowUp", -7], ["ArrowDown", 7]]);

let mode = "Month";
/** The day that the user chose. @type {number | undefined} */
let chosen;
let refocus = false;

/** @param {number} wall */
const dayOf = (wall) => Math.floor(wall / dayLength);
const today = () => dayOf(wallClock(Date.now()));
/** @param {number} day @param {Intl.DateTimeFormatOptions} options */
const formatDay = (day, options) => formatWall(day * dayLength, options);
/** @param {number} wall */
const formatTime = (wall) => formatWall(wall, { timeStyle: "short" });
/** @param {number} length @param {number} from */
const range = (length, from = 0) => Array.from({ length }, (_, i) => from + i);
/** @param {Entry[]} entries @param {number} day */
const entriesOn = (entries, day) => entries.filter(({ first, last }) => first <= day && day <= last);
/** @param {Data} event */
const chipClass = (event) => `${toneOf(event.status)} ${/^cancel/i.test(textOf(event.status)) ? "cancelled" : ""}`;

/** @param {number} day @param {number} [months] Moves on by so many months. */
function monthStart(day, months = 0) {
  const date = new Date(day * dayLength);
  return dayOf(date.setUTCMonth(date.getUTCMonth() + months, 1));
}

/** @param {number} day */
function weekStart(day) {
  let firstDay = 1;
  try {
    firstDay = /** @type {any} */ (new Intl.Locale(host.context.locale ?? navigator.language)).getWeekInfo().firstDay;
  } catch {
    // Not every browser knows when the week starts; ISO 8601 says Monday.
  }
  return day - ((new Date(day * dayLength).getUTCDay() - firstDay + 7) % 7);
}

/** @param {Data} event @returns {Entry | undefined} */
function readEntry(event) {
  // A bare time of day belongs to the event's date.
  const written = [event.start ?? event.date, event.end]
    .map((value) => (typeof value === "string" ? value : ""))
    .map((text) => (/^\d\d:\d\d(:\d\d)?$/.test(text) ? `${event.date}T${text}` : text));
  // Whole days belong to their dates in every time zone.
  const midnights = written[0] !== written[1] && written.every((text) => /[T ]00:00(:00(\.0+)?)?($|[Z+-])/.test(text));
  const [from, to] = written.map((text) => readDate(midnights || event.allDay === true ? text.slice(0, 10) : text));
  if (!from) return;
  // An end date is the last day; an end time is the first moment after.
  const end = !to ? from.wall : to.timed || midnights ? to.wall : to.wall + dayLength;
  const first = dayOf(from.wall);
  const last = Math.max(first, dayOf(end - 1));
  return { event, start: from.wall, end: to?.timed || last > first ? end : from.wall, first, last, timed: from.timed, zoned: from.zoned };
}

/** Starts at today if it has events, else at the next event, else at the last. @param {Entry[]} entries */
function openingDay(entries) {
  const now = today();
  const next = entries.find(({ last }) => last >= now);
  return next ? Math.max(next.first, now) : (entries.at(-1)?.first ?? now);
}

/** @param {Entry} entry */
function whenText({ event, start, end, first, last, timed }) {
  if (!timed) return first === last ? "All day" : [first, last].map((day) => formatDay(day, { dateStyle: "medium" })).join(" – ");
  if (first === last) return formatTime(start) + (end > start ? ` – ${formatTime(end)}` : "");
  return `${formatDate({ wall: start, timed })} – ${textOf(event.end)}`;
}

/** @param {number} day @param {number} current @param {Entry[]} entries @param {unknown} content */
function dayButton(day, current, entries, content) {
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const step = arrowSteps.get(event.key);
    if (!step) return;
    event.preventDefault();
    chosen = day + step;
    refocus = true;
  }
  const classes = [day === current && "chosen", mode === "Month" && monthStart(day) !== monthStart(current) && "outside"];
  const props = {
    key: day,
    class: classes.filter(Boolean).join(" "),
    tabindex: day === current ? 0 : -1,
    "aria-current": day === today() ? "date" : null,
  };
  return h("button.day", { ...props, onclick: () => (chosen = day), onkeydown },
    h("span.unseen", null, `${formatDay(day, { dateStyle: "full" })}, events: ${entries.length}`),
    h("span.date", { "aria-hidden": true }, new Date(day * dayLength).getUTCDate()),
    content);
}

/** @param {Entry[]} entries */
function chips(entries) {
  const shown = entries.length > 3 ? entries.slice(0, 2) : entries;
  return h("span.chips", null,
    shown.map(({ event }) => h("span.chip", { class: chipClass(event) }, nameOf(event))),
    shown !== entries && h("span.more", null, `+${entries.length - 2}`));
}

/** @param {number} first */
const weekdays = (first) => range(7, first).map((day) => h("span.weekday", { "aria-hidden": true }, formatDay(day, { weekday: "short" })));

/** @param {Entry[]} entries @param {number} current */
function month(entries, current) {
  const first = weekStart(monthStart(current));
  const days = range(Math.ceil((monthStart(current, 1) - first) / 7) * 7, first);
  return h("div.sheet.month", null, weekdays(first), days.map((day) => {
    const ofDay = entriesOn(entries, day);
    return dayButton(day, current, ofDay, chips(ofDay));
  }));
}

/** Places a day's timed entries, in hours, with overlapping ones side by side. @param {Entry[]} entries @param {number} day */
function placeInLanes(entries, day) {
  /** When each lane of the present cluster of overlaps is next free. @type {number[]} */
  let lanes = [];
  return entries.filter(({ timed }) => timed).map((entry) => {
    const from = Math.min(23.5, Math.max(0, entry.start / hourLength - day * 24));
    const to = Math.min(24, Math.max(from + 0.5, entry.end / hourLength - day * 24));
    if (lanes.every((free) => free <= from)) lanes = [];
    const lane = [...lanes, 0].findIndex((free) => free <= from);
    lanes[lane] = to;
    return { entry, from, to, lane, lanes };
  });
}

/** @param {Entry[]} entries @param {number} current */
function week(entries, current) {
  const days = range(7, weekStart(current)).map((day) => {
    const ofDay = entriesOn(entries, day);
    return { day, ofDay, blocks: placeInLanes(ofDay, day) };
  });
  const all = days.flatMap(({ blocks }) => blocks);
  const opens = all.reduce((hour, { from }) => Math.min(hour, Math.floor(from)), 9);
  const closes = all.reduce((hour, { to }) => Math.max(hour, Math.ceil(to)), 17);
  /** @param {typeof all[0]} placed */
  function block({ entry, from, to, lane, lanes }) {
    const style = { "--from": from - opens, "--length": to - from, "--lane": lane, "--lanes": lanes.length };
    return h("span.chip", { class: chipClass(entry.event), title: whenText(entry), style }, nameOf(entry.event));
  }
  // The list under the sheet gives the hours to screen readers and keyboards.
  return h("div.sheet.week", null,
    h("span.weekday"), weekdays(days[0].day),
    h("span"), days.map(({ day, ofDay }) => dayButton(day, current, ofDay, chips(ofDay.filter(({ timed }) => !timed)))),
    h("div.clock", { "aria-hidden": true },
      range(closes - opens, opens).map((hour) => h("div", null, formatWall(hour * hourLength, { hour: "numeric" })))),
    days.map(({ day, blocks }) => h("div.hours", { "aria-hidden": true, onclick: () => (chosen = day) }, blocks.map(block))));
}

/** @param {number} current */
function toolbar(current) {
  const title = mode === "Month"
    ? formatDay(current, { month: "long", year: "numeric" })
    : `Week of ${formatDay(weekStart(current), { dateStyle: "medium" })}`;
  /** @param {number} by */
  const move = (by) => (chosen = mode === "Month" ? monthStart(current, by) : current + 7 * by);
  /** @param {string} label @param {string} sign @param {number} by */
  const step = (label, sign, by) =>
    h("button", { "aria-label": `${label} ${mode.toLowerCase()}`, onclick: () => move(by) }, sign);
  return h("div.aw-row.toolbar", null,
    h("h2.aw-grow", { "aria-live": "polite" }, title),
    h("div.aw-row", null, step("Previous", "‹", -1), h("button", { onclick: () => (chosen = today()) }, "Today"), step("Next", "›", 1)),
    h("div.aw-row", null,
      ["Month", "Week"].map((name) => h("button", { "aria-pressed": mode === name, onclick: () => (mode = name) }, name))));
}

/** @param {Data} event @param {string} when */
const agendaItem = (event, when) =>
  h("li", null,
    h("span.aw-muted", null, when),
    h("div", null,
      h("div.aw-row", null, h("h3", null, nameOf(event)), badge(event.status), openButton(event)),
      fieldList(event, ["id", "title", "start", "end", "date", "allDay", "status", event.title == null ? "name" : ""])));

/** @param {Entry[]} entries @param {number} day */
function agenda(entries, day) {
  const zone = host.context.timeZone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  return h("section.agenda", null,
    h("div.aw-row", null,
      h("h2.aw-grow", null, formatDay(day, { dateStyle: "full" })),
      entries.some(({ zoned }) => zoned) && h("small.aw-muted", null, zone)),
    entries.length > 0
      ? longList("day", entries, (entry) => agendaItem(entry.event, whenText(entry)))
      : h("p.aw-muted", null, "No events on this day."));
}

mount({
  name: "Calendar",
  prepare(data) {
    const read = records(data.events).map((event) => ({ event, entry: readEntry(event) }));
    return {
      entries: read.flatMap(({ entry }) => entry ?? []).sort((a, b) => a.start - b.start),
      undated: read.flatMap(({ event, entry }) => (entry ? [] : [event])),
    };
  },
  /** @param {{entries: Entry[], undated: Data[]}} calendar */
  render({ entries, undated }) {
    if (entries.length + undated.length === 0) return empty("No events.");
    const current = chosen ?? openingDay(entries);
    return [
      entries.length > 0 && [
        toolbar(current),
        (mode === "Month" ? month : week)(entries, current),
        agenda(entriesOn(entries, current), current),
      ],
      undated.length > 0 && h("section.agenda.undated", null,
        h("h2", null, "Not on the calendar"),
        longList("undated", undated, (event) => agendaItem(event, textOf(event.start ?? event.date) || "No date"))),
    ];
  },
  onDraw() {
    if (refocus) /** @type {HTMLElement | null} */ (document.querySelector(".chosen"))?.focus();
    refocus = false;
  },
});
