// A graph of steps beside the details of the chosen one.

import { h } from "./dom.js";
import { layOut, nodeHeight, nodeWidth } from "./graph.js";
import { longList, nameOf } from "./parts.js";
import { empty, isPartial, mount } from "./shell.js";
import { fieldList, isRecord, records, textOf, toneOf } from "./values.js";

/** @import { Data } from "./bridge.js" */
/** @import { Edge } from "./graph.js" */
/** @typedef {{from: unknown, to: unknown, label?: unknown}} Link */
/** @typedef {{nodes: Data[], edges: Edge[], broken: string[], layout?: ReturnType<typeof layOut>}} Flow */

// Past these a picture helps nobody, so the steps are listed instead.
const maxNodes = 200;
const maxEdges = 600;

let chosenKey = "";
let drawnWidth = 0;

/** @param {Data} node */
const stepName = (node) => nameOf({ ...node, title: node.name ?? node.label ?? node.title ?? node.id ?? node.type });
/** @param {Data} node @param {number} index */
const stepKey = (node, index) => textOf(node.id ?? index);

/**
 * Reads where a step leads: to a name, a list, {to, label}, a map of branches,
 * or n8n's {main: [[{node}]]}.
 * @param {unknown} from @param {unknown} target @param {unknown} [label] @returns {Link[]}
 */
function linksFrom(from, target, label) {
  if (target == null) return [];
  if (Array.isArray(target)) return target.flatMap((item) => linksFrom(from, item, label));
  if (!isRecord(target)) return [{ from, to: target, label }];
  const to = target.to ?? target.target ?? target.node ?? target.id;
  if (to != null) return linksFrom(from, to, target.label ?? target.condition ?? label);
  return Object.entries(target).flatMap(([branch, item]) => linksFrom(from, item, branch === "main" || branch === "next" ? label : branch));
}

/** Reads a map by source, or a list of {from, to}, pairs or "a -> b". @param {unknown} connections @returns {Link[]} */
function readLinks(connections) {
  if (isRecord(connections) && !((connections.from ?? connections.source) && (connections.to ?? connections.target))) {
    return Object.entries(connections).flatMap(([from, target]) => linksFrom(from, target));
  }
  return [connections ?? []].flat().flatMap((item) => {
    if (Array.isArray(item)) return linksFrom(item[0], item[1], item[2]);
    if (isRecord(item)) {
      return linksFrom(item.from ?? item.source ?? "?", item.to ?? item.target ?? "?", item.label ?? item.condition);
    }
    const names = textOf(item).split(/\s*(?:-+>|→)\s*/);
    return names.slice(1).map((to, i) => ({ from: names[i], to }));
  });
}

/** @param {Data} data @returns {Flow} */
function prepare(data) {
  const nodes = records(data.nodes, "name");
  // An id wins over another step's equal name.
  const indexes = new Map(["label", "name", "id"].flatMap((key) =>
    nodes.flatMap((node, i) => (node[key] == null ? [] : [[textOf(node[key]), i]]))));
  const links = [...readLinks(data.connections ?? data.edges), ...nodes.flatMap((node) => linksFrom(node.id ?? node.name, node.next))];
  /** @type {Map<string, Edge>} */
  const found = new Map();
  const broken = [];
  for (const link of links) {
    const [from, to] = [indexes.get(textOf(link.from)), indexes.get(textOf(link.to))];
    const label = [found.get(`${from} ${to}`)?.label, textOf(link.label)].filter(Boolean).join(", ");
    if (from === undefined || to === undefined) broken.push(`${textOf(link.from)} → ${textOf(link.to)}`);
    else found.set(`${from} ${to}`, { from, to, label });
  }
  const edges = [...found.values()];
  const drawable = edges.length > 0 && edges.length <= maxEdges && nodes.length <= maxNodes;
  return { nodes, edges, broken, layout: drawable ? layOut(nodes.length, edges) : undefined };
}

/** @param {Data} node @param {number} index @param {number} current @param {Data} [style] */
function stepButton(node, index, current, style) {
  const onclick = () => (chosenKey = stepKey(node, index));
  return h("button.step", { class: toneOf(node.status), style, title: stepName(node), "aria-current": index === current, onclick },
    h("b", null, stepName(node)),
    h("small.aw-muted", null, [textOf(node.type), textOf(node.status)].filter(Boolean).join(" · ")));
}

/** @param {Flow} flow @param {number} current */
function diagram({ nodes, edges, layout }, current) {
  if (!layout) return h("div.canvas", null, longList("steps", [...nodes.keys()], (i) => h("li", null, stepButton(nodes[i], i, current))));
  const { width, height, routes } = layout;
  /** @param {number} x @param {number} y */
  const place = (x, y) => ({ left: `${x + width / 2}px`, top: `${y}px` });
  const size = { width: `${nodeWidth}px`, height: `${nodeHeight}px` };
  return h("div.canvas", null,
    h("div.graph", { style: { width: `${width}px`, height: `${height}px` } },
      h("svg", { width, height, viewBox: `${-width / 2} 0 ${width} ${height}`, "aria-hidden": true },
        h("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 5, markerHeight: 5, orient: "auto" },
          h("path", { d: "M0,0L8,4L0,8z" })),
        routes.map(({ path, back }) => h("path.edge", { d: path, class: back && "back" }))),
      nodes.map((node, i) => stepButton(node, i, current, { ...size, ...place(layout.nodes[i].x, layout.nodes[i].y) })),
      routes.map(({ x, y }, i) => edges[i].label !== "" && h("span.condition", { style: place(x, y) }, edges[i].label))));
}

/** The details spell the arrows out, for those who cannot see them. @param {Flow} flow @param {number} current */
function stepDetails({ nodes, edges }, current) {
  /** @param {"from" | "to"} here @param {"from" | "to"} there */
  const neighbours = (here, there) =>
    edges.filter((edge) => edge[here] === current)
      .map((edge) => stepName(nodes[edge[there]]) + (edge.label && ` (${edge.label})`))
      .join("\n");
  const arrows = Object.entries({ Follows: neighbours("to", "from"), "Leads to": neighbours("from", "to") }).filter(([, names]) => names);
  return h("section.aw-card.inspector", { "aria-live": "polite" },
    h("h2", null, stepName(nodes[current])),
    fieldList({ ...nodes[current], ...Object.fromEntries(arrows) }, ["name", "position", "next"]));
}

mount({
  name: "Workflow",
  heading: (data) => [textOf(data.name ?? data.title), textOf(data.description)],
  prepare,
  /** @param {Flow} flow */
  render(flow) {
    if (flow.nodes.length === 0) return empty("No steps yet.");
    const current = Math.max(0, flow.nodes.findIndex((node, i) => stepKey(node, i) === chosenKey));
    return [
      flow.broken.length > 0 && !isPartial() &&
        h("p.aw-notice.aw-warning", null, `Connections that name no step: ${flow.broken.slice(0, 10).join(", ")}`),
      h("div.flow", null, diagram(flow, current), stepDetails(flow, current)),
    ];
  },
  onDraw() {
    // A graph wider than the page starts at its middle, where the first steps are.
    const canvas = document.querySelector(".canvas");
    if (!canvas || canvas.scrollWidth === drawnWidth) return;
    drawnWidth = canvas.scrollWidth;
    canvas.scrollLeft ||= (drawnWidth - canvas.clientWidth) / 2;
  },
});
