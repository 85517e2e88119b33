// The listed places as numbered pins. A place in two lists has one pin, with both of its ranks.

import { element } from "../shared/dom.js";
import { nameOf } from "../shared/format.js";
import { spread } from "./spread.js";

const RANK_WIDTH = 24;
const TIME_WIDTH = 48;
const GAP = 4;

/** Returns a tooltip's content. Leaflet reads a string as markup, so it is an element. */
export const label = (place, note) => element("div", {}, element("b", {}, nameOf(place)), element("small", {}, note));

/** Draws the pins, and keeps their heads clear of each other, the controls and the edges. */
export class Pins {
  #map;
  #layer;
  #prepare;
  #pins = [];

  /** `prepare` is called with each pin's button and venue, to give it its behaviour. */
  constructor(map, prepare) {
    this.#map = map;
    this.#layer = L.layerGroup().addTo(map);
    this.#prepare = prepare;
    map.on("moveend resize", () => this.arrange());
  }

  /** Replaces the pins with those of these lists. The pin of an itinerary's stop has its time on this `clock`. */
  show(lists, clock) {
    const entries = lists.flatMap((list) => list.places.map((place, index) => ({ place, list, rank: index + 1 })));
    const byVenue = [...Map.groupBy(entries, ({ place }) => place.venue).values()];
    const bestRank = (group) => Math.min(...group.map(({ rank }) => rank));
    this.#layer.clearLayers();
    this.#pins = byVenue.sort((one, other) => bestRank(one) - bestRank(other)).map((group) => this.#add(group, clock));
    this.arrange();
  }

  /** Chooses each pin's stem for the present view. */
  arrange() {
    const map = this.#map;
    const container = map.getContainer();
    const corner = container.getBoundingClientRect();
    const obstacles = [...container.querySelectorAll(".leaflet-control, .here")].map((node) => {
      const { left, top, right, bottom } = node.getBoundingClientRect();
      return L.bounds([left - corner.left, top - corner.top], [right - corner.left, bottom - corner.top]);
    });
    const heads = this.#pins.map(({ marker, width }) => ({
      point: map.latLngToContainerPoint(marker.getLatLng()),
      width,
    }));
    spread(heads, L.bounds([0, 0], map.getSize()), obstacles).forEach(({ length, angle, offset }, index) => {
      const { marker, stem } = this.#pins[index];
      const values = { x: `${offset.x}px`, y: `${offset.y}px`, stem: `${length}px`, lean: `${angle}rad` };
      for (const [name, value] of Object.entries(values)) {
        for (const part of [marker, stem]) part.getElement().style.setProperty(`--${name}`, value);
      }
      marker.getTooltip().options.offset = offset.subtract([0, 14]);
    });
  }

  #add(group, clock) {
    const [{ place, list }] = group;
    const ranks = group.map((entry) => element("span", { className: `rank ${entry.list.side}` }, `${entry.rank}`));
    const ariaLabel = `${nameOf(place)}: ${group.map((entry) => `number ${entry.rank} in ${entry.list.title}`).join(", ")}`;
    const time = place.arrive && element("span", { className: "time" }, clock.hourOf(place.arrive));
    const head = element("button", { ariaLabel }, ...ranks, time);
    this.#prepare(head, place.venue);
    const icon = L.divIcon({ className: `pin ${list.side}`, html: head, iconSize: [0, 0] });
    const marker = L.marker(place, { icon, keyboard: false }).bindTooltip(label(place, place.reason), {
      direction: "top",
    });
    // Stems are in a lower pane, so that none crosses another pin's head.
    const stemIcon = L.divIcon({ className: `stem ${list.side}`, iconSize: [0, 0] });
    const stem = L.marker(place, { icon: stemIcon, keyboard: false, interactive: false, pane: "shadowPane" });
    this.#layer.addLayer(marker).addLayer(stem);
    return { marker, stem, width: group.length * RANK_WIDTH + (time ? TIME_WIDTH : 0) + GAP };
  }
}
