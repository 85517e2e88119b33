"""A small random town, a live method to rank it, and a plain-Python twin of the ranking path to check it against."""

import json
import math
import random
import zlib
from collections import Counter
from datetime import datetime

import numpy as np
import polars as pl
from rapidfuzz.distance import OSA

import placewalk
from placewalk.data.building import build_dataset
from placewalk.data.categories import kind_of
from placewalk.geo import distance_m

CENTRE = (55.68, 12.57)
WORDS = ["golden", "garden", "harbour", "nordic", "royal", "corner", "little"]
FAMILIES = {"Ramen": "food", "Bakery": "food", "Pub": "nightlife", "Museum": "culture", "Office": None, "Home": None}
HOURS = {"07:00-15:00": (7, 15), "17:00-23:00": (17, 23), "00:00-12:00": (0, 12), None: (0, 0)}
FRIENDS = ["bob", "cat"]


def liking(user, venue):
    """A fixed number from 1 to 2 for each person's index and venue's id."""
    return float(np.float32(1 + zlib.crc32(f"{venue} {user}".encode()) * 2654435761 % 2**20 / 2**20))


class Shortlisting(placewalk.Method):
    """A live method that, like blend, scores only as many of the eligible venues as it must."""

    def update(self, state, changes):
        state.derived(venue_ids).extend(change.name.split()[-1] for change in changes.venues)

    def score(self, state, block):
        ids, scores = state.derived(venue_ids), np.full(len(block.venues), np.nan, np.float32)
        for q, user in enumerate(block.user):
            pairs = [pair for pair in range(*block.offsets[q : q + 2]) if block.eligible[pair]]
            likings = {pair: liking(user, ids[block.venues[pair]]) for pair in pairs}
            shortlist = sorted(pairs, key=likings.get, reverse=True)[: self.room(block.depth[q])]
            for pair in {*shortlist, *set(block.required.tolist()).intersection(pairs)}:
                scores[pair] = likings[pair]
        return scores

    def room(self, depth):
        return depth


class Thorough(Shortlisting):
    """A live method that scores every eligible venue."""

    def room(self, depth):
        return None


def venue_ids(state):
    return [*state.dataset.venues.ids.series, *state.dataset.cold_venues.ids.series]


class Town:
    """Has visited, cold, added, closed and private venues. A name ends in its venue's id."""

    def __init__(self, seed=0):
        rng = random.Random(seed)
        self.venues = [self._venue(f"v{number:03}", rng) for number in range(150)]
        people = ["ann", *FRIENDS, "dan", "eve"]
        self.visited = {person: {venue["venue"] for venue in rng.sample(self.venues[:100], 25)} for person in people}

    def _venue(self, venue, rng):
        attributes = {"price": rng.randint(1, 4), "wheelchair": rng.choice(["yes", "no"])}
        return {
            "venue": venue,
            "lat": CENTRE[0] + rng.uniform(-0.02, 0.02),
            "lon": CENTRE[1] + rng.uniform(-0.03, 0.03),
            "name": " ".join([*rng.sample(WORDS, 2), venue]).title().replace("V", "v"),
            "category": (category := rng.choice(list(FAMILIES))),
            "hours": rng.choice(list(HOURS)),
            "attributes": attributes if rng.random() < 0.8 else None,
            "closed": rng.random() < 0.05,
            "public": category != "Home",
        }

    def model(self, method):
        checkins = pl.DataFrame([{"user": user, "venue": v} for user, seen in self.visited.items() for v in seen])
        friends = pl.DataFrame({"user": "ann", "friend": FRIENDS})
        rows = [row | {"attributes": row["attributes"] and json.dumps(row["attributes"])} for row in self.venues[:130]]
        model = placewalk.fit(build_dataset(checkins, friends, pl.DataFrame(rows)), method)
        for row in self.venues[130:]:
            details = {name: row[name] for name in ("name", "category", "hours", "attributes", "public")}
            model.add_venue(row["venue"], (row["lat"], row["lon"]), **details)
            if row["closed"]:
                model.close_venue(row["venue"])
        return model

    def ranked(self, indices, user=None, near=None, time=None, arrive=None, **options):
        """Returns the ids of the whole list. `indices` maps a user's id to their index."""
        is_lookup, time = "text" in options or "among" in options, arrive or time
        options = {"open": "any" if is_lookup else "likely", "visited": "include" if is_lookup else "exclude"} | options
        vicinity = [venue for venue in self.venues if _is_inside(venue, near, options)]
        tiers = {venue["venue"]: _match(venue, options["text"]) if "text" in options else 1 for venue in vicinity}
        eligible = [venue for venue in vicinity if tiers[venue["venue"]] and self._passes(venue, user, time, options)]
        people = [indices.get(person, -1) for person in (user, *options.get("companions", ()))]
        scores = _group_scores(people, [venue["venue"] for venue in eligible])
        for venue in eligible:
            scores[venue["venue"]] *= options.get("boost", {}).get(venue["venue"], 1)
            if time and options["open"] == "likely" and not venue["hours"] and venue["category"] != "Home":
                alike = [each for each in vicinity if each["category"] == venue["category"] and each["hours"]]
                scores[venue["venue"]] *= (1 + sum(_is_open(each, time) for each in alike)) / (1 + len(alike))
        if "bbox" in options and near is None:
            scores = _spread(scores, eligible, options["bbox"])
        listed, used = [], Counter()
        for venue in sorted(eligible, key=lambda venue: (-tiers[venue["venue"]], -scores[venue["venue"]])):
            used[venue["category"]] += 1
            if used[venue["category"]] <= options.get("max_per_category", math.inf):
                listed.append(venue["venue"])
        return listed

    def _passes(self, venue, user, time, options):
        is_own, category = venue["venue"] in self.visited.get(user, ()), venue["category"]
        is_visited = is_own or venue["venue"] in options.get("history", ())
        names = {category.lower(), FAMILIES[category]}
        is_open = time and _is_open(venue, time)
        opening = {"any": True, "likely": is_open or not venue["hours"], "known": is_open}
        visiting = {"include": True, "exclude": not is_visited, "only": is_visited}
        return all(
            [
                not venue["closed"],
                category != "Home" or is_own,
                venue["venue"] not in options.get("exclude", ()),
                "categories" not in options or names.intersection(options["categories"]),
                not names.intersection(options.get("exclude_categories", ())),
                not options.get("destinations_only") or FAMILIES[category],
                not time or opening[options["open"]],
                visiting[options["visited"]],
                all(
                    _meets((venue["attributes"] or {}).get(key), want) for key, want in options.get("where", {}).items()
                ),
            ]
        )


