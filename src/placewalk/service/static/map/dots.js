// The public venues as dots on one canvas, which show the shape of a city even with no streets.

import { get, latestOnly } from "../shared/api.js";
import { darkTheme } from "../shared/dom.js";
import { clamp } from "../shared/format.js";

const MARGIN = 0.25; // The canvas reaches this share of the view beyond each edge, for panning.

/** Loads and draws the dots of each view. */
export class Dots {
  #map;
  #canvas;
  #dots = [];
  #get = latestOnly(get);
  #isMissing = false;

  constructor(map) {
    this.#map = map;
    this.#canvas = L.DomUtil.create("canvas", "dots leaflet-zoom-hide", map.createPane("dots"));
    map.on("moveend", () => this.#load());
    darkTheme.addEventListener("change", () => this.#draw());
  }

  /** Loads the dots again if the last try failed. */
  recover() {
    if (this.#isMissing) this.#load();
  }

  async #load() {
    this.#draw();
    const box = this.#map.getBounds().pad(MARGIN);
    const [south, north] = [box.getSouth(), box.getNorth()].map((lat) => clamp(lat, -90, 90));
    const [west, east] = [box.getWest(), box.getEast()].map((lon) => clamp(lon, -180, 180));
    try {
      this.#dots = (await this.#get("map/dots", { south, west, north, east }))?.dots ?? this.#dots;
      this.#isMissing = false;
    } catch {
      this.#isMissing = true; // The dots are only a backdrop, and the lists report an outage.
    }
    this.#draw();
  }

  #draw() {
    const [map, canvas] = [this.#map, this.#canvas];
    const margin = map.getSize().multiplyBy(MARGIN).round();
    const size = map.getSize().add(margin.multiplyBy(2));
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint(margin.multiplyBy(-1)));
    Object.assign(canvas, { width: size.x * devicePixelRatio, height: size.y * devicePixelRatio });
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });

    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = getComputedStyle(canvas).color;
    const unit = clamp(2 ** ((map.getZoom() - 13) / 3), 0.6, 2.2);
    for (const [lat, lon, visitors] of this.#dots) {
      const { x, y } = map.latLngToContainerPoint([lat, lon]).add(margin);
      pen.beginPath();
      pen.arc(x, y, unit * (1 + 0.2 * Math.log1p(visitors)), 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
