"""What a method is: a frozen set of parameters that fits arrays and scores blocks."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from placewalk.arrays import Arrays, Mask, Offsets, Scores
from placewalk.data.dataset import Dataset
from placewalk.errors import InputError, require_extra
from placewalk.methods.changes import Changes
from placewalk.methods.reasons import Reasons
from placewalk.parallel.context import Context
from placewalk.query.block import Block, Query

Derived = TypeVar("Derived")


def parameter(
    default: Any, meaning: str, *, search: tuple | list | None = None, log: bool = False, **bounds: Any
) -> Any:
    """Declares a parameter. `bounds` are pydantic's (gt, ge, lt, le).

    `search` is where `tune` looks: a (low, high) tuple, on a `log` scale if asked, or a list of choices.
    """
    space: Any = {"choices": search} if isinstance(search, list) else search and {"range": list(search), "log": log}
    return Field(default, description=meaning, json_schema_extra=space, **bounds)


@dataclass(frozen=True, eq=False)
class State:
    """What a fitted method scores from. `state["name"]` is one of the arrays that its `fit` returned."""

    dataset: Dataset
    arrays: Arrays
    seed: int = 0
    privacy: bool = True
    _shared: dict = field(default_factory=dict, init=False, repr=False)
    _local: threading.local = field(default_factory=threading.local, init=False, repr=False)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def derived(self, make: Callable[["State"], Derived]) -> Derived:
        """`make(state)`, computed on first use. For cheap views of the arrays, such as a kernel's arguments."""
        return self._once(make, self._shared)

    def scratch(self, make: Callable[["State"], Derived]) -> Derived:
        """`make(state)`, once a thread. For world-sized work space, which a kernel must leave as it found it."""
        return self._once(make, self._local.__dict__)

    def _once(self, make: Callable[["State"], Derived], made: dict) -> Derived:
        if make not in made:
            made[make] = make(self)
        return made[make]


class Scored(NamedTuple):
    """Scores, with whatever the method learned on the way and wants back in `explain`."""

    scores: Scores
    evidence: Any


class Vectors(NamedTuple):
    """One row a user and one a venue; a row of NaN where there is no vector."""

    users: Scores
    venues: Scores


class Method(BaseModel):
    """Subclass this, declare fields with `parameter`, and define `score` or `score_query`.

    The first line of the subclass's docstring is its entry in `placewalk methods`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    needs_times: ClassVar[bool] = False
    needs_extra: ClassVar[tuple[str, str] | None] = None  # to fit: the extra, and a module that it brings
    # False for a rule that scores a venue only by its own crowd, its distance and the user's own visits to it.
    # Such a rule can give nobody away, so privacy withholds no check-in from it.
    learns_taste: ClassVar[bool] = True
    # True to be given a `Ref[Block]` in `score` and `explain`, which kernels take more cheaply than a `Block`.
    takes_ref: ClassVar[bool] = False
    # True if a query's scores are proportional to the chances that each venue is the person's next.
    scores_are_chances: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return type(self).__name__.lower()

    @property
    def is_live(self) -> bool:
        """Whether the method defines `update`, and so scores new venues and follows every check-in."""
        return type(self).update is not Method.update

    @property
    def learns_users(self) -> bool:
        """Whether the method scores from what its fit learned of the user, and not only from the block's visits."""
        return type(self).vectors is not Method.vectors

    def check(self, dataset: Dataset) -> None:
        """Refuses, before any work starts, what cannot be fitted."""
        if self.needs_times and not dataset.dated:
            raise InputError(f"The method {self.name} needs a time on every check-in. Add times, or choose another.")
        if self.needs_extra:
            require_extra(*self.needs_extra, feature=f"The method {self.name}")

    def fit(self, dataset: Dataset, context: Context) -> Arrays:
        """The named arrays that scoring needs. They are all that is saved."""
        return {}

    def update(self, state: State, changes: Changes) -> None:
        """Brings what the method has derived from `state` up to date. No query is scored meanwhile."""

    def score(self, state: State, block: Block) -> Scores | Scored:
        """A new float32 array with a score for each pair, NaN for none. No score depends on the other queries."""
        scores = np.full(len(block.venues), np.nan, np.float32)
        for start, query in zip(block.offsets, block.queries(), strict=False):
            if len(query.venues) and (found := self.score_query(state, query)) is not None:
                scores[start : start + len(query.venues)] = found
        return scores

    def score_query(self, state: State, query: Query) -> np.ndarray | None:
        """The simple way to score: a number for each of `query.venues` (never empty), or None for no answer."""
        raise NotImplementedError(f"{type(self).__name__} must define score or score_query.")

    def explain(self, state: State, block: Block, pairs: Offsets, evidence: Any) -> Reasons | None:
        """Why each of these pairs was listed. With None, the model states plain facts."""
        return None

    def admits(self, state: State) -> Mask | None:
        """The only venues that may be listed, even by the fallback; None for all."""
        return None

    def vectors(self, state: State) -> Vectors | None:
        return None
