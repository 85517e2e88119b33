"""The RegionalModel, which answers as one Model does, and `open_model`, which opens either."""

import threading
from collections.abc import Generator, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from typing import Any

import polars as pl

from placewalk.data.io.export import format_of, write_parts
from placewalk.data.loading.queries import queries_in_parts, read_queries
from placewalk.discovery.details import VenueDetails
from placewalk.discovery.itineraries.trip import Itinerary
from placewalk.errors import InputError
from placewalk.live.events import Event, UnknownEventType
from placewalk.live.ledger import Ledger
from placewalk.live.operations import LiveWrites
from placewalk.live.overlay import Overlay
from placewalk.live.writes.base import Commit, Write
from placewalk.live.writes.venues import NewVenue
from placewalk.methods.base import Method
from placewalk.methods.registry import make_method
from placewalk.model import model as single
from placewalk.model.file import remembered_database
from placewalk.parallel.context import Progress, context_of, no_progress
from placewalk.query.inputs import Id, Position
from placewalk.ranking.places import Places
from placewalk.regions import batches, writing
from placewalk.regions.making.refitting import write_refit
from placewalk.regions.router import OPEN_REGIONS, Router
from placewalk.storage.beside import database_beside, withdrawals_in


class RegionalModel(LiveWrites):
    """Hands each question and write to the right region of a folder. Get one from `fit_regions` or `open_model`.

    Its questions and writes take the same arguments as those of a `Model`. Any number of threads may use it at once.

    Attributes:
        id: A checksum of the folder's index.
    """

    def __init__(self, folder: Path, method: type[Method] | None = None, open_regions: int = OPEN_REGIONS) -> None:
        self.router, self._writing = Router(folder, method, open_regions), threading.RLock()
        self._description, self.id = self.router.index.description, self.router.index.id
        settings = self._description.settings
        if method is None and not settings["built_in"]:
            raise InputError(f"{folder} holds your own method. Pass its class: open_model(path, method=…).")
        self.method = make_method(method or settings["method"], settings["parameters"])
        self.privacy: bool = settings["privacy"]
        self.defaults: dict[str, Any] = settings["defaults"]

    @property
    def live(self) -> Overlay:  # type: ignore[override]
        """The overlay of the region that was used last."""
        return self.router.latest().model.live

    def describe(self) -> dict[str, Any]:
        """Returns how the regions were fitted, and how many regions, check-ins, users and venues there are."""
        description = self._description
        settings = {name: value for name, value in description.settings.items() if name != "built_in"}
        return settings | {
            "regions": len(description.boxes),
            "margin_m": description.margin_m,
            "checkins": sum(description.checkins),
            "users": description.user_count,
            "venues": len(self.router.index.venues.keys),
        }

    def regions(self) -> pl.DataFrame:
        """Returns a row for each region, with its south, west, north and east, and its number of check-ins."""
        boxes = pl.DataFrame(self._description.boxes, ["south", "west", "north", "east"], orient="row")
        return boxes.with_columns(checkins=pl.Series(self._description.checkins)).with_row_index("region")

    def recommend(
        self, user: Id | None = None, near: Position | None = None, *, at: Id | None = None, **parts: Any
    ) -> Places:
        """Returns the places that a person should go to. With no position, they are those of the person's region."""
        return self.router.model_for(user, near, at, parts).recommend(user, near, at=at, **parts)

    def recommend_many(self, queries: Any, **options: Any) -> pl.DataFrame:
        """Returns the lists for many queries, which are answered one region after another."""
        return batches.answer_table(self.router, read_queries(queries, timezone=self._description.timezone), options)

    def recommend_to_file(self, queries: Any, out: str | PathLike[str], **options: Any) -> int:
        """Writes what `recommend_many` gives, completely or not at all, and returns the number of places."""
        format_of(out)
        if isinstance(queries, str | PathLike) and Path(queries).expanduser().resolve() == Path(out).resolve():
            raise InputError(f"{out} holds the queries, and would be overwritten. Write to another file.")
        lengths = []

        def parts() -> Generator[pl.DataFrame, None, None]:
            tables = queries_in_parts(queries, timezone=self._description.timezone)
            for part in batches.answer_in_parts(self.router, tables, options, Path(out).resolve().parent):
                lengths.append(len(part))
                yield part

        with closing(parts()) as answered:
            write_parts(answered, out)
        return sum(lengths)

    def venue(self, venue: Id, user: Id | None = None, **parts: Any) -> VenueDetails:
        """Returns what is known of one venue."""
        return self.router.model_of(venue, user).venue(venue, user, **parts)

    def similar(self, venue: Id, k: int = 10, user: Id | None = None, **parts: Any) -> pl.DataFrame:
        """Returns the places most like a venue, among those of its own region."""
        return self.router.model_of(venue, user).similar(venue, k, user, **parts)

    def trending(self, near: Position | None = None, *, user: Id | None = None, **parts: Any) -> pl.DataFrame:
        """Returns the places that are busier than is usual for them at this hour."""
        return self.router.model_for(user, near, None, parts).trending(near, user=user, **parts)

    def categories(self, near: Position | None = None, **parts: Any) -> pl.DataFrame:
        """Returns what a list can be filtered by."""
        return self.router.model_for(None, near, None, parts).categories(near, **parts)

    def itinerary(
        self, user: Id | None = None, near: Position | None = None, *, at: Id | None = None, **parts: Any
    ) -> Itinerary:
        """Plans an outing of several stops, in the region where it starts."""
        return self.router.model_for(user, near, at, parts).itinerary(user, near, at=at, **parts)

    def locals(self, near: Position | None = None, radius_m: float | None = None) -> pl.DataFrame:
        """Returns the experts, trusted users and popular venues of a vicinity."""
        return self.router.model_for(None, near).locals(near, radius_m)

    def commit(self, events: Sequence[Event]) -> int:
        """Adds events to the log, from which each region takes its own when it is next used, and counts them."""
        self.router.log.extend(events)
        return len(events)

    def perform(self, write: type[Write], rows: Sequence[Any], store: Commit | None = None) -> Any:
        """Checks and commits writes of one type. The service gives a `store`, which records them before `commit`."""
        with self._writing:
            return writing.perform(self.router, write, rows, store)

    def save(self, path: str | PathLike[str], *, threads: int | None = None, progress: Progress = no_progress) -> None:
        """Refits every region with its writes, and writes a folder that holds no erased user.

        Args:
            path: The folder to write. If it is this model's own, open it again afterwards.
            threads: How many threads to use; all the cores by default.
            progress: Called as the work advances.

        Raises:
            InputError: If the folder cannot be written.
        """
        with self._writing:
            write_refit(self.router, Path(path), context_of(0, threads, progress), self.router.index.binding)

    def __repr__(self) -> str:
        return f"<RegionalModel {self.method.name} of {len(self._description.boxes):,} regions>"


