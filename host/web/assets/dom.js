/**
 * Makes an element. The name may end in classes: "p.note". Props are attributes
 * and on* handlers. Strings among the children stay text; whatever is falsy is
 * left out.
 * @param {string} name @param {Record<string, any> | null} [props] @param {...any} children
 * @returns {any}
 */
export function h(name, props, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [prop, value] of Object.entries(props ?? {})) {
    if (prop.startsWith("on")) element.addEventListener(prop.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(prop, value === true ? "" : value);
  }
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

/** @param {unknown} text */
export const isWebLink = (text) => typeof text === "string" && /^https?:\/\//i.test(text) && URL.canParse(text);

/** @param {any} error */
export const reason = (error) => String(error?.message ?? error);

/** @param {string} id @returns {any} */
export const byID = (id) => document.getElementById(id);
