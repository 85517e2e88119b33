// The state lives after the # of the URL, which a browser sends to no server.

import { clamp } from "../shared/format.js";

export const TABS = ["places", "trending", "itinerary", "saved"];
export const NOBODY = { user: "", companions: [], history: [], saved: [], dismissed: [] };

const RANGES = { lat: [-90, 90], lon: [-180, 180], radius: [50, 4e7], surprise: [0, 1], minutes: [30, 720] };
const LOCAL_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d/;
const LONGEST_TEXT = 200;

/** Returns the state of a URL that says nothing. A newcomer's visits and feedback are part of it. */
export function defaultState({ centre: [lat, lon], defaults, methods }) {
  return {
    ...NOBODY,
    lat,
    lon,
    radius: defaults.radius_m,
    tab: TABS[0],
    like: "", // the venue whose similar places are shown
    text: "",
    category: "",
    open: false,
    visited: defaults.visited,
    surprise: defaults.surprise,
    time: "", // on the city's clocks; now if empty
    minutes: 180,
    kinds: "",
    method: methods[0],
    versus: "",
    visits: true,
    subgraph: false,
    view: "", // zoom/latitude/longitude
  };
}

/** Returns the URL's state, with whatever the service cannot use put back to its default, and notes that say so. */
export function readState(overview) {
  const defaults = defaultState(overview);
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...defaults };
  for (const [name, usual] of Object.entries(defaults)) {
    if (given.has(name)) state[name] = parsed(name, given.getAll(name), usual);
  }

  const notes = [];
  for (const name of ["method", "versus"]) {
    if (state[name] === defaults[name] || overview.methods.includes(state[name])) continue;
    notes.push(`This service has no method “${state[name]}”, so the link opens without it.`);
    state[name] = defaults[name];
  }
  if (!TABS.includes(state.tab)) state.tab = defaults.tab;
  if (!["exclude", "include", "only"].includes(state.visited)) state.visited = defaults.visited;
  if (!LOCAL_TIME.test(state.time) || Number.isNaN(Date.parse(`${state.time}Z`))) state.time = "";
  state.text = state.text.slice(0, LONGEST_TEXT);
  return { state, notes };
}

/** Writes the state to the URL. If it `isStep`, Back returns to the state before. */
export function writeState(state, overview, isStep) {
  const defaults = defaultState(overview);
  const isWorthWriting = ([name, value]) => ["lat", "lon"].includes(name) || value !== defaults[name];
  const pairs = Object.entries(state).filter(isWorthWriting);
  const flat = pairs.flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const hash = `#${new URLSearchParams(flat)}`.replaceAll("%2F", "/");
  if (hash !== location.hash) history[isStep ? "pushState" : "replaceState"](null, "", hash);
}

/** Returns a value of the same type as its default. */
function parsed(name, texts, usual) {
  const [text] = texts;
  if (Array.isArray(usual)) return texts.filter(Boolean);
  if (typeof usual === "boolean") return text === "true";
  if (typeof usual === "string") return text;
  return Number.isFinite(parseFloat(text)) ? clamp(parseFloat(text), ...RANGES[name]) : usual;
}