def open_model(
    path: str | PathLike[str],
    method: type[Method] | None = None,
    *,
    database: bool = True,
    mapped: bool = False,
    open_regions: int = OPEN_REGIONS,
) -> single.Model | RegionalModel:
    """Opens a saved model, or a folder of regions.

    Args:
        path: The model file or the folder.
        method: The class of your own method, if the model has one, since the file holds no code.
        database: Whether to honour the erasures, removals and closures in the service's SQLite file, if that lies
            beside the model. Its other writes count only after `placewalk refit`.
        mapped: Whether to leave the arrays in the file, so that processes share them. Nothing may then overwrite the
            file in place, as `cp` does. The regions of a folder are always opened so.
        open_regions: The most regions of a folder that stay open at once.

    Returns:
        A `Model`, or a `RegionalModel` for a folder.

    Raises:
        InputError: If the file or its database is missing, damaged or from a newer release, or `method` is needed.
    """
    if not Path(path).is_dir():
        return single.open_model(path, method, database=database, mapped=mapped)
    model = RegionalModel(Path(path), method, open_regions)
    if database and (beside := database_beside(model.router.folder, remembered_database(path))):
        index = model.router.index
        ledger = Ledger(position=index.description.position, checkpoint=index.description.checkpoint)
        events = withdrawals_in(beside, ledger)
        try:
            model.commit([event for event in events if event.type != NewVenue.type or index.venues.find(event.venue)])
        except UnknownEventType as error:
            raise InputError(f"Cannot use {beside}. {error}") from None
    return model
