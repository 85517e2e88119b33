// The contents of each section of the operator's page, from the answer of its route.

import { element } from "../shared/dom.js";
import { counted, duration } from "../shared/format.js";

const SHOWN_RANKS = 10;
const NONE = "–";

const number = (value) => value.toLocaleString("en");
const percent = (share) => (share === null ? NONE : `${(100 * share).toFixed(1)}%`);
const points = (share) => `${share < 0 ? "−" : "+"}${Math.abs(100 * share).toFixed(1)}`;
const ago = (time) => `${duration((Date.now() - new Date(time)) / 1000)} ago`;
const warning = (text) => element("p", { className: "warning" }, text);
const note = (...parts) => element("p", { className: "note" }, ...parts);
const code = (text) => element("code", {}, text);

/** Returns the nodes for the answers of /v1/model and /v1/map/overview. */
export function modelSection(model, { latest_checkin }) {
  const { refused, weights } = model;
  const refusals = [model, ...Object.values(model.variants)].filter((each) => each.refused);
  return [
    !model.database_up && warning("The database is down or full. Lists are served, but writes are refused."),
    !model.privacy && warning("This model was fitted without privacy."),
    ...refusals.map((each) =>
      warning(`A newer ${each.file} was refused ${ago(each.refused.time)}: ${each.refused.reason}`),
    ),
    figures([
      ["Method", model.method, model.methods.length > 1 && `also ${model.methods.slice(1).join(", ")}`],
      ["Check-ins", number(model.checkins), "as fitted"],
      ["Users", number(model.users)],
      ["Venues", number(model.venues)],
    ]),
    element("h3", {}, "Freshness"),
    figures([
      ["Opened", ago(model.opened), refused ? "a newer file was refused" : "from the latest file"],
      ["Refits", model.refit_every_s ? `every ${duration(model.refit_every_s)}` : "not scheduled"],
      ["Followed tables", model.follow_lag_s === null ? "none" : `read ${duration(model.follow_lag_s)} ago`],
      [
        "Latest check-in",
        latest_checkin ? ago(latest_checkin) : "none",
        `${counted(model.last_write, "write")} applied`,
      ],
    ]),
    weights && note(weightsText(weights)),
    note(code(model.file), " has the id ", code(model.id), `, and is served by ${counted(model.workers, "worker")}.`),
  ];
}

/** Returns the nodes for the answer of /v1/quality. */
export function qualitySection(quality) {
  const answers = figures([
    ["Answers", number(quality.answers), "since the service started"],
    ["Empty", percent(quality.empty_share)],
    ["From the fallback alone", percent(quality.fallback_share)],
  ]);
  if (quality.kept_days === null)
    return [answers, note("Start the service with ", code("--measure"), " to see how often lists lead somewhere.")];
  const within = `within ${counted(quality.window_hours, "hour")}`;
  const outcomes = figures([
    ["Measured lists", number(quality.lists), `kept for ${counted(quality.kept_days, "day")}`],
    ["Led to a check-in", percent(quality.checkin_rate), within],
    ["Led to a save", percent(quality.save_rate), within],
  ]);
  return [answers, outcomes, quality.by_rank.length > 0 && rankTable(quality.by_rank.slice(0, SHOWN_RANKS))];
}

/** Returns the nodes for the answer of /v1/experiments. */
export function experimentSection({ experiment, variants, warnings }) {
  if (experiment === null) return [note("No experiment has been started.")];
  const rows = variants.map(({ name, share, users, lists, rate, difference, verdict }) => [
    name,
    element("span", { className: "verdict", dataset: { verdict } }, verdict),
    percent(share),
    number(users),
    number(lists),
    estimate(rate, percent),
    estimate(difference, points),
  ]);
  return [
    ...warnings.map(warning),
    table(["Variant", "Verdict", "Share", "Users", "Lists", "Success rate", "Difference, in points"], rows),
    note("A list succeeds if it leads to a check-in or a save. The ranges are 95% intervals over users."),
  ];
}

function weightsText({ moves, old, new: fresh, kept_old }) {
  const scores = `${fresh.toFixed(3)} against ${old.toFixed(3)} for the old, in reciprocal rank on ${counted(moves, "held-out move")}`;
  return `At the last refit the new weights scored ${scores}. The ${kept_old ? "old" : "new"} weights are in use.`;
}

function rankTable(ranks) {
  const highest = Math.max(...ranks.map(({ lists, checkins }) => checkins / lists)) || 1;
  const rows = ranks.map(({ rank, lists, checkins, saves }) => [
    `${rank}`,
    number(lists),
    percent(saves / lists),
    percent(checkins / lists),
    element("meter", { max: highest, value: checkins / lists, ariaHidden: "true" }),
  ]);
  return table(["Rank", "Lists", "Saves", "Check-ins", ""], rows);
}

function estimate(figure, worded) {
  if (figure === null) return NONE;
  return element(
    "span",
    {},
    worded(figure.value),
    element("small", {}, ` ${worded(figure.low)} to ${worded(figure.high)}`),
  );
}

function figures(rows) {
  const figure = ([name, value, remark]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value, remark && element("small", {}, remark)));
  return element("dl", {}, ...rows.map(figure));
}

function table(headings, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = element("tbody", {}, ...rows.map((cells) => row("td", cells)));
  return element(
    "div",
    { className: "scroller" },
    element("table", {}, element("thead", {}, row("th", headings)), body),
  );
}
