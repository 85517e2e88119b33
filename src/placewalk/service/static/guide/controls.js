// The search box, the tabs, the filters and the options.

import { byId, element, icon } from "../shared/dom.js";
import { asWords, distance } from "../shared/format.js";
import { screenOf } from "./screens.js";

const TYPING_MS = 180;
const MOST_COMPANIONS = 10; // the service's limit
const LEVELS = { family: "Families", kind: "Kinds", label: "As the venue table has them" };
// The chips that have a say on each screen.
const CHIPS = {
  places: ["category", "open", "companions"],
  trending: ["category", "open"],
  similar: ["category", "open"],
  itinerary: ["minutes", "kinds", "open", "companions"],
  saved: [],
};

const form = byId("controls");
const fields = form.elements;
const option = (value, label = value) => element("option", { value }, label);

/** Shows the state in the form, and reports what the person changes. */
export class Controls {
  #overview;
  #change;
  #state;
  #friends = [];
  #typing = null;

  constructor(overview, categories, change) {
    this.#overview = overview;
    this.#change = change;
    fields.category.append(...categoryGroups(categories));
    for (const menu of [fields.method, fields.versus]) menu.append(...overview.methods.map((method) => option(method)));
    if (overview.methods.length === 1)
      Object.assign(fields.versus, { disabled: true, title: "Start the service with --compare" });

    form.inert = false;
    form.onsubmit = (event) => event.preventDefault();
    form.onchange = ({ target }) => target.name !== "text" && change(this.#changesBy(target));
    form.oninput = ({ target }) => target.type === "range" && showAmount(target.name, valueOf(target));
    fields.text.oninput = () => this.#searchSoon();
    byId("unlike").onclick = () => change({ like: "" });
    byId("show-options").onclick = ({ currentTarget: button }) => {
      byId("options").hidden = !byId("options").hidden;
      button.ariaExpanded = `${!byId("options").hidden}`;
    };
  }

  /** Sets each control to the state's value, and hides those that have no say. */
  show(state) {
    if (state.user !== this.#state?.user) this.#friends = [];
    this.#state = state;
    for (const name of ["category", "minutes", "kinds"]) ensureOption(fields[name], `${state[name]}`);
    for (const name of ["tab", "category", "minutes", "kinds", "visited", "surprise", "time", "method", "versus"]) {
      if (fields[name].value !== `${state[name]}`) fields[name].value = state[name];
    }
    if (this.#typing === null) fields.text.value = state.text;
    for (const name of ["open", "visits", "subgraph"]) fields[name].checked = state[name];
    fields.radius.value = Math.log10(state.radius);
    for (const name of ["radius", "surprise"]) showAmount(name, state[name]);
    fields.category.classList.toggle("chosen", Boolean(state.category));
    byId("open-text").textContent = state.time ? "Open then" : "Open now";
    this.#showChips();
  }

  /** Offers these friends as companions. */
  showFriends(friends) {
    this.#friends = friends;
    this.#showChips();
  }

  #showChips() {
    const { companions, like } = this.#state;
    const chips = CHIPS[screenOf(this.#state)];
    for (const name of ["category", "minutes", "kinds"]) fields[name].hidden = !chips.includes(name);
    fields.open.parentElement.hidden = !chips.includes("open") || !this.#overview.has_hours;
    byId("unlike").hidden = !like;

    const coming = this.#friends.filter((id) => companions.includes(id));
    const others = this.#friends.filter((id) => !companions.includes(id));
    const chipOf = (id) => {
      const onclick = () => this.#change({ companions: coming.filter((each) => each !== id) });
      return element(
        "button",
        { type: "button", className: "chosen", ariaLabel: `Go without ${id}`, onclick },
        id,
        icon("close"),
      );
    };
    fields.companions.replaceChildren(option("", "With a friend"), ...others.map((id) => option(id)));
    fields.companions.hidden = !chips.includes("companions") || !others.length || coming.length >= MOST_COMPANIONS;
    byId("companions").replaceChildren(...(chips.includes("companions") ? coming.map(chipOf) : []));
  }

  #changesBy(field) {
    if (field.name === "tab") return { tab: field.value, like: "", text: "" };
    if (field.name === "companions") return { companions: [...this.#state.companions, field.value] };
    return { [field.name]: valueOf(field) };
  }

  #searchSoon() {
    clearTimeout(this.#typing);
    this.#typing = setTimeout(() => {
      this.#typing = null;
      // Back undoes a whole search, not each letter of it.
      const isStep = !this.#state.text || !fields.text.value;
      this.#change({ text: fields.text.value, tab: "places", like: "" }, { isStep });
    }, TYPING_MS);
  }
}

/** Returns all the categories as groups of options, from the broadest to the narrowest. */
function categoryGroups(categories) {
  const byLevel = Map.groupBy(categories, ({ level }) => level);
  return Object.entries(LEVELS)
    .filter(([level]) => byLevel.has(level))
    .map(([level, label]) => {
      const names = byLevel.get(level).map(({ category }) => category);
      names.sort((one, other) => one.localeCompare(other));
      return element("optgroup", { label }, ...names.map((name) => option(name, asWords(name))));
    });
}

/** A link may hold a value that the menu lacks, and the menu must still show it. */
function ensureOption(menu, value) {
  menu.querySelector(".from-link")?.remove();
  if (![...menu.options].some((each) => each.value === value))
    menu.append(Object.assign(option(value), { className: "from-link" }));
}

function valueOf({ name, type, checked, value }) {
  if (name === "radius") return Number((10 ** value).toPrecision(2)); // The slider is logarithmic.
  if (type === "checkbox") return checked;
  return type === "range" || name === "minutes" ? Number(value) : value;
}

function showAmount(name, value) {
  const text = name === "radius" ? distance(value) : `${Math.round(100 * value)}%`;
  byId(`${name}-text`).textContent = fields[name].ariaValueText = text;
}
