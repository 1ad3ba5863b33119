// Lays a directed graph out in rows, from the top down. Cycles are allowed.

/** @typedef {{from: number, to: number, label: string}} Edge */
/** @typedef {{x: number, y: number, width: number, above: Slot[], side?: number}} Slot */

export const nodeWidth = 148;
export const nodeHeight = 52;
const rowPitch = 96;
const slotGap = 16;

/**
 * Gives each node a row below all that lead to it, ignoring the edges that
 * close a cycle.
 * @param {number} count @param {Edge[]} edges
 */
function assignRows(count, edges) {
  const nodes = [...Array(count).keys()];
  const next = nodes.map((node) => edges.filter(({ from }) => from === node).map(({ to }) => to));
  const seen = new Set();
  /** @type {number[]} */
  const order = [];
  /** @param {number} node */
  function visit(node) {
    if (seen.has(node)) return;
    seen.add(node);
    next[node].forEach(visit);
    order.unshift(node);
  }
  const targets = new Set(edges.map(({ to }) => to));
  [...nodes.filter((node) => !targets.has(node)), ...nodes].forEach(visit);
  const rows = nodes.map(() => 0);
  const done = new Set();
  for (const node of order) {
    done.add(node);
    for (const to of next[node]) if (!done.has(to)) rows[to] = Math.max(rows[to], rows[node] + 1);
  }
  return rows;
}

/** Orders each row by what lies above it, and centres its nodes on zero. @param {Slot[][]} rows */
function spread(rows) {
  /** @param {Slot} slot */
  const pull = ({ above, side }) => (side ? side * 1e9 : above.reduce((sum, { x }) => sum + x, 0) / (above.length || 1));
  for (const row of rows) {
    let left = 0;
    for (const slot of row.sort((a, b) => pull(a) - pull(b))) {
      slot.x = left + slot.width / 2;
      left += slot.width + slotGap;
    }
    const nodes = row.filter(({ width }) => width === nodeWidth);
    const middle = nodes.reduce((sum, { x }) => sum + x, 0) / nodes.length;
    for (const slot of row) slot.x -= middle;
  }
}

/** Returns the side, -1 or 1, on which an edge leads back from the last of its slots. @param {Slot[]} slots */
const sideOf = (slots) => (slots[slots.length - 1].x > 0 ? 1 : -1);

/** Draws an edge through its slots, which are listed from the top down. @param {Slot[]} slots @param {boolean} upward */
function route(slots, upward) {
  // An edge that leads back leaves off-centre, clear of the one that leads on.
  const points = slots.flatMap(({ x, y, width }) => {
    const at = x + (upward && width === nodeWidth ? (sideOf(slots) * nodeWidth) / 3 : 0);
    return [[at, y], [at, y + nodeHeight]];
  }).slice(1, -1);
  if (upward) points.reverse();
  const curves = points.slice(1).map(([x, y], i) => {
    const middle = (y + points[i][1]) / 2;
    return `C${points[i][0]},${middle} ${x},${middle} ${x},${y}`;
  });
  return { path: `M${points[0]}${curves.join("")}`, x: (points[0][0] + points[1][0]) / 2, y: (points[0][1] + points[1][1]) / 2 };
}

/** Draws an edge from a node to itself. @param {Slot} slot */
const loop = ({ x, y }) => ({ path: `M${x + 40},${y + nodeHeight}c0,26 24,26 24,0`, x: x + 52, y: y + nodeHeight + 26 });

/**
 * Returns the place of each node and the path of each edge; x is measured from
 * the middle. An edge that skips rows gets a slot in each, so it crosses no node.
 * @param {number} count @param {Edge[]} edges
 */
export function layOut(count, edges) {
  const rowOf = assignRows(count, edges);
  /** @type {Slot[][]} */
  const rows = [];
  /** @param {number} row @param {number} width */
  function addSlot(row, width) {
    /** @type {Slot} */
    const slot = { x: 0, y: row * rowPitch, width, above: [] };
    (rows[row] ??= []).push(slot);
    return slot;
  }
  const nodes = rowOf.map((row) => addSlot(row, nodeWidth));
  const chains = edges.map(({ from, to }) => {
    if (from === to) return [nodes[from]];
    const [top, bottom] = rowOf[from] < rowOf[to] ? [from, to] : [to, from];
    const chain = [nodes[top]];
    for (let row = rowOf[top] + 1; row <= rowOf[bottom]; row++) {
      const slot = row < rowOf[bottom] ? addSlot(row, slotGap) : nodes[bottom];
      if (top === from) slot.above.push(chain[chain.length - 1]);
      chain.push(slot);
    }
    return chain;
  });
  // Edges that lead back go round the outside, on the side where they start.
  spread(rows);
  for (const chain of chains.filter((_, i) => rowOf[edges[i].to] < rowOf[edges[i].from])) {
    for (const slot of chain.slice(1, -1)) slot.side = sideOf(chain);
  }
  spread(rows);
  const width = 2 * rows.flat().reduce((most, slot) => Math.max(most, Math.abs(slot.x) + slot.width / 2 + 4), 0);
  const routes = edges.map(({ from, to }, i) => {
    const back = rowOf[to] <= rowOf[from];
    return { back, ...(from === to ? loop(nodes[from]) : route(chains[i], back)) };
  });
  return { nodes, routes, width, height: Math.max(...nodes.map(({ y }) => y + nodeHeight), ...routes.map(({ y }) => y + 10)) };
}
