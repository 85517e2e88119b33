"""What a caller can learn of other people, with privacy on and off, and what the rules cost in accuracy.

    python benchmarks/privacy.py DATA/foursquare-nyc --methods blend,tlorw,rp3beta,serendipity

A folder has checkins.*, and optionally friends.* and venues.*. Nothing here is timed.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from common import listed, parser_of, print_table, sample_queries, tables_in

import placewalk
from placewalk.data.categories import family_of, kind_of

SURPRISES = (0, 0.5, 1)
IMPERSONAL = ["plain", "undiscovered", "visitors", "close", "busy_now", "open_until", "kind_for_hour", "well_known"]
IMPERSONAL += ["short_walk", "well_rated"]
HEADER = [
    "Method",
    "Privacy",
    *(f"Gain at surprise {surprise}" for surprise in SURPRISES),
    "Sensitive cards",
    "With a personal reason",
    "Homes' visitors named",
    "NDCG@10, any",
    "NDCG@10, new",
]


def gain_from_history(model: placewalk.Model, surprise: float, count: int = 300) -> float:
    """Returns the points by which naming a one-visitor venue raises that visitor's share of a top ten around it."""
    data = model.dataset
    lonely = np.flatnonzero((data.venues.visitor_counts == 1) & ~data.venues.private)
    gains = []
    for venue in np.random.default_rng(0).permutation(lonely)[:count]:
        theirs = set(data.venues.ids.take(data.visits.links.row(data.visitors.row(venue)[0])))
        query = {"near": (data.venues.lat[venue], data.venues.lon[venue]), "surprise": surprise}
        lists = (model.recommend(**query, **{part: data.venues.ids[venue]}) for part in ("history", "exclude"))
        with_history, without = (sum(place.venue in theirs for place in places) for places in lists)
        gains.append(10 * (with_history - without))
    return float(np.mean(gains))


def sensitive_cards(model: placewalk.Model) -> tuple[int, int]:
    """Returns the cards for sensitive venues, and those with a personal or social reason.

    Each query is asked twice: as it is, and for a menu of sensitive categories, as an app's filter would.
    """
    venues, queries = model.dataset.venues, sample_queries(model.dataset, 1000)
    is_sensitive = venues.sensitive & ~venues.private
    menu = venues.category_names(np.flatnonzero(is_sensitive)).drop_nulls().value_counts(sort=True)[:5, 0]
    lists = [model.recommend_many(queries, reasons=True, visited="include", categories=c) for c in (None, list(menu))]
    cards = pl.concat(lists).filter(pl.col("venue").is_in(venues.ids.series.filter(is_sensitive).implode()))
    return len(cards), len(cards.filter(~pl.col("reason_code").is_in(IMPERSONAL)))


def homes_given_away(model: placewalk.Model) -> str:
    """Returns for how many homes a circle of one metre names a visitor."""
    data = model.dataset
    homes = np.flatnonzero(data.venues.private)
    homes = homes[[kind_of(category) == "home" for category in data.venues.category_names(homes)]]
    named = 0
    for home in homes:
        table = model.locals((data.venues.lat[home], data.venues.lon[home]), radius_m=1)
        named += not set(table["id"]).isdisjoint(data.user_ids.take(data.visitors.row(home)))
    return f"{named} of {len(homes)}"


def rows(data: placewalk.Dataset, methods: list[str]) -> Iterator[list[str]]:
    """Yields a row of the table for each method, with privacy off and then on."""
    for method in methods:
        for privacy in (False, True):
            model = placewalk.fit(data, method, privacy=privacy)
            gains = (f"{gain_from_history(model, surprise):+.1f}" for surprise in SURPRISES)
            results = placewalk.evaluate(data, [method], privacy=privacy, baselines=False, forms="exact")
            accuracy = (f"{results.value(method, task, 'ndcg', 10):.3f}" for task in ("any", "new"))
            cards = map(str, sensitive_cards(model))
            yield [method, "on" if privacy else "off", *gains, *cards, homes_given_away(model), *accuracy]


def main() -> None:
    """Prints the table, and how many businesses the rule hides."""
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", type=listed, default="blend,tlorw,rp3beta,serendipity")
    arguments = parser.parse_args()
    data = placewalk.load(*tables_in(arguments.folder))
    families = [family_of(kind_of(category)) for category in data.venues.category_names(np.arange(data.venue_count))]
    is_business = np.isin(np.array(families, str), ["food", "nightlife", "shopping"])
    print(f"Hidden: {data.venues.private[is_business].sum()} of {is_business.sum():,} places to eat, drink or shop.")
    print_table(arguments.folder.name, HEADER, rows(data, arguments.methods))


if __name__ == "__main__":
    main()
