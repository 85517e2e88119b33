import { colour } from "./dom.js";

/** The public venues as lights on one canvas, which show the shape of a city with no base map. */
export const Dots = L.Layer.extend({
  dots: [],

  onAdd(map) {
    this.canvas = L.DomUtil.create("canvas", "leaflet-zoom-hide", map.createPane("dots"));
    map.getPane("dots").style.zIndex = 300;
    map.on("moveend resize", this.draw, this);
  },

  /** Each dot is [lat, lon, visitors]. */
  show(dots) {
    this.dots = dots;
    this.draw();
  },

  draw() {
    const { _map: map, canvas } = this;
    const margin = map.getSize().divideBy(4).round();
    const size = map.getSize().add(margin.multiplyBy(2));
    L.DomUtil.setPosition(canvas, map.containerPointToLayerPoint(margin.multiplyBy(-1)));
    Object.assign(canvas, { width: size.x * devicePixelRatio, height: size.y * devicePixelRatio });
    Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });

    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.fillStyle = colour("venue");
    pen.globalCompositeOperation = "lighter";
    const unit = Math.min(Math.max(2 ** ((map.getZoom() - 14) / 3), 0.5), 1.6);
    const haze = Math.min(0.05, 60 / this.dots.length); // so that a dense city does not burn white
    for (const [lat, lon, visitors] of this.dots) {
      const { x, y } = map.latLngToContainerPoint([lat, lon]).add(margin);
      const radius = unit * (1 + 0.22 * Math.log1p(visitors));
      for (const [reach, alpha] of [[7, haze / 2], [3.5, haze], [1, 0.7]]) {
        pen.globalAlpha = alpha;
        pen.beginPath();
        pen.arc(x, y, radius * reach, 0, 2 * Math.PI);
        pen.fill();
      }
    }
  },
});
