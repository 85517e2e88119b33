// The streets under the dots, and the button that turns them on. Nothing is asked of another host before it is pressed.

import { darkTheme, element, icon, outsideLink } from "../shared/dom.js";
import { keyHeaders } from "../shared/key.js";

const VECTOR_TILES = 1; // the tile type in a PMTiles header
const DEEPEST_ZOOM = 19;
const OPENSTREETMAP = "tile.openstreetmap.org";

/** Adds the button to the map. `streets` is as /v1/map/overview describes it. */
export function addStreets(map, streets) {
  const memory = `streets from ${streets.host ?? "this service"}`; // Agreeing to one host is not agreeing to another.
  const [title, note] = [element("b"), element("small")];
  const button = element("button", { className: "streets" }, icon("streets"), element("span", {}, title, note));
  let isOn = (localStorage.getItem(memory) ?? `${streets.shown}`) === "true";
  let layer = null;
  let latest = 0;

  async function draw() {
    const own = ++latest;
    layer?.remove();
    title.textContent = isOn ? "Hide streets" : "Show streets";
    note.textContent = !isOn && streets.host ? `${streets.host} will see this area` : "";
    map.getContainer().classList.toggle("with-streets", isOn);
    if (!isOn) return;
    const report = (hasFailed) => own === latest && (note.textContent = hasFailed ? "Some streets did not load" : "");
    try {
      const made = streets.host ? remoteLayer(streets) : await archiveLayer(streets);
      if (own === latest) layer = made.on({ loading: () => report(false), tileerror: () => report(true) }).addTo(map);
    } catch {
      report(true);
    }
  }

  button.onclick = () => {
    isOn = !isOn;
    localStorage.setItem(memory, isOn);
    draw();
  };
  darkTheme.addEventListener("change", draw);
  L.DomEvent.disableClickPropagation(button);
  Object.assign(L.control({ position: "topleft" }), { onAdd: () => button }).addTo(map);
  draw();
}

function remoteLayer({ url, host, credit }) {
  const attribution = creditHtml(credit, host.endsWith(OPENSTREETMAP));
  return L.tileLayer(url, { maxZoom: DEEPEST_ZOOM, attribution, className: "raster", referrerPolicy: "strict-origin" });
}

/** Returns the layer of the service's own PMTiles file, which holds images or vector tiles in Protomaps' schema. */
async function archiveLayer({ url, credit }) {
  await loadScript("pmtiles");
  const archive = new pmtiles.PMTiles(new pmtiles.FetchSource(url, new Headers(keyHeaders())));
  const [{ tileType, maxZoom }, { attribution: own = "" }] = await Promise.all([
    archive.getHeader(),
    archive.getMetadata(),
  ]);
  const ownText = new DOMParser().parseFromString(own, "text/html").body.textContent;
  const attribution = creditHtml(credit || ownText, tileType === VECTOR_TILES);
  if (tileType !== VECTOR_TILES)
    return pmtiles.leafletRasterLayer(archive, { attribution, maxNativeZoom: maxZoom, className: "raster" });
  await loadScript("protomaps-leaflet");
  const flavor = darkTheme.matches ? "dark" : "light";
  return protomapsL.leafletLayer({ url: archive, flavor, attribution, maxDataZoom: maxZoom });
}

/** Returns the credit as markup, which is how Leaflet takes it. */
function creditHtml(credit, isFromOpenStreetMap) {
  const text = credit || (isFromOpenStreetMap ? "© OpenStreetMap contributors" : "");
  const link = text.includes("OpenStreetMap") && outsideLink({ href: "https://www.openstreetmap.org/copyright" }, text);
  return (link || element("span", {}, text)).outerHTML;
}

/** Loads one of the shipped libraries, unless it is there already. Most visitors never need them. */
function loadScript(name) {
  return new Promise((resolve, reject) => {
    if (document.getElementById(`${name}-script`)) return resolve();
    const script = element("script", { src: `static/vendor/${name}/${name}.js`, onerror: reject });
    script.onload = () => resolve((script.id = `${name}-script`));
    document.head.append(script);
  });
}