def _is_inside(venue, near, options):
    radius_m = options.get("radius_m", math.inf if "among" in options or "bbox" in options else 2000)
    south, west, north, east = options.get("bbox", (-90, -180, 90, 180))
    is_near = near is None or distance_m(*near, venue["lat"], venue["lon"]) < radius_m
    is_in_box = south <= venue["lat"] <= north and west <= venue["lon"] <= east
    return is_near and is_in_box and venue["venue"] in options.get("among", [venue["venue"]])


def _is_open(venue, time):
    opens, shuts = HOURS[venue["hours"]]
    return opens <= datetime.fromisoformat(time).hour < shuts


def _meets(value, wanted):
    if isinstance(wanted, dict):
        return value is not None and wanted.get("min", 0) <= value <= wanted.get("max", 9)
    return value in (wanted if isinstance(wanted, list) else [wanted])


def _match(venue, text):
    """Returns the tier: the whole name, whole words, the name begun, with a slip, words begun, with a slip, or 0."""
    wanted, name = text.lower().split(), venue["name"].lower()
    words, typed, whole = [*name.split(), venue["category"].lower()], "".join(wanted), name.replace(" ", "")

    def has_slip(one, other, shortest=5):
        return len(one) >= shortest and OSA.distance(one, other) <= 1

    def of_word(one):
        return max(5 if one == word else 2 if word.startswith(one) else has_slip(one, word) for word in words)

    begun = 4 if kind_of(text) else 5
    by_name = 6 if typed == whole else begun if whole.startswith(typed) else 3 * has_slip(typed, whole, 4)
    return max(by_name, min(map(of_word, wanted)))


def _group_scores(people, venues):
    if len(people) == 1:
        return {venue: liking(people[0], venue) for venue in venues}
    best = {person: max((liking(person, venue) for venue in venues), default=1) for person in people}
    pleasures = {venue: [liking(person, venue) / best[person] for person in people] for venue in venues}
    return {venue: min(each) + 0.01 * sum(each) / len(each) for venue, each in pleasures.items()}


def _spread(scores, venues, box):
    south, west, north, east = box
    spread, listed = {}, Counter()
    for venue in sorted(venues, key=lambda venue: -scores[venue["venue"]]):
        cell = int(5 * (venue["lat"] - south) / (north - south)), int(5 * (venue["lon"] - west) / (east - west))
        listed[cell] += 1
        spread[venue["venue"]] = scores[venue["venue"]] / min(listed[cell], 9) ** 2
    return spread
