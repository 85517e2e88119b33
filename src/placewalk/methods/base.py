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
    """Declares a parameter of a method.

    Args:
        default: Its value unless the user gives one.
        meaning: Its description in `placewalk methods`.
        search: Where `tune` looks: a (low, high) tuple, or a list of choices.
        log: Whether that range is on a logarithmic scale.
        **bounds: Any of pydantic's gt, ge, lt and le.

    Returns:
        The value to assign to an annotated field of the method's class.
    """
    space: Any = {"choices": search} if isinstance(search, list) else search and {"range": list(search), "log": log}
    return Field(default, description=meaning, json_schema_extra=space, **bounds)


@dataclass(frozen=True, eq=False)
class State:
    """A state is what a fitted method scores from. `state["name"]` is one of the arrays that its `fit` returned."""

    dataset: Dataset
    arrays: Arrays
    seed: int = 0
    privacy: bool = True
    _shared: dict = field(default_factory=dict, init=False, repr=False)
    _local: threading.local = field(default_factory=threading.local, init=False, repr=False)

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    def derived(self, make: Callable[["State"], Derived]) -> Derived:
        """Returns `make(state)`, computed on first use. It suits views of the arrays, such as a kernel's arguments."""
        return self._shared[make] if make in self._shared else self._shared.setdefault(make, make(self))

    def scratch(self, make: Callable[["State"], Derived]) -> Derived:
        """Returns `make(state)`, computed once in each thread. A kernel must leave such work space as it found it."""
        made: dict = self._local.__dict__
        return made[make] if make in made else made.setdefault(make, make(self))


class Scored(NamedTuple):
    """Holds scores, with whatever the method learned on the way and wants back in `explain`."""

    scores: Scores
    evidence: Any


class Vectors(NamedTuple):
    """Holds a row for each user and for each venue, which is NaN where there is no vector."""

    users: Scores
    venues: Scores


class Method(BaseModel):
    """A method ranks venues. Subclass this, declare fields with `parameter`, and define `score` or `score_query`.

    The first line of the subclass's docstring is its entry in `placewalk methods`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    needs_times: ClassVar[bool] = False
    needs_extra: ClassVar[tuple[str, str] | None] = None  # to fit: the extra, and a module that it brings
    # False for a rule that scores a venue only by its own crowd, its distance and the user's own visits to it.
    # Such a rule can give nobody away, so privacy withholds no check-in from it.
    learns_taste: ClassVar[bool] = True
    # True to be given a `Ref[Block]` in `score` and `explain`, which kernels take more cheaply than a `Block`.
    # Such a method must return contiguous arrays of exactly the documented types.
    takes_ref: ClassVar[bool] = False
    # True if a query's scores are proportional to the chances that each venue is the person's next.
    scores_are_chances: ClassVar[bool] = False

    @property
    def name(self) -> str:
        """The method's name, which is that of its class in lower case."""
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
        """Returns the named arrays that scoring needs. They are all that is saved.

        Args:
            dataset: The check-ins that the method may learn from. Privacy may have withheld some.
            context: The seed, the threads, and a way to report progress.
        """
        return {}

    def update(self, state: State, changes: Changes) -> None:
        """Brings what the method has derived from `state` up to date. No query is scored meanwhile."""

    def score(self, state: State, block: Block) -> Scores | Scored:
        """Returns a new float32 array with a score for each pair of the block, and NaN for none.

        No score may depend on the block's other queries. Unless the method is live, none may depend on `eligible`.
        """
        scores = np.full(len(block.venues), np.nan, np.float32)
        for start, query in zip(block.offsets, block.queries(), strict=False):
            if len(query.venues) and (found := self.score_query(state, query)) is not None:
                scores[start : start + len(query.venues)] = found
        return scores

    def score_query(self, state: State, query: Query) -> np.ndarray | None:
        """Returns a number for each of `query.venues`, which is never empty, or None. It is the simple way to score."""
        raise NotImplementedError(f"{type(self).__name__} must define score or score_query.")

    def explain(self, state: State, block: Block, pairs: Offsets, evidence: Any) -> Reasons | None:
        """Returns why each of these pairs was listed, or None to have plain facts stated."""
        return None

    def admits(self, state: State) -> Mask | None:
        """Returns the only venues that may be listed, even by the fallback, or None for all."""
        return None

    def vectors(self, state: State) -> Vectors | None:
        """Returns the vectors that the method learned for users and venues, or None if it has none."""
        return None
