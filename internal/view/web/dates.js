// Reads and writes dates without moving them. Only a time that names its
// offset is converted, to the viewer's zone; all else stays as written.

import { host } from "./bridge.js";

/**
 * @typedef {object} Moment
 * @property {number} wall What a wall clock shows, as milliseconds in UTC.
 * @property {number} order For sorting: the wall clock repeats an hour each autumn.
 * @property {boolean} timed It has a time of day.
 * @property {boolean} zoned It was converted to the viewer's zone.
 */

const isoDate = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d(?::?\d\d)?)?)?$/i;

/** @type {Map<string, any>} */
const formatters = new Map();

/**
 * Returns a formatter in the host's locale. Making one is slow.
 * @template T
 * @param {new (locale: any, options: any) => T} Format @param {Record<string, unknown>} options @returns {T}
 */
export function intl(Format, options, locale = host.context.locale) {
  const key = Format.name + locale + JSON.stringify(options);
  if (!formatters.has(key)) {
    try {
      formatters.set(key, new Format(locale, options));
    } catch {
      // The host named a locale or zone that this browser does not know.
      formatters.set(key, new Format(undefined, { ...options, timeZone: options.timeZone === "UTC" ? "UTC" : undefined }));
    }
  }
  return formatters.get(key);
}

/** Returns the viewer's wall clock at an instant. @param {number} instant */
export function wallClock(instant) {
  const zone = intl(Intl.DateTimeFormat, { timeZone: host.context.timeZone, timeZoneName: "longOffset" }, "en");
  const [, sign, hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(zone.format(instant)) ?? [];
  return instant + (sign === "-" ? -6e4 : 6e4) * (+hours * 60 + +minutes);
}

/** Reads an ISO 8601 date or time. @param {unknown} value @returns {Moment | undefined} */
export function readDate(value) {
  const [, day, time, zone] = (typeof value === "string" && isoDate.exec(value.trim())) || [];
  const wall = Date.parse(`${day}T${time ?? "00:00"}Z`);
  // Date.parse rolls February 30 over into March.
  if (!day || isNaN(wall) || new Date(`${day}T00:00Z`).getUTCDate() !== +day.slice(8)) return;
  if (!zone) return { wall, order: wall, timed: Boolean(time), zoned: false };
  const [, sign, hours = 0, minutes = 0] = /([+-])(\d\d):?(\d\d)?/.exec(zone) ?? [];
  const instant = wall - (sign === "-" ? -6e4 : 6e4) * (+hours * 60 + +minutes);
  return { wall: wallClock(instant), order: instant, timed: true, zoned: true };
}

/** @param {number} wall @param {Intl.DateTimeFormatOptions} options */
export const formatWall = (wall, options) => intl(Intl.DateTimeFormat, { ...options, timeZone: "UTC" }).format(wall);

/** @param {Pick<Moment, "wall" | "timed">} moment */
export const formatDate = ({ wall, timed }) => formatWall(wall, { dateStyle: "medium", timeStyle: timed ? "short" : undefined });
