"""Times `placewalk.load` on a simulated GeoParquet in Overture's layout, beside pandas and shapely decoding it.

The peer only reads the file and finds each venue's position. `load` also builds the Dataset, with privacy and zones.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import polars as pl
import shapely
from common import parser_of, seconds_of

import placewalk
from placewalk.data.categories import KINDS

CITY_COUNT = 200
CATEGORY_COUNT = 2000  # Overture has about as many.


def write_catalogue(path: Path, count: int) -> tuple[float, float]:
    """Writes venues that lie in many cities, city by city, and returns the centre of the first."""
    random = np.random.default_rng(0)
    centres = random.uniform((30, -120), (48, -75), (CITY_COUNT, 2))
    lat, lon = (centres[np.sort(random.integers(CITY_COUNT, size=count))] + random.normal(0, 0.05, (count, 2))).T
    labels = pl.Series([f"style{number}_{KINDS[number % len(KINDS)]}" for number in range(CATEGORY_COUNT)])
    primary, alternate = (labels.gather(random.zipf(1.3, count) % CATEGORY_COUNT) for _ in range(2))
    number = pl.int_range(count)
    table = pl.select(
        id=pl.format("08f{}-{}", number.hash(1), number.hash(2)),
        geometry=pl.Series(shapely.to_wkb(shapely.points(lon, lat)).tolist()),
        bbox=pl.struct(xmin=pl.Series(lon), xmax=pl.Series(lon), ymin=pl.Series(lat), ymax=pl.Series(lat)),
        names=pl.struct(primary=pl.format("Venue {} & Sons", number)),
        categories=pl.struct(primary=primary, alternate=pl.concat_list(alternate)),
        confidence=pl.Series(random.random(count)),
        websites=pl.concat_list(pl.format("https://example.org/{}", number)),
        operating_status=pl.when(number % 50 == 0).then(pl.lit("permanently_closed")).otherwise(pl.lit("open")),
    )
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": {"encoding": "WKB"}}}
    table.write_parquet(path, metadata={"geo": json.dumps(geo)})
    return tuple(centres[0])


def main() -> None:
    parser = parser_of(__doc__)
    parser.add_argument("--venues", type=int, default=1_000_000)
    count = parser.parse_args().venues
    with TemporaryDirectory() as folder:
        write_catalogue(small := Path(folder, "small.parquet"), 100)
        placewalk.load(venues=small)  # It compiles the kernels, or reads them from the cache.
        lat, lon = write_catalogue(path := Path(folder, "places.parquet"), count)
        whole = seconds_of(placewalk.load, venues=path)
        city = seconds_of(placewalk.load, venues=path, bbox=(lat - 0.2, lon - 0.2, lat + 0.2, lon + 0.2))
        peer = seconds_of(lambda: shapely.bounds(shapely.from_wkb(pd.read_parquet(path)["geometry"])))
    print(f"{count:,} venues: placewalk.load {whole:.2f} s, pandas and shapely {peer:.2f} s, ratio {whole / peer:.2f}")
    print(f"Cut to one city of {CITY_COUNT}: {city:.2f} s")


if __name__ == "__main__":
    main()
