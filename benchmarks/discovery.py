"""Measures similar places and itineraries on one dataset.

    python benchmarks/discovery.py similar FOLDER    against sgwalk, at predicting held-out people's shared venues
    python benchmarks/discovery.py outings FOLDER    against the best next stop each time, on real outings
    python benchmarks/discovery.py speed FOLDER      each question's time, and its ratio to a plain recommendation

With --validation, the test part is dropped and the same cut is made again in the rest, for choosing settings.
"""

from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
from common import median_seconds, parser_of, tables_in

import placewalk
from placewalk.data.building import subset
from placewalk.data.categories import family_of, kind_of
from placewalk.data.dataset import Dataset
from placewalk.data.moves import moves
from placewalk.geo import distance_m

CASES = 400
Outing = tuple[str, datetime, list[int]]  # the user, when they leave the first venue, and the venues


def measure_similar(data: Dataset, validation: bool) -> None:
    """Holds out a third of the people. A list is good if its venues share many of those people with the subject."""
    part = np.random.default_rng(0).integers(3, size=data.user_count)
    held_out = part == int(validation)
    train = subset(data, (part > int(validation))[data.checkins.user])
    visited = data.visited_matrix()[held_out]
    shared = (visited.T @ visited).tocsr()
    people = shared.diagonal()
    known = train.venues
    is_subject = ~known.private & ~known.sensitive & (known.established_visitors >= 5)
    subjects = [venue for venue in known.ids.series.filter(is_subject) if people[data.venues.ids.find(venue)] >= 3]
    subjects = np.random.default_rng(0).permutation(subjects)[:CASES].tolist()
    table = data.venues.table()
    families = np.array([family_of(kind_of(category, name)) for category, name in table["category", "name"].rows()])

    print(f"{len(subjects)} venues. Of the top ten: the same family, mean cosine of held-out visitors, people shared")
    for name, model in (("blend", placewalk.fit(train, lessons=0)), ("sgwalk", placewalk.fit(train, "sgwalk"))):
        same_family, cosines, counts = [], [], []
        for subject in subjects:
            venue, found = data.venues.ids.find(subject), data.venues.ids.find_all(model.similar(subject)["venue"])
            both = shared[[venue]].toarray()[0, found]
            counts.append(both.mean())
            cosines.append((both / np.sqrt(people[venue] * np.maximum(people[found], 1))).mean())
            if families[venue]:
                same_family.append((families[found] == families[venue]).mean())
        print(f"{name:8} {np.mean(same_family):.1%}  {np.mean(cosines):.4f}  {np.mean(counts):.2f}")


def split_outings(data: Dataset, validation: bool) -> tuple[Dataset, list[Outing]]:
    """Returns the first four fifths of the check-ins, and the later outings of three to eight distinct venues."""
    times = data.checkins.time
    cut, stop = np.quantile(times, [0.64, 0.8] if validation else [0.8, 1.0])
    train = subset(data, times < cut, cut)
    is_usable = np.zeros(data.venue_count, bool)
    is_usable[data.venues.ids.find_all(train.venues.ids.series.filter(~train.venues.private))] = True
    starts = moves(data.checkins)
    starts = starts[(times[starts] >= cut) & (times[starts + 1] <= stop)]
    outings = []
    for run in np.split(starts, np.flatnonzero(np.diff(starts) > 1) + 1):
        venues = data.checkins.venue[run[0] : run[-1] + 2].tolist()
        if 3 <= len(venues) <= 8 and len(set(venues)) == len(venues) and is_usable[venues].all():
            time = datetime.fromtimestamp(times[run[0] + 1] - 600, UTC)
            outings.append((data.user_ids[data.checkins.user[run[0]]], time, venues))
    return train, outings


def greedy(model: placewalk.Model, user: str, at: str, end: str | None, time: datetime, stops: int) -> Iterator[str]:
    """Yields the best next stop each time, an hour apart."""
    used = [at, *([end] if end else [])]
    for stop in range(stops):
        now = datetime.fromtimestamp(time.timestamp() + 3600 * stop, UTC)
        (place,) = model.recommend(user, at=at, time=now, k=1, exclude=used, visited="include")
        used.append(at := place.venue)
        yield at


