// One place as a card of a list.

import { element, icon, outsideLink } from "../shared/dom.js";
import { asWords, categoryOf, coordinatesOf, distance, nameOf } from "../shared/format.js";

/** Highlights a venue in every list and on the map; null highlights none. */
export function highlight(venue) {
  for (const node of document.querySelectorAll("[data-venue]"))
    node.classList.toggle("lit", node.dataset.venue === venue);
}

/** Makes a node highlight its venue while it has the pointer or the focus. */
export function highlighting(node, venue) {
  node.dataset.venue = venue;
  for (const event of ["pointerenter", "focusin"]) node.addEventListener(event, () => highlight(venue));
  for (const event of ["pointerleave", "focusout"]) node.addEventListener(event, () => highlight(null));
  return node;
}

/** Returns the card of the place at a `rank`. `alsoIn` is its place in the other list, if it is in both. */
export function card(place, { rank, alsoIn, screen, guide }) {
  const className = place.source === "fallback" ? "place fallback" : "place";
  const hasReason = place.reason && place.reason_code !== "open_until"; // The facts say that already.
  const node = element(
    "li",
    { className, tabIndex: -1 },
    place.arrive && element("p", { className: "leg" }, `${distance(place.walk_m)} on foot`),
    element("span", { className: "rank" }, `${rank}`),
    element(
      "div",
      { className: "title" },
      element("h3", { dir: "auto" }, nameOf(place)),
      stay(place, screen),
      alsoIn && bothBadge(alsoIn),
    ),
    element("p", { className: "facts" }, ...facts(place, screen)),
    hasReason && element("p", { className: "reason" }, asSentence(place.reason)),
    element("div", { className: "foot" }, mapLink(place), ...buttons(place, screen.person, guide)),
  );
  return highlighting(node, place.venue);
}

const asSentence = (text) => text[0].toUpperCase() + text.slice(1);

const bothBadge = ({ title, rank }) =>
  element("span", { className: "both", title: `Number ${rank} in ${title}` }, "In both");

const stay = ({ arrive, leave }, { clock }) =>
  arrive && element("span", { className: "stay" }, `${clock.hourOf(arrive)}–${clock.hourOf(leave)}`);

function facts(place, { clock, time }) {
  const { cuisine, price } = place.attributes ?? {};
  const category = categoryOf(place);
  const cuisines = [cuisine ?? []].flat().map((each) => asWords(`${each}`));
  const texts = [
    place.name && category,
    ...cuisines.filter((each) => !category.toLowerCase().includes(each.toLowerCase())).slice(0, 2),
    [1, 2, 3, 4].includes(price) && "$".repeat(price),
    !place.arrive && Number.isFinite(place.distance_m) && distance(place.distance_m),
    place.source === "fallback" && "fallback",
  ];
  const nodes = texts.filter(Boolean).map((text) => element("span", {}, text));
  const until = place.open_until && `Open until ${clock.hourOf(place.open_until, time)}`;
  return [...nodes, until && element("span", { className: "open" }, until)];
}

function mapLink(place) {
  const { lat, lon } = place;
  const href = `https://www.openstreetmap.org/?mlat=${lat}&mlon=${lon}#map=18/${lat}/${lon}`;
  const ariaLabel = `${coordinatesOf(place)}: open ${nameOf(place)} in OpenStreetMap`;
  return outsideLink({ href, ariaLabel, title: "Open in OpenStreetMap" }, coordinatesOf(place), icon("outside"));
}

function buttons(place, person, { actions, change }) {
  const name = nameOf(place);
  const isSaved = person.saved.includes(place.venue);
  const isDismissed = person.dismissed.includes(place.venue);
  const withIcon = (drawing, label, onclick, more) =>
    element(
      "button",
      { className: "quiet", ariaLabel: `${label} ${name}`, title: `${label} ${name}`, onclick, ...more },
      icon(drawing),
    );
  return [
    withIcon("similar", "Places like", () => change({ like: place.venue })),
    withIcon("save", "Save", () => actions.press("save", place, isSaved), { ariaPressed: `${isSaved}` }),
    withIcon(isDismissed ? "restore" : "close", isDismissed ? "Restore" : "Dismiss", () =>
      actions.press("dismiss", place, isDismissed),
    ),
    element("button", { ariaLabel: `Check in at ${name}`, onclick: () => actions.press("checkIn", place) }, "Check in"),
  ];
}
