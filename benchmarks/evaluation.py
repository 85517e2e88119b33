"""A whole evaluation of TLoRW and the baselines under each protocol, and the share of it that is not their work.

python benchmarks/evaluation.py DATA/gowalla-nyc
"""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from common import parser_of, tables_in

import placewalk


def measure(data: placewalk.Dataset, protocol: str) -> str:
    started = perf_counter()
    found = placewalk.evaluate(data, "tlorw", protocol=protocol)
    scored_s = perf_counter() - started
    methods_s = (found.timings["fit_s"] + found.timings["query_ms"] / 1000 * len(found.case_table)).sum()
    with TemporaryDirectory() as folder:
        found.save(folder)
    total_s = perf_counter() - started
    return (
        f"{protocol}: {total_s:.1f} s, of which methods {methods_s:.1f} s and the report {total_s - scored_s:.1f} s;"
        f" the harness takes {1 - methods_s / scored_s:.0%} before the report, {1 - methods_s / total_s:.0%} with it"
    )


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    data = placewalk.load(*tables_in(folder))
    placewalk.evaluate(placewalk.load(*placewalk.simulate_city(150, 200, 60)), "tlorw")  # compiles
    for protocol in ("replay", "vicinity", "holdout"):
        print(measure(data, protocol), flush=True)


if __name__ == "__main__":
    main()
