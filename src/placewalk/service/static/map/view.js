// The map: its layers, and which part of the world is in view.

import { element } from "../shared/dom.js";
import { clamp } from "../shared/format.js";
import { Dots } from "./dots.js";
import { legendOf, overlaysOf } from "./overlays.js";
import { Pins } from "./pins.js";
import { Position } from "./position.js";
import { addStreets } from "./streets.js";

const ZOOMS = { minZoom: 2, maxZoom: 19, zoomSnap: 0.5 };
const CLOSEST_FRAME = 18;
// Places are framed inside these margins, in pixels, which leave room for the pins' heads and the controls.
const TOP_LEFT = L.point(30, 72);
const BOTTOM_RIGHT = L.point(56, 44);

/** Draws screens on a Leaflet map. */
export class MapView {
  #map;
  #dots;
  #position;
  #overlays;
  #pins;
  #legend = element("ul", { className: "legend" });

  /** `onMove` hears of a new position or radius, `onView` of a new view, and `preparePin` is as for `Pins`. */
  constructor(container, streets, { onMove, onView, preparePin }) {
    const map = (this.#map = L.map(container, { ...ZOOMS, zoomControl: false, trackResize: false }));
    map.attributionControl.setPrefix(false);
    L.control.zoom({ position: "topright" }).addTo(map);
    L.control.scale({ position: "bottomright", imperial: false }).addTo(map);
    Object.assign(L.control({ position: "bottomleft" }), { onAdd: () => this.#legend }).addTo(map);
    addStreets(map, streets);
    this.#dots = new Dots(map);
    this.#position = new Position(map, onMove);
    this.#overlays = L.layerGroup().addTo(map);
    this.#pins = new Pins(map, preparePin);
    map.on("moveend", () => onView(this.#view()));
    new ResizeObserver(() => map.invalidateSize()).observe(container);
  }

  /** Goes to the state's view or, if it has none, to its circle. Returns whether it had one. */
  restore({ view, lat, lon, radius }) {
    const numbers = view.split("/").map(parseFloat);
    const hasView = numbers.length === 3 && numbers.every(Number.isFinite);
    const [zoom, ...centre] = numbers;
    this.#map.invalidateSize({ pan: false });
    if (hasView) this.#map.setView(centre, clamp(zoom, ZOOMS.minZoom, ZOOMS.maxZoom), { animate: false });
    else this.#map.fitBounds(L.latLng(lat, lon).toBounds(2 * radius), { animate: false });
    return hasView;
  }

  /** Moves the person and the circle. */
  showPosition({ lat, lon, radius }) {
    this.#position.show(L.latLng(lat, lon), radius);
  }

  /** Removes all that belongs to a screen. */
  clear() {
    this.#overlays.clearLayers();
    this.#legend.replaceChildren();
    this.#pins.show([]);
  }

  /** Draws a screen. `framing` is "fit" to frame its places, "reveal" to do so only if one is out of sight, or "keep". */
  show(screen, framing) {
    this.clear();
    this.#map.invalidateSize();
    const places = screen.lists.flatMap((list) => list.places);
    const points = [screen.here, screen.subject ?? screen.here, ...places].map((point) => L.latLng(point));
    const isHidden = !points.every((point) => this.#isInSight(point));
    if ((framing === "fit" && places.length) || (framing !== "keep" && isHidden)) this.#frame(points);
    for (const layer of overlaysOf(screen)) this.#overlays.addLayer(layer);
    this.#legend.append(...legendOf(screen));
    this.#pins.show(screen.lists, screen.clock);
    this.#dots.recover();
  }

  #frame(points) {
    const maxZoom = points.length > 2 ? CLOSEST_FRAME : this.#map.getZoom();
    this.#map.fitBounds(points, {
      paddingTopLeft: TOP_LEFT,
      paddingBottomRight: BOTTOM_RIGHT,
      maxZoom,
      animate: false,
    });
  }

  #isInSight(point) {
    return L.bounds([0, 0], this.#map.getSize()).contains(this.#map.latLngToContainerPoint(point));
  }

  #view() {
    const { lat, lng } = this.#map.getCenter().wrap();
    return `${this.#map.getZoom()}/${lat.toFixed(5)}/${lng.toFixed(5)}`;
  }
}
