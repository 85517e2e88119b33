import { byId } from "./dom.js";

let asking = null;

/** One dialog serves all the requests that were refused together. */
function askForKey() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("key");
    dialog.onclose = () => {
      sessionStorage.setItem("key", byId("key-text").value);
      byId("key-text").value = "";
      asking = null;
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

async function call(url, options = {}) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${sessionStorage.getItem("key")}` };
  const response = await fetch(url, { ...options, headers });
  if (response.status === 401) {
    await askForKey();
    return call(url, options);
  }
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

export const get = (path, parameters = {}) => call(`v1/${path}?${new URLSearchParams(parameters)}`);

export const post = (path, body) => call(`v1/${path}`, { method: "POST", body: JSON.stringify(body) });

/** Wraps an async function so that only its latest call settles: a slow old answer never replaces a newer one. */
export function latestOnly(load) {
  let latest = 0;
  return (...given) => {
    const own = ++latest;
    return new Promise((resolve, reject) => {
      load(...given).then(
        (value) => own === latest && resolve(value),
        (error) => own === latest && reject(error),
      );
    });
  };
}
