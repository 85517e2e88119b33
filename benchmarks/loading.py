"""Times `placewalk.load` beside `pandas.read_csv` with dates parsed, on a folder's checkins.tsv in SNAP's layout."""

from pathlib import Path

import pandas as pd
from common import parser_of, seconds_of

import placewalk


def best_seconds(work) -> float:
    return min(seconds_of(work) for _ in range(2))


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    path = next(parser.parse_args().folder.glob("checkins.tsv*"))
    names = ["user", "time", "lat", "lon", "venue"]
    ours = best_seconds(lambda: placewalk.load(path))
    theirs = best_seconds(lambda: pd.read_csv(path, sep="\t", names=names, parse_dates=["time"]))
    print(f"placewalk.load {ours:.2f} s, pandas.read_csv {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
