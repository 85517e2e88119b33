// The one message at the foot of the window, which is in sight on any screen.

import { byId, element, icon } from "../shared/dom.js";

const SHOWN_MS = 7000;
let hiding;

/** Shows a message. One with an `action` ({ label, onclick }) stays until it is closed or replaced. */
export function toast(text, { action, isBad = false } = {}) {
  const offer = action && element("button", { onclick: action.onclick }, action.label);
  const close = element(
    "button",
    { className: "quiet", ariaLabel: "Close the message", onclick: hideToast },
    icon("close"),
  );
  const message = element(
    "div",
    { className: isBad ? "message failed" : "message" },
    element("p", {}, text),
    offer,
    close,
  );
  byId("toast").replaceChildren(message);
  clearTimeout(hiding);
  if (!action && !isBad) hiding = setTimeout(hideToast, SHOWN_MS);
}

/** Removes the message. */
export function hideToast() {
  byId("toast").replaceChildren();
}