def planned(model: placewalk.Model, user: str, at: str, end: str | None, time: datetime, stops: int) -> list[str]:
    """Returns an itinerary's stops. Real outings pass offices and stations and known places, so it may too."""
    trip = model.itinerary(user, at=at, end=end, time=time, stops=stops, visited="include", destinations_only=False)
    return [stop.venue for stop in trip]


def score_outings(
    data: Dataset, model: placewalk.Model, outings: list[Outing], plan: Callable, knows_end: bool
) -> np.ndarray:
    """Returns each outing's share of stops found, pairs-F1, walk, and share of distinct kinds."""
    rows, venues = [], data.venues
    for user, time, real in outings:
        end = venues.ids[real[-1]] if knows_end else None
        stops = real[1 : len(real) - knows_end]
        found = venues.ids.find_all(list(plan(model, user, venues.ids[real[0]], end, time, len(stops)))).tolist()
        route = [real[0], *found, *real[len(stops) + 1 :]]
        pairs = set(combinations(route, 2)) & set(combinations(real, 2))
        walk_m = sum(distance_m(venues.lat[a], venues.lon[a], venues.lat[b], venues.lon[b]) for a, b in pairwise(route))
        kinds = set(map(kind_of, venues.category_names(np.array(found)), venues.names.take(np.array(found))))
        hits, pair_count = len(set(found) & set(stops)), len(real) * (len(real) - 1) / 2
        rows.append((hits / len(stops), len(pairs) / pair_count, walk_m, len(kinds) / len(stops)))
    return np.array(rows)


def measure_outings(data: Dataset, validation: bool) -> None:
    """Plans each later outing from its user, start, time and length, with and without its end."""
    train, outings = split_outings(data, validation)
    model = placewalk.fit(train)
    print(f"{len(outings)} outings. Stops found (standard error), pairs-F1, metres in a straight line, distinct kinds")
    for knows_end in (False, True):
        for plan in (greedy, planned):
            scores = score_outings(data, model, outings, plan, knows_end)
            (found, pairs, walk_m, kinds), error = scores.mean(axis=0), scores[:, 0].std() / np.sqrt(len(scores))
            title = f"{plan.__name__}, {'end given' if knows_end else 'no end'}"
            print(f"{title:20} {found:.3f} ({error:.3f})  {pairs:.3f}  {walk_m:5.0f}  {kinds:.0%}")


def measure_speed(data: Dataset, validation: bool) -> None:
    """Asks from the places and times of real check-ins."""
    model, checkins = placewalk.fit(data, lessons=0), data.checkins
    is_public = ~data.venues.private[checkins.venue]
    asked = [
        {
            "user": data.user_ids[checkins.user[row]],
            "near": (checkins.lat[row], checkins.lon[row]),
            "time": datetime.fromtimestamp(checkins.time[row], UTC),
            "venue": data.venues.ids[checkins.venue[row]],
        }
        for row in np.random.default_rng(0).choice(np.flatnonzero(is_public), 200)
    ]
    asked = [each for each in asked if len(model.recommend(near=each["near"], k=200)) == 200]
    questions = {
        "recommend": lambda each: model.recommend(each["user"], each["near"], time=each["time"]),
        "itinerary, 5 stops": lambda each: model.itinerary(each["user"], each["near"], time=each["time"], stops=5),
        "itinerary, 4 hours": lambda each: model.itinerary(each["user"], each["near"], time=each["time"], minutes=240),
        "similar": lambda each: model.similar(each["venue"]),
        "trending": lambda each: model.trending(each["near"], time=each["time"]),
        "categories": lambda each: model.categories(each["near"]),
    }
    seconds = {name: median_seconds(question, asked) for name, question in questions.items()}
    for name, each in seconds.items():
        print(f"{name:20} {1000 * each:7.2f} ms  {each / seconds['recommend']:5.0f} times a recommendation")


def main() -> None:
    measures = {"similar": measure_similar, "outings": measure_outings, "speed": measure_speed}
    parser = parser_of(__doc__)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--validation", action="store_true")
    arguments = parser.parse_args()
    measures[arguments.measure](placewalk.load(*tables_in(arguments.folder)), arguments.validation)


if __name__ == "__main__":
    main()
