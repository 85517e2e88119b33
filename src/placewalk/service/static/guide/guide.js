// Keeps the state, the URL, the controls, the lists and the map in step.

import { MapView } from "../map/view.js";
import { ServiceError, latestOnly, retryDelay } from "../shared/api.js";
import { byId } from "../shared/dom.js";
import { Actions } from "./actions.js";
import { highlighting } from "./cards.js";
import { Controls } from "./controls.js";
import { addPersonBox, showPerson, showUser } from "./person.js";
import { markStale, reveal, showFailure, showLists, showWaiting } from "./results.js";
import { PAGE, loadMore, loadScreen, screenOf } from "./screens.js";
import { defaultState, readState, writeState } from "./state.js";
import { hideToast, toast } from "./toast.js";

const PATIENCE_MS = 500; // For this long an old list stays, dimmed, so that a quick answer does not flicker.
const FRESH_MS = 5 * 60_000;
const WIDE_WINDOW = "(min-width: 1200px)";
// A change of one of these is a new subject, so the map frames its places. Any other moves the map only if it must.
const FRAMED = ["tab", "like", "text", "category", "kinds", "minutes", "radius", "versus"];

/** The city guide. Every change of what it shows goes through `change` or `reload`. */
export class Guide {
  state;
  screen = null; // It is null while what is on the page does not answer the state.
  actions = new Actions(this);

  #overview;
  #controls;
  #map;
  #load = latestOnly(loadScreen);
  #length = PAGE;
  #framing = "fit";
  #failures = 0;
  #timer;
  #loadedAt = 0;

  constructor(overview, categories) {
    this.#overview = overview;
    this.#controls = new Controls(overview, categories, this.change);
    this.#map = new MapView(byId("map"), overview.streets, {
      onMove: this.change,
      onView: (view) => this.#set({ view }, false),
      preparePin: (button, venue) => (highlighting(button, venue).onclick = () => reveal(venue)),
    });
    addPersonBox(this.change);
    byId("more").onclick = () => this.#more();
    addEventListener("popstate", () => this.#openUrl());
    document.addEventListener("visibilitychange", () => {
      if (!document.hidden && this.screen && Date.now() - this.#loadedAt > FRESH_MS) this.reload();
    });
    const isFirstSight = !location.hash && matchMedia(WIDE_WINDOW).matches;
    this.#openUrl(isFirstSight ? { versus: overview.methods[1] ?? "" } : {});
  }

  /** Asks something else. Unless it `isStep`, Back passes over it. */
  change = (changes, { isStep = true } = {}) => {
    hideToast();
    this.#set(changes, isStep);
    this.#length = PAGE;
    this.#framing = FRAMED.some((name) => name in changes) ? "fit" : "reveal";
    if ("like" in changes) byId("panel").scrollTop = 0;
    return this.#refresh();
  };

  /** Asks the same again, as after a write, and keeps the lists as long. Resolves to whether they are shown. */
  reload(changes = {}) {
    this.#set(changes, false);
    return this.#refresh();
  }

  /** Makes the changes that the async function `find` returns, unless the person has moved on by then. */
  async changeOnceFound(find) {
    const { screen } = this;
    toast("Looking…");
    try {
      const changes = await find();
      if (screen !== this.screen) return;
      if (changes) this.change(changes);
      else toast("None was found.");
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      toast(error.message, { isBad: true });
    }
  }

  #set(changes, isStep) {
    this.state = { ...this.state, ...changes };
    writeState(this.state, this.#overview, isStep);
  }

  #openUrl(changes = {}) {
    const { state, notes } = readState(this.#overview);
    hideToast();
    if (notes.length) toast(notes.join(" "));
    this.#set({ ...state, ...changes }, false);
    this.#length = PAGE;
    this.#showState();
    this.#framing = this.#map.restore(this.state) ? "keep" : "fit";
    this.#refresh();
  }

  #showState() {
    const { state } = this;
    document.body.classList.toggle("paired", screenOf(state) === "places" && Boolean(state.versus));
    if (showUser(state.user)) this.#showWaiting(); // Nobody's list may stand under another's name, even briefly.
    this.#controls.show(state);
  }

  #showWaiting() {
    showWaiting();
    this.#map.clear();
  }

  async #refresh() {
    clearTimeout(this.#timer);
    this.screen = null;
    this.#timer = setTimeout(() => this.#showWaiting(), PATIENCE_MS);
    markStale();
    this.#showState();
    this.#map.showPosition(this.state);
    return this.#fetch();
  }

  async #fetch() {
    try {
      const screen = await this.#load(this.state, this.#overview, this.#length);
      if (screen) this.#show(screen);
      return Boolean(screen);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      return this.#fail(error);
    }
  }

  #show(screen) {
    clearTimeout(this.#timer);
    [this.screen, this.#failures, this.#loadedAt] = [screen, 0, Date.now()];
    showPerson(screen.person);
    this.#controls.showFriends(screen.person.friends);
    showLists(screen, this);
    this.#map.show(screen, this.#framing);
    this.#framing = "keep";
  }

  #fail(error) {
    const { category } = this.state;
    if (error.status === 422 && category && error.message.includes("category")) {
      toast(`No place has the category “${category}”, so all are shown.`);
      return this.reload({ category: "" });
    }
    clearTimeout(this.#timer);
    this.#map.clear();
    const retry = { label: "Try again", onclick: () => this.#retry() };
    const reset = { label: "Reset the settings", onclick: () => this.change(defaultState(this.#overview)) };
    showFailure(error, [error.status === 422 ? reset : retry]);
    if (error.isTransient) this.#timer = setTimeout(() => this.#fetch(), retryDelay(++this.#failures));
    return false;
  }

  #retry() {
    this.#showWaiting();
    this.reload();
  }

  async #more() {
    const { screen } = this;
    const button = byId("more");
    if (!screen || button.ariaDisabled) return;
    button.ariaDisabled = "true";
    hideToast();
    try {
      const longer = await loadMore(screen);
      if (screen !== this.screen) return;
      this.#length += PAGE;
      this.#framing = "reveal";
      this.#show(longer);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      const action = { label: "Try again", onclick: () => this.#more() };
      if (screen === this.screen) toast(error.message, { isBad: true, action });
    } finally {
      button.ariaDisabled = null;
    }
  }
}
