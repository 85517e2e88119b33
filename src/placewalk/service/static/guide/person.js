// Choosing whose guide it is, and saying what is known of them.

import { get, latestOnly } from "../shared/api.js";
import { byId, element } from "../shared/dom.js";
import { counted } from "../shared/format.js";
import { NOBODY } from "./state.js";

const input = byId("user");
const suggestions = byId("users");
let shownUser = null;

/** Makes the box suggest ids, and report the chosen one to `change`. */
export function addPersonBox(change) {
  const search = latestOnly(get);
  input.oninput = input.onfocus = async () => {
    // Suggestions are a convenience, and the lists report an outage.
    const found = await search("map/users", { prefix: input.value.trim() }).catch(() => ({ users: [] }));
    const optionOf = ({ user, venues }) => element("option", { value: user }, counted(venues, "venue"));
    if (found) suggestions.replaceChildren(...found.users.map(optionOf));
  };
  const choose = () => {
    const isSuggested = [...suggestions.options].some(({ value }) => value === input.value);
    const user = (input.value = isSuggested ? input.value : input.value.trim());
    if (user !== shownUser) change({ ...NOBODY, user });
  };
  input.onchange = input.onsearch = choose;
  byId("who").onsubmit = (event) => event.preventDefault();
  byId("who").inert = false;
}

/** Shows a user's id, and returns whether it is a new one. Nothing is said of them until the service has answered. */
export function showUser(user) {
  if (user === shownUser) return false;
  input.value = shownUser = user;
  byId("person").textContent = "";
  return true;
}

/** Says what the service knows of the person. */
export function showPerson({ user, known, checkins, venues, friends }) {
  let text = "Check in to make it personal.";
  if (known)
    text = [counted(checkins, "check-in"), counted(venues, "venue"), counted(friends.length, "friend")].join(", ");
  else if (user) text = "Nobody has this id.";
  else if (checkins) text = `${counted(checkins, "visit")}, kept only in this page’s address.`;
  byId("person").textContent = text;
}
