// Small helpers for building the pages.

const SVG = "http://www.w3.org/2000/svg";

export const darkTheme = matchMedia("(prefers-color-scheme: dark)");

export const byId = (id) => document.getElementById(id);

/** Returns a new element. Children that are strings become text, so no venue's name is ever read as markup. */
export function element(tag, { dataset, ...properties } = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.dataset, dataset);
  node.append(...children.filter(Boolean));
  return node;
}

/** Returns one of the drawings in icons.svg. */
export function icon(name) {
  const drawing = document.createElementNS(SVG, "svg");
  drawing.ariaHidden = "true";
  drawing.classList.add("icon");
  drawing.appendChild(document.createElementNS(SVG, "use")).setAttribute("href", `static/icons.svg#${name}`);
  return drawing;
}

/** Returns a link to another site, which opens in a new tab and is not told of this one. */
export const outsideLink = (properties, ...children) =>
  element("a", { target: "_blank", rel: "noreferrer", ...properties }, ...children);
