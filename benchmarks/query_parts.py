"""The time of a query with one more part, over that of a plain query in the same run.

    python benchmarks/query_parts.py DATA/gowalla-nyc X46
    python benchmarks/query_parts.py city.placewalk

A folder has checkins.*, and optionally friends.* and venues.*; a file is a fitted model. The queries are of people
with two friends or more, at their own check-ins. All are shuffled, so that a noisy machine slows each part alike.
"""

import math
import random
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from common import arguments_of, duration, parser_of, print_table, sample_queries, seconds_of, tables_in

import placewalk

_KILOMETRE = 1 / 111.2  # in degrees of latitude


def variants(model: placewalk.Model, query: dict[str, Any]) -> dict[str, dict[str, Any]] | None:
    """Returns the query with each part in turn, or None if it has too few friends or places for them all."""
    data, (lat, lon) = model.dataset, query["near"]
    friends, places = data.friends.row(data.user_ids.find(query["user"]))[:2], model.recommend(**query)
    names = [place.name or place.category for place in places if place.name or place.category]
    if len(friends) < 2 or not places.cursor or not names:
        return None
    east = _KILOMETRE / math.cos(math.radians(lat))
    box = (lat - _KILOMETRE, lon - east, lat + _KILOMETRE, lon + east)
    parts = {
        "plain": {},
        "two companions": {"companions": [data.user_ids[friend] for friend in friends]},
        "a 2 km box": {"bbox": box, "near": None, "at": None},
        "text": {"text": names[-1][:60]},
        "text, 3 letters": {"text": names[-1][:3]},
        "page two": {"after": places.cursor},
        "boost": {"boost": {places[-1].venue: 2}},
        "among": {"among": [place.venue for place in places]},
        "destinations_only": {"destinations_only": True},
        "max_per_category": {"max_per_category": 2},
    }
    return {name: query | part for name, part in parts.items()}


def ratios(source: Path, method: str, count: int) -> Iterator[list[str]]:
    """Yields each part's median time, and its ratio to a plain query's."""
    model = (
        placewalk.fit(placewalk.load(*tables_in(source)), method) if source.is_dir() else placewalk.open_model(source)
    )
    queries = arguments_of(sample_queries(model.dataset, count))
    tasks = [task for query in queries for task in (variants(model, query) or {}).items()]
    times: dict[str, list[float]] = {name: [] for name, _ in tasks}
    for name, asked in random.Random(0).sample(tasks, len(tasks)):
        times[name].append(seconds_of(model.recommend, **asked))
    for name, seconds in times.items():
        yield [name, duration(median(seconds)), f"{median(seconds) / median(times['plain']):.2f}"]


def main() -> None:
    """Prints a table for each source."""
    parser = parser_of(__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--method", default="blend")
    parser.add_argument("--queries", type=int, default=2000)
    arguments = parser.parse_args()
    for source in arguments.sources:
        print_table(source.name, ["Part", "Median", "Over plain"], ratios(source, arguments.method, arguments.queries))


if __name__ == "__main__":
    main()
