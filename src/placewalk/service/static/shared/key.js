// The service's API key, which is asked for when it is needed and kept in this tab only.

import { element } from "./dom.js";

let asking = null;

/** Returns the header that carries the key, if there is one. A header holds bytes, so the key goes as UTF-8. */
export function keyHeaders() {
  const key = sessionStorage.getItem("key");
  return key ? { Authorization: `Bearer ${String.fromCharCode(...new TextEncoder().encode(key))}` } : {};
}

/** Asks for the key, and resolves to whether one was given. One dialog serves all the requests that were refused. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const input = element("input", {
      id: "key",
      type: "password",
      autocomplete: "off",
      required: true,
      maxLength: 1000,
    });
    const dialog = keyDialog(input, sessionStorage.getItem("key") !== null);
    sessionStorage.removeItem("key");
    dialog.onclose = () => {
      const isGiven = dialog.returnValue === "unlock";
      if (isGiven) sessionStorage.setItem("key", input.value.replace(/\p{Cc}/gu, "").trim());
      dialog.remove();
      asking = null;
      resolve(isGiven);
    };
    document.body.appendChild(dialog).showModal();
  });
  return asking;
}

function keyDialog(input, wasRefused) {
  const note = wasRefused
    ? element("p", { className: "bad", role: "alert" }, "The service refused that key. Check it, and try again.")
    : element("p", {}, "This service has a key. It is kept in this tab only.");
  const unlock = element("button", { className: "primary", value: "unlock" }, "Unlock");
  const label = element("h2", {}, element("label", { htmlFor: input.id }, "API key"));
  const row = element("div", { className: "row" }, input, unlock);
  return element("dialog", {}, element("form", { method: "dialog" }, label, note, row));
}
