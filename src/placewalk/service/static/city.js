import { get, latestOnly } from "./api.js";
import { colour, counted, element, nameOf } from "./dom.js";
import { Dots } from "./dots.js";
import { spread } from "./spread.js";

const GROUPS = { friends: "friend", experts: "local expert", trusted: "trusted user" };
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/** Leaflet reads a string as markup, so every label is an element. */
const label = (place, note) => element("div", {}, element("b", {}, nameOf(place)), element("small", {}, note));

/** The map and its layers. It reports what the person does through `change`. */
export class City {
  constructor(container, tiles, change) {
    this.map = L.map(container, { renderer: L.canvas(), zoomSnap: 0.25, minZoom: 2, maxZoom: 19 });
    this.map.attributionControl.setPrefix(false);
    L.control.scale({ position: "bottomright", imperial: false }).addTo(this.map);
    if (tiles) {
      L.tileLayer(tiles.url, { maxZoom: 19, attribution: element("span", {}, tiles.credit).outerHTML }).addTo(this.map);
    }
    [this.subgraph, this.visits, this.pins] = [0, 1, 2].map(() => L.layerGroup().addTo(this.map));
    this.map.on("zoomend", () => this.drawPins?.());
    this.#addDots();
    this.#addCircle(change);
  }

  /** Moves the circle, and the view too if asked to `frame` it. */
  showCircle({ lat, lon, radius }, frame) {
    this.#placeCircle(L.latLng(lat, lon), radius);
    const bounds = L.latLng(lat, lon).toBounds(2 * radius);
    this.map.invalidateSize(); // a second list narrows the map
    if (frame) this.map.fitBounds(bounds, { padding: [28, 28], animate: false });
  }

  /** Draws the pins again at each zoom, since their heads keep clear of each other on the screen. */
  showPlaces(lists, light) {
    const pins = lists.flatMap(({ places, side }) => places.map((place, index) => ({ place, side, rank: index + 1 })));
    pins.sort((one, other) => one.rank - other.rank);
    this.drawPins = () => {
      this.pins.clearLayers();
      const stems = spread(pins.map(({ place }) => this.map.project(place)), [this.map.project(this.here.getLatLng())]);
      pins.forEach((pin, index) => this.#addPin(pin, stems[index], light));
    };
    this.drawPins();
  }

  showVisits(visits) {
    this.visits.clearLayers();
    for (const visit of visits) {
      const radius = 2.75 + Math.min(Math.log2(visit.checkins), 5) * 0.6;
      L.circleMarker(visit, { radius, color: colour("night"), weight: 1, fillColor: colour("own"), fillOpacity: 0.95 })
        .bindTooltip(() => label(visit, counted(visit.checkins, "check-in")))
        .addTo(this.visits);
    }
  }

  /** A ring for each group that links a venue, and a thread to the person from their own and their friends'. */
  showSubgraph(venues) {
    this.subgraph.clearLayers();
    for (const venue of venues) {
      const groups = Object.keys(GROUPS).filter((group) => venue[group]);
      const roles = venue.own ? ["own", ...groups] : groups;
      if (venue.own || venue.friends) {
        const thread = { color: colour(roles[0]), weight: 1, opacity: 0.22, interactive: false };
        L.polyline([this.here.getLatLng(), venue], thread).addTo(this.subgraph);
      }
      const note = roles.map((role) => (role === "own" ? "visited" : counted(venue[role], GROUPS[role]))).join(", ");
      roles.forEach((role, ring) => {
        const radius = (venue.own ? 5 : 4) + 2.2 * ring;
        L.circleMarker(venue, { radius, color: colour(role), weight: 1.2, opacity: 0.8, fillOpacity: 0 })
          .bindTooltip(() => label(venue, note))
          .addTo(this.subgraph);
      });
    }
  }

  #addPin({ place, side, rank }, { length, angle, x, y }, light) {
    const html = element("span", { className: "rank" }, `${rank}`);
    const icon = L.divIcon({ className: `pin ${side}`, html, iconSize: [24, 24], iconAnchor: [12 - x, 12 - y] });
    // A long stem passes under the heads that it crosses.
    const pin = L.marker(place, { icon, zIndexOffset: 100_000 - 100 * length }).addTo(this.pins);
    pin.bindTooltip(label(place, place.reason), { direction: "top", offset: [x, y - 14] });
    pin.on({ tooltipopen: () => light(place.venue), tooltipclose: () => light(null) });
    const node = Object.assign(pin.getElement(), { ariaLabel: `${rank}: ${nameOf(place)}` });
    node.dataset.venue = place.venue;
    node.style.setProperty("--stem", `${length}px`);
    node.style.setProperty("--lean", `${angle + Math.PI}rad`);
  }

  #addDots() {
    const dots = new Dots().addTo(this.map);
    const load = latestOnly(get);
    this.map.on("moveend", async () => {
      const box = this.map.getBounds().pad(0.25);
      const [south, north] = [box.getSouth(), box.getNorth()].map((lat) => clamp(lat, -90, 90));
      const [west, east] = [box.getWest(), box.getEast()].map((lon) => clamp(lon, -180, 180));
      dots.show((await load("map/dots", { south, west, north, east })).dots);
    });
  }

  #addCircle(change) {
    const grip = (className, title) => {
      const icon = L.divIcon({ className, iconSize: [18, 18] });
      return L.marker([0, 0], { icon, title, draggable: true, keyboard: false, zIndexOffset: 500 }).addTo(this.map);
    };
    const edge = { color: "#fff", opacity: 0.55, weight: 1.2, fillOpacity: 0.03, interactive: false };
    this.circle = L.circle([0, 0], { radius: 1, ...edge }).addTo(this.map);
    this.here = grip("here", "The person is here");
    this.handle = grip("handle", "Drag to change the radius");

    const moveTo = (position) => {
      const { lat, lng } = position.wrap();
      change({ lat: Number(lat.toFixed(5)), lon: Number(lng.toFixed(5)) }, Math.abs(position.lng) > 180);
    };
    const reach = () => Math.max(Math.round(this.here.getLatLng().distanceTo(this.handle.getLatLng()) / 10) * 10, 50);
    this.map.on("click", (event) => moveTo(event.latlng));
    this.map.on("keydown", ({ originalEvent: { key, target } }) => {
      if (key === "Enter" && target === this.map.getContainer()) moveTo(this.map.getCenter());
    });
    this.here.on("drag", () => this.#placeCircle(this.here.getLatLng(), this.circle.getRadius()));
    this.here.on("dragend", () => moveTo(this.here.getLatLng()));
    this.handle.on("drag", () => this.circle.setRadius(reach()));
    this.handle.on("dragend", () => change({ radius: reach() }));
  }

  #placeCircle(centre, radius) {
    this.circle.setLatLng(centre).setRadius(radius);
    this.here.setLatLng(centre);
    this.handle.setLatLng([centre.lat, centre.toBounds(2 * radius).getEast()]);
  }
}
