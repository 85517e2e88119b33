// Calls to the service. Each one ends in time, and fails with a message that can be shown as it is.

import { askForKey, keyHeaders } from "./key.js";

const TIMEOUT_MS = 8000;
const FIRST_RETRY_MS = 1000;
const LONGEST_RETRY_MS = 5000;

/** A failed call. Its `status` is 0 if no answer came. */
export class ServiceError extends Error {
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  /** Whether the same call may well succeed later. */
  get isTransient() {
    return this.status === 0 || this.status >= 500;
  }
}

export const get = (path, parameters) => call("GET", path + queryString(parameters));

export const post = (path, body) => call("POST", path, JSON.stringify(body));

export const remove = (path, parameters) => call("DELETE", path + queryString(parameters));

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Returns how long to wait before trying again, after so many failures in a row. */
export const retryDelay = (failures) => Math.min(FIRST_RETRY_MS * failures, LONGEST_RETRY_MS);

/** Wraps an async function so that a call that a newer one has overtaken resolves to null, however it ends. */
export function latestOnly(load) {
  let latest = 0;
  return async (...given) => {
    const own = ++latest;
    try {
      const value = await load(...given);
      return own === latest ? value : null;
    } catch (error) {
      if (own === latest) throw error;
      return null;
    }
  };
}

/** Returns the parameters as the end of a URL. A list repeats its name, and an undefined value is left out. */
function queryString(parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

async function call(method, path, body) {
  const key = keyHeaders();
  const { status, ok, answer } = await send(`v1/${path}`, {
    method,
    body,
    headers: { "Content-Type": "application/json", ...key },
  });
  if (ok) return answer;
  if (status !== 401) throw new ServiceError(messageFor(status, answer?.error), status);
  const hasNewKey = ![undefined, key.Authorization].includes(keyHeaders().Authorization);
  if (hasNewKey || (await askForKey())) return call(method, path, body);
  throw new ServiceError("This service needs its API key.", status);
}

async function send(url, options) {
  try {
    const response = await fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
    const isJson = response.headers.get("Content-Type")?.includes("json") && response.status !== 204;
    return { status: response.status, ok: response.ok, answer: isJson ? await response.json() : null };
  } catch (error) {
    const isSlow = ["TimeoutError", "AbortError"].includes(error.name);
    throw new ServiceError(isSlow ? "The service is taking too long to answer." : "The service cannot be reached.");
  }
}

/** The service words most refusals for people, but those about a request's form are for programmers. */
function messageFor(status, said) {
  if (status === 503) return "The service is starting, busy, or without its database.";
  if (status >= 500 || !said) return "The service ran into a problem.";
  return /^(Bad|Unknown) (body|query|path|parameter|option)/.test(said)
    ? "The service cannot use one of these settings."
    : said;
}
