"""Cursors. A cursor holds the first page's position and time, and a hash of the id of each venue shown so far.

The next page is the same query without those venues. So it needs no state on the server, repeats and skips nothing
whatever has changed since, and is filtered afresh.
"""

import struct
from base64 import urlsafe_b64decode, urlsafe_b64encode
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from placewalk.arrays import Indices
from placewalk.errors import InputError
from placewalk.query.options import Options
from placewalk.ranking.fitted import Fitted

DEEPEST_PAGE = 500  # There is no cursor once so many places have been shown. The last one has 4,000 characters.
_HASH_BYTES = 6
_CHECK_BYTES = 6
_NUMBERS = struct.Struct("<4d")
_MAY_CHANGE = {"k", "history"}
_LONGEST_CURSOR = 5_000


class Cursor(NamedTuple):
    """A cursor says where a list has got to."""

    lat: float
    lon: float
    time: float
    arrive: float
    hashes: bytes  # of the venue that the person stood in, and then of those shown

    @property
    def shown_count(self) -> int:
        """The number of places on the pages so far."""
        return len(self.hashes) // _HASH_BYTES - 1

    def encoded(self, query_key: bytes) -> str:
        """Returns the cursor as text that is safe in a URL."""
        body = _NUMBERS.pack(*self[:4]) + self.hashes
        return "c" + urlsafe_b64encode(_check_of(query_key, body) + body).decode().rstrip("=")

    @classmethod
    def decoded(cls, text: str, query_key: bytes) -> "Cursor":
        """Returns the cursor that `encoded` made.

        Raises:
            InputError: The text is damaged, or was made for another query.
        """
        try:
            content = urlsafe_b64decode(text[1:_LONGEST_CURSOR] + "==")
        except (TypeError, ValueError, KeyError):
            content = b""
        check, body = content[:_CHECK_BYTES], content[_CHECK_BYTES:]
        if len(body) > _NUMBERS.size and check == _check_of(query_key, body):
            cursor = cls(*_NUMBERS.unpack_from(body), body[_NUMBERS.size :])  # type: ignore[call-arg]
            if cursor._is_possible():
                return cursor
        raise InputError(
            "The cursor in `after` is damaged, or was made for another user or other filters."
            " Repeat the first page's query with it, or leave it out to start again."
        )

    @staticmethod
    def position_in(text: str) -> tuple[float, float] | None:
        """Returns the position that a cursor claims, if it claims one. Only `decoded` checks the cursor."""
        try:
            lat, lon, *_ = _NUMBERS.unpack_from(urlsafe_b64decode(text[1:_LONGEST_CURSOR] + "=="), _CHECK_BYTES)
        except (TypeError, ValueError, KeyError, struct.error):
            return None
        return (lat, lon) if abs(lat) <= 90 and abs(lon) <= 180 else None

    def _is_possible(self) -> bool:
        """The check is no secret, so a cursor is as little trusted as any other input."""
        has_position = abs(self.lat) <= 90 and abs(self.lon) <= 180
        times_are_possible = not (abs(self.time) > 1e12 or abs(self.arrive) > 1e12)
        is_whole = len(self.hashes) % _HASH_BYTES == 0 and self.shown_count < DEEPEST_PAGE
        return is_whole and times_are_possible and (has_position or bool(np.isnan(self[:2]).all()))


def options_key(options: Options) -> bytes:
    """Returns a digest of what must stay the same from page to page, apart from the user."""
    values = ((name, value) for name, value in options if name not in _MAY_CHANGE)
    in_order = [(name, sorted(value.items()) if isinstance(value, dict) else value) for name, value in values]
    return blake2b(ascii(in_order).encode(), digest_size=16).digest()


def id_hash(venue_id: str) -> bytes:
    """Returns a short hash of a venue's id, which unlike its index is the same in every model."""
    return blake2b(venue_id.encode(), digest_size=_HASH_BYTES).digest()


def _check_of(query_key: bytes, body: bytes) -> bytes:
    return blake2b(query_key + body, digest_size=_CHECK_BYTES).digest()


class HashTable:
    """Finds venues by the hashes of their ids."""

    def __init__(self, model: Fitted) -> None:
        self._catalogue = catalogue = model.live.catalogue
        ids = [*catalogue.fitted.ids.series, *catalogue.cold_venues.ids.series]
        hashes = np.frombuffer(b"".join(map(id_hash, ids)), f"S{_HASH_BYTES}")
        self._venues = np.argsort(hashes).astype(np.int32)
        self._hashes, self._count = hashes[self._venues], len(ids)
        self._added: dict[bytes, int] = {}

    def refresh(self) -> None:
        """Takes in the venues that were added since the last call."""
        for venue in range(self._count, len(self._catalogue)):
            self._added[id_hash(self._catalogue.listing(venue)[0])] = venue
            self._count += 1

    def find(self, hashes: bytes) -> Indices:
        """Returns the venue for each of the hashes, or -1."""
        wanted = np.frombuffer(hashes, self._hashes.dtype)
        venues = np.full(len(wanted), -1, np.int32)
        if len(self._hashes):
            places = np.minimum(self._hashes.searchsorted(wanted), len(self._hashes) - 1)
            np.copyto(venues, self._venues[places], where=self._hashes[places] == wanted)
        for i in np.flatnonzero(venues < 0).tolist() if self._added else ():
            venues[i] = self._added.get(hashes[i * _HASH_BYTES : (i + 1) * _HASH_BYTES], -1)
        return venues
