// What each screen asks of the service. A screen is loaded whole, so its parts always belong together.

import { get, post } from "../shared/api.js";
import { counted, distance, nameOf } from "../shared/format.js";
import { Clock } from "./clock.js";

export const PAGE = 10;
const LONGEST_LIST = 1000; // the service's limit
const MOST_TRENDING = 20;
const TRENDING_WINDOW_MS = 3 * 3_600_000;
const WEEK_MS = 7 * 86_400_000;
const SIDES = ["first", "second"];
const SCREENS = { places, trending, itinerary, saved, similar };

/** Returns the name of the screen that a state shows. */
export const screenOf = (state) => (state.like ? "similar" : state.tab);

/** Returns everything that a state shows, with lists of up to `length` places. */
export async function loadScreen(state, overview, length) {
  const { lat, lon, radius, user } = state;
  const [{ zone }, person] = await Promise.all([get("map/zone", { lat, lon }), personOf(state)]);
  const clock = new Clock(zone);
  const time = state.time ? clock.instantOf(state.time) : new Date();
  const where = { user: user || undefined, lat, lon, radius_m: radius };
  // With no time of ours the service uses its own clock, which is the one that dates the check-ins.
  const query = { ...where, time: state.time ? time.toISOString() : undefined };
  const context = { state, overview, person, clock, time, query, k: Math.min(length, LONGEST_LIST) };

  const [shown, past, graph] = await Promise.all([
    SCREENS[screenOf(state)](context),
    user && state.visits ? get("map/visits", { user }) : { visits: [] },
    state.subgraph ? get("map/subgraph", where) : { venues: [] },
  ]);
  const lists = shown.lists.map((list, index) => ({ ...list, side: SIDES[index] }));
  return { ...shown, lists, person, clock, time, here: { lat, lon }, visits: past.visits, subgraph: graph.venues };
}

/** Returns the screen with the next page added to each list that has one. */
export async function loadMore(screen) {
  const extended = async (list) => {
    if (!list.cursor) return list;
    const page = await post("recommendations", { ...list.query, k: PAGE, after: list.cursor });
    return { ...list, places: [...list.places, ...page.places], cursor: page.cursor };
  };
  return { ...screen, lists: await Promise.all(screen.lists.map(extended)) };
}

async function personOf({ user, history, saved, dismissed }) {
  if (user) return { user, ...(await get("map/person", { user })) };
  return { user, known: false, checkins: history.length, friends: [], saved, dismissed };
}

/** Returns the query's filters. Someone who names what they seek may well be seeking a station or an office. */
function filters({ state: { category, open, user, dismissed }, overview }, isSearch = false) {
  return {
    categories: category ? [category] : undefined,
    open: open && overview.has_hours ? "known" : undefined,
    destinations_only: !category && !isSearch,
    exclude: user || isSearch ? undefined : dismissed,
  };
}

/** Returns the parts of a query that make it personal. */
function taste({ state: { user, history, companions, surprise }, person }) {
  return { surprise, history: user ? [] : history, companions: companions.filter((id) => person.friends.includes(id)) };
}

/** Returns ways to find more places. */
function loosenings({ radius, category, open }) {
  const wider = { label: `Look within ${distance(3 * radius)}`, changes: { radius: 3 * radius } };
  const unfiltered = { label: "Clear the filters", changes: { category: "", open: false } };
  return [radius < 100_000 && wider, (category || open) && unfiltered].filter(Boolean);
}

async function places(context) {
  const { state, overview, k } = context;
  const text = state.text.trim() || undefined;
  const visited = text && state.visited === overview.defaults.visited ? undefined : state.visited;
  const shared = { ...context.query, ...filters(context, Boolean(text)), ...taste(context), text, visited, k };
  const queries = [state.method, state.versus].filter(Boolean).map((method) => ({ ...shared, method }));
  const { answers } = await post("recommendations", queries);
  const isComparison = answers.length > 1;
  const title = text ? `Matches for “${text}”` : shared.companions.length ? "For all of you" : "Near here";
  const lists = answers.map(({ method, places, cursor }, index) => ({
    title: isComparison ? method : title,
    note: `by ${method}`,
    places,
    cursor,
    query: queries[index],
    empty: `Nothing ${text ? "matches" : "to suggest"} within ${distance(state.radius)}.`,
    offers: loosenings(state),
  }));
  return { lists, isComparison };
}

