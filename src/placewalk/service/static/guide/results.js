// The lists, and what stands in their place while they are awaited or have failed.

import { byId, element } from "../shared/dom.js";
import { card } from "./cards.js";

const region = byId("results");
const lists = byId("lists");
const buttons = () => [...lists.querySelectorAll("button")];
let focused = -1; // A keyboard keeps its place when the lists are drawn again.

/** Dims the lists, which no longer answer what is asked. */
export function markStale() {
  region.ariaBusy = "true";
  focused = buttons().indexOf(document.activeElement);
}

/** Replaces the lists with a sign that an answer is awaited. */
export function showWaiting() {
  const placeholders = [0, 1, 2].map(() => element("div", { className: "placeholder" }));
  replaceLists(
    element(
      "div",
      { className: "waiting" },
      element("p", { role: "status" }, "Waiting for the service…"),
      ...placeholders,
    ),
  );
}

/** Replaces the lists with what went wrong, and the `offers` ({ label, onclick }) that may cure it. */
export function showFailure(error, offers) {
  region.ariaBusy = "false";
  const cure = error.isTransient && element("p", {}, "This page keeps trying by itself.");
  const node = notice(error.message, offers, cure);
  // A screen reader should not hear the same failure again at each try.
  if (lists.textContent === node.textContent) return;
  replaceLists(Object.assign(node, { role: "alert" }));
  node.scrollIntoView({ block: "nearest" });
}

/** Shows a screen's lists. */
export function showLists(screen, guide) {
  const columns = screen.lists.map((list) => column(list, screen, guide));
  replaceLists(...columns);
  region.ariaBusy = "false";
  byId("when").textContent = `${screen.clock.dateOf(screen.time)} · ${screen.clock.name}`;
  byId("more").hidden = !screen.lists.some((list) => list.cursor);
  const isFocusLost = focused >= 0 && document.activeElement === document.body;
  if (isFocusLost) (buttons()[focused] ?? buttons().at(-1))?.focus({ preventScroll: true });
  focused = -1;
}

/** Scrolls to a venue's card, and gives it the focus. */
export function reveal(venue) {
  const node = [...lists.querySelectorAll(".place")].find((each) => each.dataset.venue === venue);
  node?.focus({ preventScroll: true });
  node?.scrollIntoView({ block: "center", behavior: "smooth" });
}

function replaceLists(...nodes) {
  lists.replaceChildren(...nodes);
  byId("when").textContent = "";
  byId("more").hidden = true;
}

function notice(text, offers, more) {
  const choices = offers.map(({ label, onclick }) => element("button", { onclick }, label));
  return element(
    "div",
    { className: "notice" },
    element("strong", {}, text),
    more,
    element("div", { className: "row" }, ...choices),
  );
}

function column(list, screen, guide) {
  const other = screen.lists.find((each) => each !== list);
  const placeInOther = ({ venue }) => {
    const rank = 1 + (other?.places.findIndex((each) => each.venue === venue) ?? -1);
    return rank > 0 && { title: other.title, rank };
  };
  const cards = list.places.map((place, index) =>
    card(place, { rank: index + 1, alsoIn: placeInOther(place), screen, guide }),
  );
  const shared = list.places.filter(placeInOther).length;
  const note = screen.isComparison ? `${shared} in both` : list.note;
  const offers = (list.offers ?? []).map(({ label, changes, find }) => ({
    label,
    onclick: () => (find ? guide.changeOnceFound(find) : guide.change(changes)),
  }));
  return element(
    "div",
    { className: `list ${list.side}` },
    element("div", { className: "heading" }, element("h2", { dir: "auto" }, list.title), element("small", {}, note)),
    cards.length ? element("ol", {}, ...cards) : notice(list.empty, offers),
  );
}
