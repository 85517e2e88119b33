// Checking in, saving and dismissing. One press is one write, which has an id and can be undone.

import { ServiceError, pause, post, remove } from "../shared/api.js";
import { byId } from "../shared/dom.js";
import { nameOf } from "../shared/format.js";
import { toast } from "./toast.js";

const HOLD_MS = 600; // This outlasts a double click, whose second half may land on another place.

// A user's action is a write to `route`. A newcomer's is an entry in the `list` of that name in the URL.
const ACTIONS = {
  checkIn: { route: "checkins", list: "history", done: "Checked in at", undone: "Took back the check-in at" },
  save: { route: "feedback", kind: "save", list: "saved", done: "Saved", undone: "No longer saving" },
  dismiss: { route: "feedback", kind: "dismiss", list: "dismissed", done: "Dismissed", undone: "Restored" },
};

/** Carries out what the buttons of a place ask for, on behalf of the `guide`. */
export class Actions {
  #guide;
  #isBusy = false;
  #unconfirmed = new Map(); // The ids of the writes whose answers were lost, which a second try must use again.

  constructor(guide) {
    this.#guide = guide;
    // A key that is held down would press the next place's button too.
    byId("lists").addEventListener(
      "keydown",
      (event) => event.repeat && event.key === "Enter" && event.preventDefault(),
    );
    byId("create").onclick = (event) => event.detail < 2; // The dialog may open under the second half of a double click.
  }

  /** Does one of `ACTIONS` for the person on screen, or takes it back if `isUndo`. */
  press(name, place, isUndo = false) {
    const { screen } = this.#guide;
    if (!screen) return;
    const { user, known } = screen.person;
    this.#alone(async () => {
      if (user && !known && !(await confirmNewUser(user))) return;
      await this.#carryOut({ name, place, user, isUndo });
    });
  }

  /** Runs a task unless another is running, or began a moment ago. */
  async #alone(task) {
    if (this.#isBusy) return;
    this.#setBusy(true);
    try {
      await Promise.all([task(), pause(HOLD_MS)]);
    } finally {
      this.#setBusy(false);
    }
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    for (const id of ["lists", "toast"]) byId(id).ariaDisabled = isBusy ? "true" : null;
  }

  async #carryOut(request) {
    const { name, place, user, isUndo } = request;
    const offer = (label, next) => ({ label, onclick: () => this.#alone(() => this.#carryOut(next)) });
    let id;
    try {
      if (user) id = await this.#write(request);
    } catch (error) {
      if (!(error instanceof ServiceError)) throw error;
      const outcome = error.isTransient
        ? "It may not have been recorded, and is safe to try again."
        : "Nothing was recorded.";
      return toast(`${error.message} ${outcome}`, { isBad: true, action: offer("Try again", request) });
    }

    const isShown = await (user ? this.#guide.reload() : this.#guide.reload(this.#newcomersChange(request)));
    if (!user && !isShown) return; // A newcomer's action has no effect but on the list, and the list says what failed.
    const { done, undone } = ACTIONS[name];
    const action = !isUndo && offer("Undo", { ...request, id, isUndo: true });
    toast(`${isUndo ? undone : done} ${nameOf(place)}.`, { action });
  }

  /** Sends the write or its removal, and returns the write's id. */
  async #write({ name, place: { venue }, user, isUndo, id }) {
    const { route, kind } = ACTIONS[name];
    const subject = JSON.stringify([name, user, venue]);
    toast("Recording…");
    if (isUndo) {
      await remove(route, kind ? { user, venue, kind } : { user, id });
    } else {
      id = this.#unconfirmed.get(subject) ?? `map-${crypto.getRandomValues(new BigUint64Array(1))[0].toString(36)}`;
      this.#unconfirmed.set(subject, id);
      await post(route, { user, venue, kind, id });
    }
    this.#unconfirmed.delete(subject);
    return id;
  }

  #newcomersChange({ name, place: { venue }, isUndo }) {
    const { list } = ACTIONS[name];
    const venues = this.#guide.state[list];
    const last = venues.lastIndexOf(venue);
    return { [list]: isUndo ? venues.filter((_, index) => index !== last) : [...venues, venue] };
  }
}

/** Resolves to whether the person agrees to create a user with this id. */
function confirmNewUser(user) {
  const dialog = byId("create");
  byId("create-id").textContent = user;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "create")));
}
