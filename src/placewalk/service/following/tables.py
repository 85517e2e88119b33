"""The tables that a service follows, and reading them by the rules of `load`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl
import sqlalchemy as sa

from placewalk.data.building import build_dataset
from placewalk.data.dataset import Dataset
from placewalk.data.io.headers import ColumnSpec
from placewalk.data.io.schemas import CHECKINS, FEEDBACK, VENUES
from placewalk.data.loading import read
from placewalk.data.loading.reading import TableReader
from placewalk.data.loading.times import TimeReader
from placewalk.errors import InputError
from placewalk.storage.database import url_of

READ_TIME_LABEL = "tables_read"  # A model that was refitted from the tables notes when it began to read them.
_SCHEMAS = {schema.name: schema for schema in (VENUES, CHECKINS, FEEDBACK)}
_TIMEOUTS = {"connect_timeout": "5", "tcp_user_timeout": "30000", "keepalives_idle": "10"}


@dataclass(frozen=True)
class FollowedTables:
    """Names an app's database, its tables by kind, and what the user said about their columns."""

    url: sa.URL
    tables: Mapping[str, str]  # The venues come first, so that a new one is known before its first check-in.
    columns: Mapping[str, str] = field(default_factory=dict)
    attributes: Sequence[str] = ()

    @classmethod
    def parse(
        cls,
        checkins: str | None,
        feedback: str | None = None,
        venues: str | None = None,
        columns: Sequence[str] = (),
        attributes: Sequence[str] = (),
    ) -> Self | None:
        """Reads `--follow` and the options that go with it. Returns None if there is nothing to follow."""
        if checkins is None:
            if feedback or venues or columns or attributes:
                raise InputError("Those options describe followed tables. Name the table of check-ins with --follow.")
            return None
        address, _, table = checkins.rpartition("#")
        if not address or not table or "@" in table:
            raise InputError("--follow takes URL#TABLE, such as postgresql://USER@HOST/NAME#checkins or app.db#visits.")
        url = url_of(address)
        if url.drivername != "sqlite":
            url = url.update_query_dict(_TIMEOUTS | dict(url.query))  # type: ignore[arg-type]
        elif not Path(str(url.database)).is_file():
            raise InputError(f"Cannot follow {url.database}: there is no such file. Check the path.")
        pairs = [each.partition("=") for each in columns]
        if malformed := [role for role, equals, _ in pairs if not equals]:
            raise InputError(f"--column cannot be {malformed[0]!r}. Give a role and a name, as in user=who.")
        tables = {"venues": venues, "checkins": table, "feedback": feedback}
        named = {kind: name.rpartition("#")[2] for kind, name in tables.items() if name}
        return cls(url, named, {role.strip(): name.strip() for role, _, name in pairs}, tuple(attributes))

    def reader(self, kind: str, timezone: str | None) -> TableReader:
        """Returns a reader of one whole table. Its `query` can be set to select some of the rows."""
        spec = ColumnSpec(_SCHEMAS[kind], self.columns, attributes=self.attributes)
        return TableReader(self._address, spec, TimeReader(timezone or "UTC", None), self.tables[kind])

    def reread(self, old: Dataset) -> Dataset:
        """Returns what the tables hold now, with the old dataset's friendships and whatever else is not followed."""
        sources = {kind: f"{self._address}#{table}" for kind, table in self.tables.items()}
        kept = old.tables()
        positions = kept.venues.select("venue", "lat", "lon").drop_nulls()
        new = read(
            sources["checkins"],
            venues=sources.get("venues", positions if len(positions) else None),
            feedback=sources.get("feedback"),
            timezone=old.timezone,
            columns=self.columns,
            attributes=self.attributes,
        ).dataset.tables()
        venues, feedback = new.venues, new.feedback
        if "venues" not in sources:
            venues = venues.update(kept.venues.filter(pl.col("venue").is_in(venues["venue"].implode())), "venue")
        if "feedback" not in sources:
            feedback = pl.concat([kept.feedback, feedback])
        return build_dataset(new.checkins, kept.friends, venues, old.timezone, feedback)

    @property
    def _address(self) -> str:
        return self.url.render_as_string(hide_password=False)


def without_cells(error: Exception) -> str:
    """Returns the first sentence of an error about a table. The later ones may quote a row, which no log may hold."""
    return str(error).partition(". ")[0]
