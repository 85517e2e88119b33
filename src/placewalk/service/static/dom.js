/** Children that are strings become text, so no venue's name is ever read as markup. */
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const byId = (id) => document.getElementById(id);

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const distance = (metres) =>
  metres < 999.5 ? `${Math.round(metres)}\u00a0m` : `${(metres / 1000).toFixed(1)}\u00a0km`;

export const nameOf = (place) => place.name ?? `Venue ${place.venue}`;
