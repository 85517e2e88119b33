import { get, latestOnly, post } from "./api.js";
import { City } from "./city.js";
import { addControls, showControls, showPerson } from "./controls.js";
import { byId, nameOf } from "./dom.js";
import { light, showLists } from "./lists.js";
import { readState, writeState } from "./state.js";

const say = (text, isBad = false) => Object.assign(byId("status"), { textContent: text, className: isBad ? "bad" : "" });
addEventListener("unhandledrejection", ({ reason }) => say(reason.message, true));

const overview = await whenReady();
const [lat, lon] = overview.centre;
const defaults = {
  lat,
  lon,
  radius: overview.defaults.radius_m,
  user: "",
  history: [],
  visited: overview.defaults.visited,
  surprise: overview.defaults.surprise,
  category: "",
  time: "",
  method: overview.methods[0],
  versus: "",
  visits: true,
  subgraph: false,
};

const city = new City(byId("map"), overview.tiles, change);
const loadLatest = latestOnly(load);
let state;
addControls(overview, change);
onhashchange = () => change(readState(defaults), true);
change(location.hash ? readState(defaults) : { ...defaults, versus: overview.methods[1] ?? "" }, true);

async function whenReady() {
  for (;;) {
    try {
      return await get("map/overview");
    } catch (error) {
      say(error.status === 503 ? "The service is warming up…" : error.message, error.status !== 503);
      await new Promise((resolve) => setTimeout(resolve, 1000));
    }
  }
}

async function change(changes, frame = false) {
  if (state) byId("hint").hidden ||= "lat" in changes || "radius" in changes;
  state = { ...state, ...changes };
  writeState(state);
  showControls(state);
  byId("results").classList.toggle("paired", Boolean(state.versus));
  city.showCircle(state, frame);
  let [answers, past, subgraph] = [[], null, null];
  try {
    [{ answers }, past, subgraph] = await loadLatest(state);
    say("");
  } catch (error) {
    say(error.message, true);
  }
  const lists = answers.map((answer, index) => ({ ...answer, side: index ? "second" : "first" }));
  showLists(lists, checkIn);
  showPerson(state, past, answers[0]?.unknown_user);
  city.showPlaces(lists, light);
  city.showSubgraph(subgraph?.venues ?? []);
  city.showVisits((state.visits && past?.visits) || []);
}

function load({ lat, lon, radius, user, history, visited, surprise, category, time, method, versus, subgraph }) {
  const where = { lat, lon, radius_m: radius, ...(user && { user }) };
  const when = time && { time: overview.timezone ? time : `${time}Z` };
  const query = { ...where, ...when, history, visited, surprise, ...(category && { categories: [category] }) };
  return Promise.all([
    post("recommendations", [method, versus].filter(Boolean).map((method) => ({ ...query, method }))),
    user ? get("map/visits", { user }) : null,
    subgraph ? get("map/subgraph", where) : null,
  ]);
}

/** A newcomer's visit is only a part of the query; a user's is a real write. */
async function checkIn(place) {
  if (state.user) await post("checkins", { user: state.user, venue: place.venue });
  await change(state.user ? {} : { history: [...state.history, place.venue] });
  say(`Checked in at ${nameOf(place)}.`);
}
