// Elements are made only here, and strings become text nodes. So no text is ever read as HTML.

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const entry of Object.entries(value)) node.style.setProperty(...entry);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

/** Replaces the children. Lists are flattened, and `false`, `null` and "" are left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** `tag` may carry classes, as in "p.soft.small". */
export function html(tag, attributes, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = furnish(document.createElement(name), attributes, children);
  if (classes.length) node.classList.add(...classes);
  return node;
}

export function svg(name, attributes, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** A narrow space divides the thousands, since a comma means a decimal point to many readers. */
export function figure(number, places = 0) {
  const digits = { minimumFractionDigits: places, maximumFractionDigits: places };
  return number
    .toLocaleString("en", digits)
    .replaceAll(",", "\u202f")
    .replace(/^-(?=[0.]+$)/, "");
}

export const money = (value) => figure(value, Math.abs(value) < 1000 ? 2 : 0);
export const spaced = (code) => code.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const clamp = (number, least, most) => Math.max(least, Math.min(number, most));

export function sizeText({ length_mm, width_mm, thickness_mm }) {
  const known = length_mm > 0 ? [length_mm, width_mm, width_mm > 0 && thickness_mm].filter((mm) => mm > 0) : [];
  return known.length ? `${known.map((mm) => figure(mm)).join(" × ")} mm` : "";
}
