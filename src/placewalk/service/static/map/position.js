// Where the person stands, and the circle in which places are sought.

const DOUBLE_CLICK_MS = 350; // A click moves the person only once it has proved not to be half of a zoom.
const SMALLEST_RADIUS_M = 50;

/** Draws the person and the circle, and reports to `change` when either is moved. */
export class Position {
  #circle;
  #here;
  #handle;

  constructor(map, change) {
    const grip = (className, title) => {
      const icon = L.divIcon({ className, iconSize: [18, 18] });
      return L.marker([0, 0], { icon, title, draggable: true, keyboard: false, zIndexOffset: -1000 }).addTo(map);
    };
    this.#circle = L.circle([0, 0], { radius: 1, className: "reach", interactive: false }).addTo(map);
    this.#here = grip("here", "The person is here. Drag, or click elsewhere, to move.");
    this.#handle = grip("handle", "Drag to change the radius");

    const moveTo = (point) => {
      const { lat, lng } = point.wrap();
      change({ lat: Number(lat.toFixed(5)), lon: Number(lng.toFixed(5)) });
    };
    let click;
    map.on("click dblclick", ({ type, latlng, originalEvent }) => {
      clearTimeout(click);
      if (type === "click" && originalEvent.detail < 2) click = setTimeout(() => moveTo(latlng), DOUBLE_CLICK_MS);
    });
    map.on("keydown", ({ originalEvent: { key, target } }) => {
      if (key === "Enter" && target === map.getContainer()) moveTo(map.getCenter());
    });
    this.#here.on("drag", () => this.show(this.#here.getLatLng(), this.#circle.getRadius()));
    this.#here.on("dragend", () => moveTo(this.#here.getLatLng()));
    this.#handle.on("drag", () => this.#circle.setRadius(this.#draggedRadius()));
    this.#handle.on("dragend", () => change({ radius: this.#draggedRadius() }));
  }

  /** Puts the person at the centre of a circle of this radius, in metres. */
  show(centre, radius) {
    this.#circle.setLatLng(centre).setRadius(radius);
    this.#here.setLatLng(centre);
    this.#handle.setLatLng([centre.lat, centre.toBounds(2 * radius).getEast()]);
  }

  #draggedRadius() {
    const metres = this.#here.getLatLng().distanceTo(this.#handle.getLatLng());
    return Math.max(10 * Math.round(metres / 10), SMALLEST_RADIUS_M);
  }
}