async function trending(context) {
  const query = { ...context.query, ...filters(context), k: MOST_TRENDING };
  const answer = await get("trending", query);
  const reasonFor = ({ people, usual }) =>
    `${people} people in three hours; usually ${usual < 1 ? "under one" : Math.round(usual)}`;
  const earlier = { label: "Find an earlier busy time", find: () => earlierBusyTime(query, context) };
  const list = {
    title: "Busier than usual",
    places: answer.places.map((place) => ({ ...place, reason: reasonFor(place) })),
    empty: "No place here is busier than usual at this time.",
    offers: [...(context.overview.latest_checkin ? [earlier] : []), ...loosenings(context.state)],
  };
  return { lists: [list] };
}

/** Returns the change to the latest time at which something was trending, or null if a week of check-ins has none. */
async function earlierBusyTime(query, { overview, clock, time }) {
  const end = Math.min(time, new Date(overview.latest_checkin));
  for (let back = 0; back < WEEK_MS; back += TRENDING_WINDOW_MS) {
    const local = clock.localOf(end - back);
    const { places } = await get("trending", { ...query, time: clock.instantOf(local).toISOString() });
    if (places.length) return { time: local };
  }
  return null;
}

async function itinerary(context) {
  const { state } = context;
  const kinds = state.kinds ? state.kinds.split(",").map((kind) => (kind === "any" ? null : kind)) : undefined;
  const { open, exclude } = filters(context);
  const query = {
    ...context.query,
    ...taste(context),
    open,
    exclude,
    kinds,
    minutes: state.minutes,
    method: state.method,
  };
  const title = "Your itinerary";
  try {
    const { stops, minutes, walk_m } = await post("itineraries", query);
    const length = `${Math.floor(Math.round(minutes) / 60)} h ${Math.round(minutes) % 60} min`.replace(
      /^0 h | 0 min$/,
      "",
    );
    return { lists: [{ title, note: `${length}, ${distance(walk_m)} on foot`, places: stops }], route: stops };
  } catch (error) {
    if (error.status !== 422) throw error;
    const anyStops = kinds ? [{ label: "Allow any stops", changes: { kinds: "" } }] : [];
    return { lists: [{ title, places: [], empty: error.message, offers: [...anyStops, ...loosenings(state)] }] };
  }
}

async function saved({ person, state, query: { user, lat, lon, time } }) {
  const listOf = async (title, among) => {
    const query = { user, lat, lon, time, among, method: state.method, dismissed: "include", k: LONGEST_LIST };
    const { places } = among.length ? await post("recommendations", query) : { places: [] };
    return { title, note: counted(places.length, "place"), places, empty: `Nothing is ${title.toLowerCase()} yet.` };
  };
  const [kept, dismissed] = await Promise.all([listOf("Saved", person.saved), listOf("Dismissed", person.dismissed)]);
  return { lists: dismissed.places.length ? [kept, dismissed] : [kept] };
}

async function similar(context) {
  const { state, query } = context;
  const path = `venues/${encodeURIComponent(state.like)}`;
  try {
    const [subject, { places }] = await Promise.all([
      get(path, { user: query.user }),
      get(`${path}/similar`, { ...query, ...filters(context), destinations_only: false, k: PAGE }),
    ]);
    const empty = `Nothing like it within ${distance(state.radius)}.`;
    return { lists: [{ title: `Places like ${nameOf(subject)}`, places, empty, offers: loosenings(state) }], subject };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { lists: [{ title: "Similar places", places: [], empty: "This service does not know that place." }] };
  }
}
