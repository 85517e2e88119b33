import { get, latestOnly } from "./api.js";
import { byId, counted, distance, element } from "./dom.js";

const form = byId("controls");
const fields = form.elements;
const option = (value, label) => element("option", { value }, label ?? value);

/** The radius slider is logarithmic. */
function valueOf({ name, type, checked, value }) {
  if (name === "radius") return Number((10 ** value).toPrecision(2));
  if (type === "checkbox") return checked;
  return type === "range" ? Number(value) : value;
}

export function addControls(overview, change) {
  const { name, users, venues, checkins, methods } = overview;
  const sizes = [counted(checkins, "check-in"), counted(users, "user"), counted(venues, "venue")];
  byId("about").textContent = `${name}: ${sizes.map((size) => size.replace(" ", "\u00a0")).join(", ")}`;
  byId("zone").textContent = `${overview.timezone ?? "UTC"}; now if empty`;
  fields.category.append(...overview.categories.map((category) => option(category)));
  for (const menu of [fields.method, fields.versus]) menu.append(...methods.map((method) => option(method)));
  if (methods.length === 1) Object.assign(fields.versus, { disabled: true, title: "Start the service with --compare" });

  const narrow = matchMedia("(max-width: 900px)");
  narrow.onchange = () => (byId("settings").open = !narrow.matches);
  narrow.onchange();

  form.onsubmit = (event) => event.preventDefault();
  form.onchange = ({ target }) => {
    const forgotten = target.name === "user" && { history: [] };
    change({ [target.name]: valueOf(target), ...forgotten }, ["radius", "versus"].includes(target.name));
  };
  form.oninput = ({ target }) => target.type === "range" && showAmount(target.name, valueOf(target));
  byId("newcomer").onclick = () => change({ user: "", history: [] });

  const search = latestOnly(get);
  fields.user.oninput = fields.user.onfocus = async () => {
    const found = await search("map/users", { prefix: fields.user.value });
    byId("users").replaceChildren(...found.users.map((each) => option(each.user, counted(each.venues, "venue"))));
  };
}

export function showControls(state) {
  for (const name of ["user", "visited", "surprise", "category", "time", "method", "versus"]) {
    if (fields[name].value !== `${state[name]}`) fields[name].value = state[name];
  }
  for (const name of ["visits", "subgraph"]) fields[name].checked = state[name];
  fields.radius.value = Math.log10(state.radius);
  for (const name of ["radius", "surprise"]) showAmount(name, state[name]);
  for (const item of byId("legend").querySelectorAll(".friends, .experts, .trusted")) item.hidden = !state.subgraph;
  byId("legend").querySelector(".own").hidden = !state.user || !(state.visits || state.subgraph);
}

export function showPerson(state, past, isUnknown) {
  let text = "A newcomer. Check in to make the list personal.";
  if (isUnknown) text = "An unknown id, answered as a newcomer.";
  else if (past) text = `${counted(past.checkins, "check-in")}, ${counted(past.venues, "venue")}, ${counted(past.friends, "friend")}`;
  else if (state.history.length) text = `A newcomer with ${counted(state.history.length, "visit")}, kept only in this URL.`;
  byId("person").textContent = text;
}

function showAmount(name, value) {
  byId(`${name}-text`).textContent = fields[name].ariaValueText = name === "radius" ? distance(value) : `${Math.round(100 * value)}%`;
}
