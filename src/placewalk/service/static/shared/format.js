// How numbers and places are put into words.

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export const counted = (count, noun) => `${count.toLocaleString("en")}\u00a0${noun}${count === 1 ? "" : "s"}`;

export const distance = (metres) =>
  metres < 999.5 ? `${Math.round(metres)}\u00a0m` : `${(metres / 1000).toFixed(1)}\u00a0km`;

/** Returns a length of time in its largest whole unit, such as "3 hours". */
export function duration(seconds) {
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, each]) => seconds >= 2 * each) ?? ["second", 1];
  return counted(Math.max(Math.round(seconds / size), 0), unit);
}

/** Returns a tag such as "fast_food" as words, with a capital. */
export const asWords = (tag) =>
  tag
    .replaceAll("_", " ")
    .trim()
    .replace(/^./u, (first) => first.toUpperCase());

/** Returns the last step of the place's first label, which is the most particular, or "" if it has no category. */
export const categoryOf = (place) => asWords((place.category ?? "").split(";")[0].split(":").at(-1));

/** Returns the place's name, or else its category. */
export const nameOf = (place) => place.name || categoryOf(place) || "Unnamed place";

export const coordinatesOf = ({ lat, lon }) => `${lat.toFixed(5)}, ${lon.toFixed(5)}`;
