"""How often a search finds the venue that was meant in its top three.

    python benchmarks/search.py DATA/gowalla-nyc DATA/osm-copenhagen

A folder has venues.*, and optionally checkins.* and friends.*. Each search is by a newcomer about 500 m from a named
public venue drawn at random. The slips are simulated: one letter of the name is dropped, doubled, changed or swapped.
"""

import random
import string
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from common import parser_of, print_table, tables_in

import placewalk
from placewalk.geo import jittered, points


def with_slip(name: str, rng: random.Random) -> str:
    """Returns the name with one slip, at any letter."""
    at = rng.choice([index for index, letter in enumerate(name) if letter.isalpha()] or [0])
    before, letter, after = name[:at], name[at], name[at + 1 :]
    typed = [after, 2 * letter + after, rng.choice(string.ascii_lowercase) + after, after[:1] + letter + after[1:]]
    return before + rng.choice(typed)


TYPING: dict[str, Callable[[str, random.Random], str]] = {
    "The name": lambda name, rng: name,
    "With a slip": with_slip,
    "First 4 letters": lambda name, rng: name[:4],
    "First 6": lambda name, rng: name[:6],
    "First half": lambda name, rng: name[: max(len(name) // 2, 4)],
}


def rows(folders: list[Path], method: str, count: int) -> Iterator[list[str]]:
    """Yields each folder's share of venues found. In brackets, another branch of the same name counts too."""
    for folder in folders:
        data = placewalk.load(*tables_in(folder))
        model, rng = placewalk.fit(data, method), random.Random(0)
        public = (part.table().filter(~part.private & ~part.closed) for part in (data.venues, data.cold_venues))
        venues = pl.concat(public).drop_nulls("name").sample(count, seed=0)
        lat, lon = jittered(points(venues["lat"].to_numpy(), venues["lon"].to_numpy()), 400, np.random.default_rng(0))
        cells = []
        for typed in TYPING.values():
            found = namesakes = 0
            for venue, name, *near in zip(venues["venue"], venues["name"], lat, lon, strict=True):
                places = model.recommend(near=near, text=typed(name, rng)[:200], k=3)
                found += venue in [place.venue for place in places]
                namesakes += name in [place.name for place in places]
            cells.append(f"{found / count:.1%} ({namesakes / count:.1%})")
        yield [folder.name, *cells]


def main() -> None:
    """Prints the table."""
    parser = parser_of(__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--method", default="blend")
    parser.add_argument("--searches", type=int, default=1000)
    arguments = parser.parse_args()
    print_table(
        "Found in the top three", ["Data", *TYPING], rows(arguments.folders, arguments.method, arguments.searches)
    )


if __name__ == "__main__":
    main()
