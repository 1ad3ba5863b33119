// One record: its name, status and fields, however deeply they nest.

import { h } from "./dom.js";
import { empty, mount } from "./shell.js";
import { badge, fieldList, isBlank, isRecord, labelOf, textOf } from "./values.js";

/** @import { Data } from "./bridge.js" */

/** A record may have both: a person has a name and a job title. @param {Data} data */
const headingKey = (data) => (isBlank(data.name) ? "title" : "name");

/** @param {unknown} value */
const isSection = (value) => [value].flat().some((item) => isRecord(item) && Object.keys(item).length > 0);

/** @param {string} key @param {unknown} value */
const section = (key, value) =>
  h("section.aw-card", null,
    h("h2", null, labelOf(key)),
    [value].flat().map((item) => h("div.entry", null, isRecord(item) ? fieldList(item) : textOf(item))));

mount({
  name: "Details",
  heading: (data) => [[textOf(data[headingKey(data)]) || "Details", " ", !isSection(data.status) && badge(data.status)]],
  render(data) {
    const sections = Object.keys(data).filter((key) => key !== headingKey(data) && isSection(data[key]));
    const lead = typeof data.description === "string" ? data.description : "";
    const fields = fieldList(data, [headingKey(data), "status", ...sections, ...(lead ? ["description"] : [])]);
    if (!lead && !fields && sections.length === 0) return empty("No further details.");
    return [
      lead !== "" && h("p.lead", null, lead),
      fields && h("div.aw-card.summary", null, fields),
      sections.map((key) => section(key, data[key])),
    ];
  },
});
