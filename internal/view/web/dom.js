// Describes elements and updates the page in place, so that focus, scroll
// and typed text outlive a redraw. Nothing here parses markup.

/** @typedef {Record<string, any>} Props */
/** @typedef {(handler: () => unknown) => void} Runner */

// A class, so that no JSON value can pass for an element.
export class Tag {
  /** @param {string} name @param {Props} props @param {unknown[]} children */
  constructor(name, props, children) {
    this.name = name;
    this.props = props;
    this.children = children;
  }
}

/**
 * Describes an element. The name may end in classes: "p.aw-muted". Props are
 * attributes, on* handlers, a style object, and a key that identifies the
 * element among its siblings. Children are elements, lists or text; null,
 * undefined and false are left out.
 * @param {string} name @param {Props | null} [props] @param {...unknown} children
 */
export const h = (name, props, ...children) => new Tag(name, props ?? {}, children);

/** @type {WeakMap<Node, {id: string, props: Props}>} */
const drawn = new WeakMap();

/**
 * Makes the children of parent match content.
 * @param {Element} parent @param {unknown} content
 * @param {Runner} [run] Runs each event handler.
 */
export function patch(parent, content, run = (handler) => handler()) {
  /** @type {Map<string, unknown>} */
  const wanted = new Map();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const child of /** @type {any[]} */ ([content]).flat(9)) {
    if (child == null || child === false) continue;
    const kind = child instanceof Tag ? `${child.name} ${child.props.key}` : "";
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    wanted.set(`${counts.get(kind)} ${kind}`, child);
  }
  // Removing first means that nodes which stay are not moved, which would blur them.
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const id = drawn.get(node)?.id ?? "";
    if (wanted.has(id)) kept.set(id, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [id, child] of wanted) {
    const node = kept.get(id) ?? createNode(parent, child);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
    if (child instanceof Tag) {
      patch(node, child.children, run);
      setProps(node, child, run);
    } else if (node.data !== String(child)) {
      node.data = child;
    }
    drawn.set(node, { id, props: child instanceof Tag ? child.props : {} });
  }
}

/** @param {Element} parent @param {unknown} child */
function createNode(parent, child) {
  if (!(child instanceof Tag)) return new Text();
  const [name] = child.name.split(".");
  return document.createElementNS(name === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, name);
}

/** @param {any} node @param {Tag} tag @param {Runner} run */
function setProps(node, { name, props }, run) {
  const old = drawn.get(node)?.props ?? {};
  for (const prop in { ...old, ...props }) {
    const value = props[prop];
    if (prop.startsWith("on")) {
      node[prop] = value ? (/** @type {Event} */ event) => run(() => value(event)) : null;
    } else if (/^(value|checked|indeterminate)$/.test(prop)) {
      // A half-typed number reads as "": writing that back would erase it.
      if (node[prop] !== value) node[prop] = value ?? "";
    } else if (prop === "style") {
      for (const key in { ...old.style, ...value }) node.style.setProperty(key, value?.[key] ?? "");
    } else if (prop !== "key" && prop !== "class" && value !== old[prop]) {
      const unsafe = prop === "href" && !/^(https?:\/\/|#)/i.test(value);
      if (unsafe || value == null || (value === false && !prop.startsWith("aria-"))) node.removeAttribute(prop);
      else node.setAttribute(prop, value);
    }
  }
  const classes = [...name.split(".").slice(1), props.class || ""].join(" ").trim();
  if (classes !== (node.getAttribute("class") ?? "")) node.setAttribute("class", classes);
}
