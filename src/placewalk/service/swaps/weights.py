"""Comparing a refit's weights with the old ones, on recent moves that neither was trained on."""

import numpy as np
import polars as pl
from pydantic import BaseModel, Field
from scipy import special

from placewalk.arrays import Arrays, Floats
from placewalk.data.building import subset
from placewalk.data.dataset import Dataset
from placewalk.data.moves import moves
from placewalk.methods.base import State
from placewalk.model.model import Model, fit

MIN_USERS = 30  # With fewer people behind the held-out moves, the comparison is skipped.
_MAX_MOVES = 2_000
_SIGNIFICANCE = 0.01
_LABEL = "weights"


class WeightComparison(BaseModel):
    """Reports how old and new weights ranked the next stop of held-out moves."""

    moves: int
    old: float = Field(description="The mean over users of the reciprocal rank within the top ten")
    new: float
    kept_old: bool = Field(description="The new weights were clearly worse, so the old ones rank the new data")
    trained_until: float = Field(description="The time of the last check-in that the weights in use learned from")


def comparison_of(model: Model) -> WeightComparison | None:
    """Returns the comparison that the model's refit made, if it made one."""
    saved = model.labels.get(_LABEL)
    return WeightComparison.model_validate(saved) if saved else None


def forget_comparison(model: Model) -> None:
    """Removes the comparison that a refitted model inherited, which was of other weights."""
    model.labels.pop(_LABEL, None)


def with_better_weights(new: Model, old: Model) -> Model:
    """Returns the refitted model, or its data with the old model's weights if new ones prove clearly worse.

    The refit has learned from the latest moves, so a second fit on the data before them stands in for it. Only a live
    method can be compared, as only its weights are independent of the data that they rank.
    """
    if not new.method.is_live or not new.dataset.mostly_dated:
        return new
    earlier = comparison_of(old)
    old_until = earlier.trained_until if earlier else _last_time(old.dataset)
    past, queries = _held_out(new.dataset, old_until)
    if past is None or queries["user"].n_unique() < MIN_USERS:
        return new
    stand_in = fit(past, new.method, seed=new.state.seed, privacy=new.privacy, defaults=new.defaults)
    new_scores = _scores_by_user(stand_in, queries)
    old_scores = _scores_by_user(_with_arrays(stand_in, old.state.arrays), queries)
    kept_old = _is_clearly_negative(new_scores - old_scores)
    chosen = _with_arrays(new, old.state.arrays) if kept_old else new
    chosen.labels[_LABEL] = WeightComparison(
        moves=len(queries),
        old=old_scores.mean(),
        new=new_scores.mean(),
        kept_old=kept_old,
        trained_until=old_until if kept_old else _last_time(new.dataset),
    ).model_dump()
    return chosen


def _last_time(dataset: Dataset) -> float:
    return float(np.nanmax(dataset.checkins.time, initial=0))


def _held_out(dataset: Dataset, old_until: float) -> tuple[Dataset | None, pl.DataFrame]:
    """Holds out the later half of the moves since `old_until`. Returns the data before them, and them as queries."""
    times, starts = dataset.checkins.time, moves(dataset.checkins)
    starts = starts[times[starts] > old_until]
    starts = starts[np.argsort(-times[starts], kind="stable")][: min(len(starts) // 2, _MAX_MOVES)]
    if len(starts) < MIN_USERS:
        return None, pl.DataFrame()
    cut, checkins = times[starts].min(), dataset.tables().checkins
    queries = checkins[starts].select("user", "lat", "lon", "time", next=checkins["venue"].gather(starts + 1))
    return subset(dataset, ~(times >= cut), cut), queries


def _scores_by_user(model: Model, queries: pl.DataFrame) -> Floats:
    """Returns each user's mean reciprocal rank of their next stops, in the order of their ids."""
    lists = model.recommend_many(queries.drop("next"), k=10, visited="include", fallback=False)
    hits = lists.select(pl.col("query").cast(pl.UInt32), "rank", next="venue")
    ranks = queries.with_row_index("query").join(hits, ["query", "next"], how="left")
    return (
        ranks.group_by("user")
        .agg((1 / pl.col("rank")).fill_null(0).mean().alias("score"))
        .sort("user")["score"]
        .to_numpy()
    )


def _is_clearly_negative(differences: Floats) -> bool:
    """Applies a one-sided paired t test."""
    error = differences.std(ddof=1) / np.sqrt(len(differences))
    return bool(differences.mean() < special.stdtrit(len(differences) - 1, _SIGNIFICANCE) * error)


def _with_arrays(model: Model, arrays: Arrays) -> Model:
    state = State(model.dataset, arrays, model.state.seed, model.privacy)
    other = Model(model.method, state, model.privacy, model.defaults, model.live.ledger)
    other.labels, other.binding = dict(model.labels), model.binding
    return other
