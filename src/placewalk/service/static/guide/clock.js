// Times on the city's own clocks, wherever the browser is.

const DAY_MS = 86_400_000;

/** Reads and writes times in one IANA zone. */
export class Clock {
  constructor(zone) {
    this.zone = zone;
  }

  /** The zone as people call it, such as "New York time". */
  get name() {
    return `${this.zone.startsWith("Etc/") ? this.zone : this.zone.split("/").at(-1).replaceAll("_", " ")} time`;
  }

  /** Returns the instant at which the city's clocks show a time such as "2024-05-03T18:30". */
  instantOf(local) {
    const asUtc = Date.parse(`${local}Z`);
    // The offset at the first guess may be from the other side of a change of the clocks, so it is read twice.
    const guess = asUtc - this.#offsetAt(asUtc);
    return new Date(asUtc - this.#offsetAt(guess));
  }

  /** Returns what the city's clocks show at an instant, in the form that `instantOf` takes. */
  localOf(instant) {
    const time = new Date(instant).getTime();
    return new Date(time + this.#offsetAt(time)).toISOString().slice(0, 16);
  }

  /** Returns the hour and minute of an instant, with its weekday if it is a day or more after `since`. */
  hourOf(instant, since = instant) {
    const isFar = new Date(instant) - new Date(since) >= DAY_MS;
    return this.#format(instant, { hour: "2-digit", minute: "2-digit", ...(isFar && { weekday: "short" }) });
  }

  /** Returns an instant's date and hour. */
  dateOf(instant) {
    const date = this.#format(instant, { weekday: "short", day: "numeric", month: "short", year: "numeric" });
    return `${date.replace(",", "")}, ${this.hourOf(instant)}`;
  }

  #format(instant, parts) {
    return new Date(instant).toLocaleString("en-GB", { timeZone: this.zone, hourCycle: "h23", ...parts });
  }

  #offsetAt(time) {
    const [, sign, hours = 0, minutes = 0] =
      this.#format(time, { timeZoneName: "longOffset" }).match(/([+-])(\d\d):(\d\d)/) ?? [];
    return (sign === "-" ? -1 : 1) * (60 * hours + Number(minutes)) * 60_000;
  }
}
