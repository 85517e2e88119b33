// What a screen draws under its pins: past visits, the subgraph, and an itinerary's route.

import { element } from "../shared/dom.js";
import { counted, nameOf } from "../shared/format.js";
import { label } from "./pins.js";

const GROUPS = { friends: "friend", experts: "local expert", trusted: "trusted user" };
const LEGEND = { own: "Own visits", friends: "Friends", experts: "Local experts", trusted: "Trusted users" };

/** Returns the layers of a screen, from the bottom up. */
export function overlaysOf({ here, visits, subgraph, route, subject }) {
  return [
    ...subgraph.flatMap(subgraphRings),
    ...visits.map(visitDot),
    ...(route ? [L.polyline([here, ...route], { className: "route", interactive: false })] : []),
    ...(subject ? [subjectMark(subject)] : []),
  ];
}

/** Returns the entries of the legend that a screen needs. */
export function legendOf({ visits, subgraph }) {
  const isDrawn = (role) => subgraph.some((venue) => venue[role]) || (role === "own" && visits.length > 0);
  return Object.keys(LEGEND)
    .filter(isDrawn)
    .map((role) => element("li", { className: role }, LEGEND[role]));
}

function visitDot(visit) {
  const radius = 3 + 0.6 * Math.min(Math.log2(visit.checkins), 5);
  return L.circleMarker(visit, { radius, className: "visit own" }).bindTooltip(() =>
    label(visit, counted(visit.checkins, "check-in")),
  );
}

/** Returns a ring for each group that links the venue to the person. */
function subgraphRings(venue) {
  const roles = Object.keys(LEGEND).filter((role) => venue[role]);
  const note = roles.map((role) => (role === "own" ? "visited" : counted(venue[role], GROUPS[role]))).join(", ");
  return roles.map((role, ring) =>
    L.circleMarker(venue, { radius: 5 + 2.2 * ring, className: `ring ${role}` }).bindTooltip(() => label(venue, note)),
  );
}

/** Returns the mark of the venue that the listed places are like. */
function subjectMark(venue) {
  const options = { permanent: true, direction: "bottom", className: "caption", pane: "shadowPane" };
  return L.circleMarker(venue, { radius: 7, className: "subject" }).bindTooltip(
    element("span", {}, nameOf(venue)),
    options,
  );
}
