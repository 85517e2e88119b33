"""Choosing the region for a question, and keeping a few regions open."""

import gc
import threading
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from placewalk.discovery.lookup import UnknownVenue
from placewalk.errors import InputError
from placewalk.methods.base import Method
from placewalk.model.file import FileReplaced, model_id
from placewalk.model.model import Model, open_model
from placewalk.query.inputs import id_text, position_of
from placewalk.query.options import options_of
from placewalk.ranking.paging import Cursor
from placewalk.regions.index import Index, region_path
from placewalk.regions.region import Region, WriteLog
from placewalk.regions.taste import read_taste

OPEN_REGIONS = 4
_MOST_VISITORS = 5_000  # Their carried venues take memory and slow every query, so the region is then opened afresh.
_MOST_VENUES_TRIED = 8  # of a list, in search of one that says where the query is


class Router:
    """Opens a folder's regions as they are needed, and closes the one that was used longest ago."""

    def __init__(self, folder: Path, method: type[Method] | None, most_open: int) -> None:
        if not isinstance(most_open, int) or most_open < 1:
            raise InputError(f"The open regions cannot be {most_open!r}. Give a whole number from 1 up.")
        self.folder, self.index = folder.resolve(), Index.read(folder)
        self.log, self.layout = WriteLog(self.index), self.index.description.layout
        checkins = self.index.description.checkins
        self.busiest = checkins.index(max(checkins))
        self._parts, self._method, self._most_open = self.folder / self.index.description.parts, method, most_open
        self._open: OrderedDict[int, Region] = OrderedDict()
        self._in_memory: WeakValueDictionary[int, Region] = WeakValueDictionary()
        self._lock, self._opening = threading.Lock(), threading.Lock()

    @property
    def open_regions(self) -> list[int]:
        """The regions that are open, the latest used last."""
        with self._lock:
            return list(self._open)

    def region(self, number: int, users: Iterable[str | None] = ()) -> Region:
        """Returns a region that has taken all the writes, and that knows the taste of these people.

        Raises:
            FileReplaced: A new fit or a refit has replaced the folder's files.
        """
        region = self._if_open(number) or self._opened(number)
        region.catch_up()
        self.introduce(region, users)
        return region

    def latest(self) -> Region:
        """Returns the region that was used last, or else the busiest."""
        return self.region((self.open_regions or [self.busiest])[-1])

    def fresh(self, number: int) -> Region:
        """Opens a region for the caller alone."""
        with self._reading():
            model = open_model(region_path(self._parts, number), self._method, database=False, mapped=True)
        (region := Region(number, model, self.log)).catch_up()
        return region

    def introduce(self, region: Region, users: Iterable[str | None]) -> None:
        """Carries to a region the taste of those of some people who had never been there at the fit."""
        if strangers := [user for user in users if user is not None and region.lacks(user)]:
            with region.lock, self._reading():
                if strangers := list(filter(region.lacks, strangers)):  # Another thread may have been quicker.
                    region.carry(strangers, read_taste(self._parts, self.index.description.taste_starts, strangers))

    def model_of(self, venue: Any, user: Any) -> Model:
        """Returns the model that answers a question about a venue, or raises UnknownVenue."""
        if (number := self._of_venues([id_text(venue)], None if user is None else id_text(user))) is None:
            raise UnknownVenue(f"There is no venue {venue!r:.80}. Check the id.")
        return self.region(number).model

    def model_for(self, user: Any, near: Any = None, at: Any = None, parts: Mapping[str, Any] = {}) -> Model:
        """Returns the model that answers a question, given its other `parts`."""
        user = None if user is None else id_text(user)
        companions = options_of({}, {"companions": parts["companions"]}).companions if parts.get("companions") else ()
        return self.region(self.number_for(user, near, at, parts), [user, *companions]).model

    def number_for(self, user: str | None, near: Any, at: Any, parts: Mapping[str, Any]) -> int:
        """Returns the region of a question: by its position, or else by its venues, or else by its person."""
        if parts.get("after") is not None:
            near, at = Cursor.position_in(parts["after"]), None
        if near is not None:
            return self.layout.region_at(*position_of(near))
        given = options_of({}, {name: parts.get(name) for name in ("bbox", "among", "history")})
        if (region := self._of_venues([] if at is None else [id_text(at)], user)) is not None:
            return region
        if given.bbox:
            south, west, north, east = given.bbox
            middle = west + (east - west + 360 * (east < west)) / 2
            return self.layout.region_at((south + north) / 2, (middle + 180) % 360 - 180)
        if (region := self._of_venues(given.among or (), user)) is not None:
            return region
        for region in () if user is None else self.log.regions_of(user):
            return region
        return self.busiest if (region := self._of_venues(given.history, user)) is None else region

    def _of_venues(self, venues: Iterable[str], user: str | None) -> int | None:
        """Returns the region of the first venue that exists for the person. A stranger's home must steer nothing."""
        for _, venue in zip(range(_MOST_VENUES_TRIED), venues, strict=False):
            if (number := self.log.region_of(venue)) is not None:
                live = self.region(number).model.live
                if live.may_see(-1 if user is None else live.index_of(user), live.catalogue.find(venue)):
                    return number
        return None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError):
            if model_id(self.folder) not in (None, self.index.id):
                raise FileReplaced(f"The regions in {self.folder} have been replaced. Open it again.") from None
            raise

    def _if_open(self, number: int) -> Region | None:
        """Also takes back a closed region whose model is still in use, as in a request with many queries."""
        with self._lock:
            region = self._in_memory.get(number)
            if region is None or len(region.visitors) > _MOST_VISITORS:
                return None
            self._keep(region)
            return region

    def _opened(self, number: int) -> Region:
        with self._opening:
            if region := self._if_open(number):
                return region
            region = self.fresh(number)
            vars(region.model)["region"] = region  # The region then lives for as long as its model is in use.
            with self._lock:
                self._in_memory[number] = region
                self._keep(region)
            gc.collect()  # A model has cycles, which would keep a closed region in memory for long.
            return region

    def _keep(self, region: Region) -> None:
        self._open[region.number] = region
        self._open.move_to_end(region.number)
        if len(self._open) > self._most_open:
            self._open.popitem(last=False)
