"""The feedback of a live model: the dataset's, with the changes since the fit."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from placewalk.data.dataset import Dataset
from placewalk.data.feedback import FEEDBACK_CODES, FEEDBACK_KINDS
from placewalk.live.catalogue import Catalogue

_KINDS = list(FEEDBACK_KINDS)
Subject = tuple[str, str]  # a venue's id, and a kind of feedback


class Opinion(NamedTuple):
    """Holds one person's latest feedback of one kind on one venue."""

    value: float | None
    time: float  # NaN if undated


class LiveFeedback:
    """Holds everyone's present feedback. Not for two threads at once."""

    def __init__(self, dataset: Dataset, catalogue: Catalogue) -> None:
        self._fitted, self._catalogue = dataset.feedback, catalogue
        self.changes: dict[int, dict[Subject, Opinion | None]] = {}  # by user; None stands for a removal
        self.rated: list[int] = []  # the venues whose ratings have changed, once for each change
        self._waiting_raters: dict[str, list[int]] = {}  # by the id of an unknown venue

    def is_silent(self, user: int) -> bool:
        """Returns, quickly, whether the person has never given feedback."""
        if user in self.changes or not len(self._fitted.venue):
            return user not in self.changes
        offsets = self._fitted.offsets
        return not (0 <= user < len(offsets) - 1 and offsets.item(user) < offsets.item(user + 1))

    def of(self, user: int) -> Iterator[tuple[int, str, float | None]]:
        """Yields the venue's index, the kind and the value of the person's feedback on known venues."""
        changed = {
            (self._catalogue.find(venue), kind): new for (venue, kind), new in self.changes.get(user, {}).items()
        }
        for (venue, kind), opinion in (self._fitted_of(user) | changed).items():
            if opinion and venue >= 0 and venue not in self._catalogue.forgotten:
                yield venue, kind, opinion.value

    def times_of(self, user: int) -> list[float]:
        """Returns when the person gave their feedback, fitted and recorded."""
        opinions = (*self._fitted_of(user).values(), *self.changes.get(user, {}).values())
        return [opinion.time for opinion in opinions if opinion]

    def get(self, user: int, subject: Subject) -> Opinion | None:
        """Returns the person's present feedback of one kind on one venue."""
        if subject in (changes := self.changes.get(user, {})):
            return changes[subject]
        fitted, own = self._fitted, self._rows_of(user)
        is_about = fitted.venue[own] == self._catalogue.find(subject[0])
        rows = own.start + (is_about & (fitted.kind[own] == FEEDBACK_CODES[subject[1]])).nonzero()[0]
        return _opinion(fitted.value[rows[0]].item(), fitted.time[rows[0]].item()) if len(rows) else None

    def set(self, user: int, subject: Subject, opinion: Opinion | None) -> None:
        """Replaces the person's feedback of one kind on one venue, or removes it."""
        self.changes.setdefault(user, {})[subject] = opinion
        if subject[1] == "rating":
            self._rate(user, subject[0], opinion)

    def erase(self, user: int, until: float) -> None:
        """Removes the person's recorded feedback, and the fitted feedback that is not dated after `until`."""
        for subject in list(self.changes.get(user, ())):
            self.set(user, subject, None)
        self.changes.pop(user, None)
        for (venue, kind), opinion in self._fitted_of(user).items():
            if not opinion.time > until:
                self.set(user, (self._catalogue.listing(venue)[0], kind), None)

    def venue_added(self, venue_id: str) -> None:
        """Lets the ratings that waited for a venue count."""
        for user in self._waiting_raters.pop(venue_id, ()):
            self._rate(user, venue_id, self.changes.get(user, {}).get((venue_id, "rating")))

    @property
    def ratings(self) -> dict[int, dict[int, float]]:
        """Every rating of a known venue, by the venue's index and then the user's."""
        # A query and a write may both be first. With `setdefault`, both then use the same dictionary.
        made = self.__dict__
        return made["_ratings"] if "_ratings" in made else made.setdefault("_ratings", self._fitted_ratings())

    def _fitted_ratings(self) -> dict[int, dict[int, float]]:
        fitted, ratings = self._fitted, dict[int, dict[int, float]]()
        is_rating = fitted.kind == FEEDBACK_CODES["rating"]
        columns = (column[is_rating].tolist() for column in (fitted.venue, fitted.user, fitted.value))
        for venue, user, value in zip(*columns, strict=True):
            ratings.setdefault(venue, {})[user] = value
        return ratings

    def _rate(self, user: int, venue_id: str, opinion: Opinion | None) -> None:
        if (venue := self._catalogue.find(venue_id)) < 0:
            self._waiting_raters.setdefault(venue_id, []).append(user)
            return
        if opinion and opinion.value is not None:
            self.ratings.setdefault(venue, {})[user] = opinion.value
        else:
            self.ratings.get(venue, {}).pop(user, None)
        self.rated.append(venue)

    def _rows_of(self, user: int) -> slice:
        offsets = self._fitted.offsets
        return slice(offsets[user], offsets[user + 1]) if 0 <= user < len(offsets) - 1 else slice(0, 0)

    def _fitted_of(self, user: int) -> dict[tuple[int, str], Opinion]:
        own = self._rows_of(user)
        rows = zip(*(column[own].tolist() for column in self._fitted[2:]), strict=True)
        return {(venue, _KINDS[kind]): _opinion(value, time) for venue, kind, value, time in rows}


def _opinion(value: float, time: float) -> Opinion:
    return Opinion(None if math.isnan(value) else value, time)
