// The state lives after the # of the URL, which a browser sends to no server.

/** Each value has the type of its default. */
export function readState(defaults) {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...defaults };
  for (const [name, usual] of Object.entries(defaults)) {
    if (!given.has(name)) continue;
    const text = given.get(name);
    if (Array.isArray(usual)) state[name] = given.getAll(name);
    else if (typeof usual === "boolean") state[name] = text === "true";
    else if (typeof usual === "string") state[name] = text;
    else if (Number.isFinite(Number(text))) state[name] = Number(text);
  }
  return state;
}

export function writeState(state) {
  const pairs = Object.entries(state).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  history.replaceState(null, "", `#${new URLSearchParams(pairs.filter(([, value]) => value !== ""))}`);
}
