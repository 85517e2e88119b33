"""What only all the regions together can say: where each person has been, and how experienced people are."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from placewalk.arrays import row_numbers
from placewalk.data.building import with_columns
from placewalk.data.dataset import Dataset, datetimes
from placewalk.data.privacy import privacy_classes
from placewalk.data.standing import enough_experience, established_visitors, experience_of
from placewalk.regions.index import Description, Directory, Index, digests
from placewalk.regions.layout import Layout
from placewalk.regions.spool import Spool
from placewalk.regions.taste import TASTE_COLUMNS, latest, write_taste

_BUCKETS, _BUCKET_WIDTH = 256, 2**56  # Each bucket is a range of the people's digests.
_BUCKET = pl.col("key") // _BUCKET_WIDTH + _BUCKETS // 2
_MOST_ROWS = 4_000_000  # Buckets are read together up to this size.
_PEOPLE_COLUMNS = {"key": pl.Int64, "region": pl.Int32} | dict.fromkeys(("checkins", "venues", "experience"), pl.Int64)


def with_standing(dataset: Dataset, least_experience: float) -> Dataset:
    """Returns the dataset in which nobody with less experience is established, however young its own region is."""
    venues = dataset.venues
    established = dataset.established & (
        experience_of(dataset.checkins, dataset.visits, venues.sensitive) >= least_experience
    )
    if np.array_equal(established, dataset.established):
        return dataset
    venues = replace(venues, established_visitors=established_visitors(dataset.visits, established, len(venues)))
    return replace(dataset, established=established, venues=replace(venues, private=privacy_classes(venues.table())[0]))


class Survey(NamedTuple):
    """Holds what one region tells the census."""

    venues: pl.DataFrame  # the digests of its own venues
    people: pl.DataFrame  # a row for everyone who has a check-in there
    visits: pl.DataFrame  # what they may carry elsewhere

    @classmethod
    def of(cls, dataset: Dataset, layout: Layout, region: int, privacy: bool) -> "Survey":
        """Returns a region's survey. Venues in its margin, or carried from elsewhere, are not its own."""
        venues, visits, keys = dataset.venues, dataset.visits, digests(dataset.user_ids.series)
        is_own, is_own_cold = (
            layout.regions_at(each.lat, each.lon) == region for each in (venues, dataset.cold_venues)
        )
        own_ids = pl.concat([venues.ids.series.filter(is_own), dataset.cold_venues.ids.series.filter(is_own_cold)])

        user = row_numbers(visits.offsets)
        people = keys.to_frame().with_columns(
            region=region,
            checkins=np.bincount(user, visits.counts * is_own[visits.venues], dataset.user_count),
            venues=np.diff(visits.offsets),
            experience=experience_of(dataset.checkins, visits, venues.sensitive),
        )

        # What the world asks of an established account is not known yet, so the most that it can ask is assumed.
        is_guarded = with_standing(dataset, enough_experience(1.0, np.inf)).venues.private | venues.sensitive
        rows = np.flatnonzero((is_own & ~(is_guarded & privacy))[visits.venues])
        carried = venues.table().select("venue", "lat", "lon", "name", "category")[visits.venues[rows]]
        carried = carried.with_columns(
            keys.gather(user[rows]),
            user=dataset.user_ids.series.gather(user[rows]),
            time=datetimes(visits.last_times[rows]),
            visits=visits.counts[rows],
        )
        return cls(
            digests(own_ids).to_frame().with_columns(region=pl.lit(region, pl.Int32)),
            with_columns(people, _PEOPLE_COLUMNS),
            latest(with_columns(carried, TASTE_COLUMNS)),
        )


class Census:
    """Gathers the regions' surveys, then writes the files of taste, and then makes the index."""

    def __init__(self, parts: Path, scratch: Path) -> None:
        self._parts, self._people, self._taste = parts, Spool(scratch), Spool(scratch)
        self._venues: list[pl.DataFrame] = []
        self._homes: list[pl.DataFrame] = []
        self._starts: list[int] = []
        self._checkins: list[int] = []
        self._user_count = self._experience = self._squares = 0

    @property
    def least_experience(self) -> float:
        """The experience that a single fit would ask of an established account, or a little more."""
        return float(enough_experience(float(self._experience), float(self._squares)))

    def add(self, survey: Survey) -> None:
        """Takes in the survey of the next region."""
        self._venues.append(survey.venues)
        self._checkins.append(int(survey.people["checkins"].sum()))
        self._people.add(survey.people, _BUCKET)
        self._taste.add(survey.visits, _BUCKET)

    def add_friends(self, pairs: pl.DataFrame) -> None:
        """Takes in some friendships, which may be known already."""
        for rows in pairs.iter_slices(_MOST_ROWS // 4):
            for ends in (rows, rows.rename({"user": "friend", "friend": "user"})):
                self._taste.add(with_columns(ends.with_columns(digests(ends["user"])), TASTE_COLUMNS), _BUCKET)

    def write_taste(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """Writes each file, and yields its rows, and a row for each of its people in each of their regions."""
        for number, buckets in enumerate(self._taste.ranges(_BUCKETS, _MOST_ROWS)):
            rows, people = self._taste.read(buckets), self._people.read(buckets)
            friends = rows.drop_nulls("friend").group_by("key", "user", "friend").agg(pl.min("time"))
            rows = pl.concat([latest(rows.drop_nulls("venue")), with_columns(friends, TASTE_COLUMNS)])
            write_taste(rows, self._parts, number)
            self._starts.append((buckets.start - _BUCKETS // 2) * _BUCKET_WIDTH)
            self._add_experience(people)

            homes = people.sort("checkins", "region", descending=[True, False]).select("key", "region")
            # The first region keeps the friendships of those who have no check-in, so that a refit finds them.
            inactive = friends.select("key").unique().join(homes, "key", how="anti")
            self._homes.append(pl.concat([homes, inactive.with_columns(region=pl.lit(0, pl.Int32))]))
            yield rows, self._homes[-1]

    def index(self, layout: Layout, **fields: object) -> Index:
        """Returns the folder's index, given the fields of its description that the census does not know."""
        counts = {"checkins": self._checkins, "user_count": self._user_count, "taste_starts": self._starts}
        description = Description(self._parts.name, **layout._asdict(), **counts, **fields)  # type: ignore[arg-type]
        return Index(description, Directory.of(pl.concat(self._venues)), Directory.of(pl.concat(self._homes)))

    def _add_experience(self, people: pl.DataFrame) -> None:
        """A traveller's experience is at least that in any one region, and at most the number of all their venues."""
        least = pl.max("experience")
        most = pl.when(pl.len() == 1).then(least).otherwise(pl.sum("venues"))
        bounds = people.group_by("key").agg(least=least, most=most)
        self._user_count += len(bounds)
        self._experience += int(bounds["least"].sum())
        self._squares += int((bounds["most"] ** 2).sum())
