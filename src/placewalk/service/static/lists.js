import { byId, counted, distance, element, nameOf } from "./dom.js";

/** Lights a venue in every list and on the map; null lights none. */
export function light(venue) {
  for (const node of document.querySelectorAll("[data-venue]")) node.classList.toggle("lit", node.dataset.venue === venue);
}

export function showLists(lists, checkIn) {
  const buttons = () => [...byId("lists").querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  byId("lists").replaceChildren(...lists.map((list) => column(list, lists, checkIn)));
  buttons()[focused]?.focus({ preventScroll: true }); // a keyboard keeps its place after a check-in
}

function column(list, lists, checkIn) {
  const { method, places, side } = list;
  const other = lists.find((each) => each !== list)?.places.map((place) => place.venue);
  const note = other ? `${places.filter((place) => other.includes(place.venue)).length} in both` : counted(places.length, "place");
  return element(
    "div",
    { className: `list ${side}` },
    element("div", { className: "heading" }, element("h2", {}, method), element("small", {}, note)),
    places.length
      ? element("ol", {}, ...places.map((place, index) => row(place, index + 1, checkIn)))
      : element("p", { className: "empty" }, "Nothing here. Move or widen the circle, or loosen the filters."),
  );
}

function row(place, rank, checkIn) {
  const isFallback = place.source === "fallback";
  const facts = [place.category?.split(":").at(-1), distance(place.distance_m), isFallback && "fallback"];
  const button = { ariaLabel: `Check in at ${nameOf(place)}`, onclick: () => checkIn(place) };
  const node = element(
    "li",
    { className: isFallback ? "place fallback" : "place" },
    element("span", { className: "rank" }, `${rank}`),
    element("h3", { dir: "auto" }, nameOf(place)),
    element("p", { className: "facts" }, facts.filter(Boolean).join(" · ")),
    element("p", { className: "reason" }, place.reason),
    element("button", button, "Check in"),
  );
  node.dataset.venue = place.venue;
  for (const event of ["pointerenter", "focusin"]) node.addEventListener(event, () => light(place.venue));
  for (const event of ["pointerleave", "focusout"]) node.addEventListener(event, () => light(null));
  return node;
}
