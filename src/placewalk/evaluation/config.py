"""The settings of an evaluation, from keywords or a TOML file."""

import tomllib
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from placewalk.errors import InputError, suggest, validating
from placewalk.evaluation.metrics import FORMULAS, TITLES
from placewalk.query.parts import LONGEST_LIST

_MOVES = {"metric": "ndcg", "k": 10, "cutoffs": (1, 3, 5, 10, 20)}
# Each protocol's usual settings. Its `forms` are also the only ones that it has.
_USUAL: dict[str, dict[str, Any]] = {
    "replay": _MOVES | {"forms": ("exact", "phone", "anonymous")},
    "stream": _MOVES | {"forms": ("exact", "phone", "anonymous")},
    "next": {"metric": "hit_rate", "k": 1, "cutoffs": (1, 5, 10, 20, 100), "forms": ("open", "timed"), "tasks": "any"},
    "vicinity": {"metric": "f", "k": 5, "cutoffs": (3, 5, 8, 10, 15, 20), "forms": ("exact",)},
    "holdout": {"metric": "f", "k": 10, "cutoffs": (5, 10, 20), "forms": ("exact",)},
}

ProtocolName = Literal["replay", "stream", "next", "vicinity", "holdout"]
Task = Literal["any", "new"]
Form = Literal["exact", "phone", "anonymous", "open", "timed"]
_Seed = Annotated[int, Field(ge=0, lt=2**32)]
_Cutoff = Annotated[int, Field(ge=1, le=LONGEST_LIST)]
_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)
_DISTINCT = AfterValidator(lambda values: tuple(dict.fromkeys(values)))
_SOME = Field(min_length=1, max_length=100)


class EvaluationConfig(BaseModel):
    """Holds the settings of an evaluation, which are the keywords of `evaluate`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str = Field("Evaluation", description="The heading of the report")
    protocol: ProtocolName = Field("replay", description="How the data is split, and what the methods are asked")
    part: Literal["test", "validation"] = Field(
        "test", description="`test`, or `validation` to apply the protocol again to its own training part"
    )
    folds: int = Field(1, ge=1, le=20, description="The number of folds, under `vicinity` or `holdout`")
    split_seed: _Seed = Field(0, description="The seed for random splits and for the error in a phone's position")
    # These two are counted in the training part, since the rest is the future.
    min_user_checkins: int = Field(1, ge=0, description="Users with fewer check-ins are left out of training")
    min_venue_checkins: int = Field(1, ge=0, description="Venues with fewer check-ins are left out of training")
    tasks: Annotated[tuple[Task, ...], _SOME, _ONE_OR_MORE, _DISTINCT] = Field(
        ("any", "new"), description="`any` allows places that the user has visited, and `new` does not"
    )
    forms: Annotated[tuple[Form, ...], _SOME, _ONE_OR_MORE, _DISTINCT] = Field(
        description="The ways in which each case is asked; by default, all that the protocol has"
    )
    cutoffs: Annotated[tuple[_Cutoff, ...], _SOME, _ONE_OR_MORE] = Field(
        description="The lengths of list to measure; by default, those that are usual for the protocol"
    )
    metric: str = Field(description="The metric that decides the verdict; by default, the protocol's own")
    k: _Cutoff = Field(description="The cut-off of that metric; by default, the protocol's own")
    seeds: Annotated[tuple[_Seed, ...], _SOME, _ONE_OR_MORE, _DISTINCT] = Field(
        (0,), description="Each method is fitted once with each seed, and the results are pooled"
    )
    privacy: bool = Field(True, description="Whether the privacy rules apply")
    fallback: bool = Field(False, description="Whether short lists are filled up, as they are for users")
    baselines: bool = Field(True, description="Whether to add `popular`, `nearest`, `favourites` and `nearby`")
    by_distance: bool = Field(False, description="Whether to add each method again, with `distance_decay=1`")

    def shaping_the_lists(self) -> dict[str, Any]:
        """Returns the settings that every method's lists depend on."""
        return self.model_dump(exclude={"title", "metric", "k", "seeds", "fallback", "baselines", "by_distance"})

    @property
    def main_form(self) -> str:
        """Returns the form of query that the verdict and the tables use unless they name another."""
        return self.forms[0]

    @property
    def asks_moves(self) -> bool:
        """Says whether a case is a move. A few users make most moves, so figures are averaged within users first."""
        return self.protocol in ("replay", "stream")

    @property
    def cuts_in_time(self) -> bool:
        """Says whether all training check-ins are older than all cases."""
        return self.protocol in ("replay", "stream", "next")

    @property
    def is_live(self) -> bool:
        """Says whether a fitted model is told of the later check-ins as they happen."""
        return self.protocol in ("stream", "next")

    def title_of(self, metric: str) -> str:
        """Returns a metric's name in the report. Papers on the next place call the hit rate accuracy."""
        return "Acc" if (self.protocol, metric) == ("next", "hit_rate") else TITLES[metric]


def config_of(settings: dict[str, Any], ready_made: bool = False) -> EvaluationConfig:
    """Checks the settings, and fills in those that are not given as the protocol usually has them."""
    protocol = str(settings.get("protocol", "holdout" if ready_made else "replay"))
    if protocol not in _USUAL:
        raise InputError(f"There is no protocol {protocol!r:.80}. {suggest(protocol, _USUAL)}")
    with validating("setting", EvaluationConfig.model_fields):
        config = EvaluationConfig(**_USUAL[protocol] | settings | {"protocol": protocol})
    if config.metric not in FORMULAS:
        raise InputError(f"Methods cannot be compared by {config.metric!r:.80}. {suggest(config.metric, FORMULAS)}")
    if ready_made and (protocol != "holdout" or config.folds > 1):
        raise InputError("A ready-made test set needs the protocol holdout, without folds.")
    if config.cuts_in_time and config.folds > 1:
        raise InputError(f"The protocol {protocol} cuts once in time, and has no folds. Use vicinity or holdout.")
    for form in config.forms:
        if form not in (forms := _USUAL[protocol]["forms"]):
            raise InputError(f"The protocol {protocol} has no form {form}. Choose from: {', '.join(forms)}.")
    return config.model_copy(update={"cutoffs": tuple(sorted({*config.cutoffs, config.k}))})


def settings_of(config: str | PathLike[str] | None, given: dict[str, Any]) -> dict[str, Any]:
    """Returns the file's settings, overruled by those given. None means absent."""
    try:
        saved = {} if config is None else tomllib.loads(Path(config).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {config}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{config} is not TOML in UTF-8: {error}. Mend it and try again.") from None
    return saved | {name: value for name, value in given.items() if value is not None}
