"""The operator's routes: probes, metrics, the model in service, and how well its lists do."""

from collections.abc import Callable
from datetime import datetime
from functools import partial

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, Field
from starlette.responses import PlainTextResponse

from placewalk.live.events import now
from placewalk.model.model import Model
from placewalk.regions.model import RegionalModel
from placewalk.service.manager import ModelManager
from placewalk.service.quality.analysis import ExperimentReport
from placewalk.service.quality.reports import ListOutcomes, experiment_report, list_outcomes
from placewalk.service.responses import PROBLEMS, json_response, problem
from placewalk.service.swaps.watched import Refusal, WatchedModel
from placewalk.service.swaps.weights import WeightComparison, comparison_of


class Readiness(BaseModel):
    """Says that reads are being answered, and whether writes are."""

    ready: bool
    database_up: bool = Field(description="False while the database does not answer, or fails to record writes")
    model_opened: datetime


class ModelSummary(BaseModel):
    """Describes one model file in service."""

    id: str = Field(description="Each answer names it as `model`")
    file: str
    method: str
    privacy: bool
    opened: datetime
    checkins: int = Field(description="As fitted, like the other counts")
    users: int
    venues: int
    refused: Refusal | None = Field(description="Why the file now on disk is not the one in service; null if it is")
    weights: WeightComparison | None = Field(description="What the scheduled refit that made this model found")


class ModelStatus(ModelSummary):
    """Describes the served model, and the work that keeps it up to date."""

    methods: list[str] = Field(description="Those that a query may name")
    variants: dict[str, ModelSummary] = Field(description="The experiment's variants that have files of their own")
    last_write: int = Field(description="The number of the last write that was applied")
    database_up: bool
    workers: int = Field(description="How many are listening")
    follow_lag_s: float | None = Field(description="How long ago the followed tables were read; null if there are none")
    refit_every_s: float | None


class Quality(ListOutcomes):
    """Reports how the lists do. The shares are of this service's answers since it started."""

    answers: int
    empty_share: float | None
    fallback_share: float | None = Field(description="Of lists that came wholly from the fallback")
    kept_days: float | None = Field(description="How long lists are kept; null while measuring is off")


def operation_routes(manager: ModelManager) -> APIRouter:
    """Returns the routes that report on the model, its lists and the experiment."""
    routes = APIRouter(prefix="/v1", tags=["Operation"])

    @routes.get("/model")
    async def model() -> ModelStatus:
        """Describes the model in service, and says why a newer file was refused."""
        return ModelStatus(
            **dict(_summary(manager.served)),
            methods=list(manager.version.models),
            variants={name: _summary(watched) for name, watched in manager.variants.items()},
            last_write=manager.version.last,
            database_up=manager.takes_writes,
            workers=_listening(manager),
            follow_lag_s=_follow_lag_s(manager),
            refit_every_s=manager.policy.refit_every_s,
        )

    @routes.get("/quality")
    def quality() -> Quality:
        """Gives the shares of empty and fallback lists and, with `--measure`, how often lists led somewhere."""
        counts, kept_s = manager.metrics.answer_counts(), manager.policy.keep_lists_s
        total = counts.total()
        return Quality(
            **dict(list_outcomes(manager.store)),
            answers=total,
            empty_share=counts["empty"] / total if total else None,
            fallback_share=counts["fallback"] / total if total else None,
            kept_days=kept_s and kept_s / 86_400,
        )

    @routes.get("/experiments")
    def experiments() -> ExperimentReport:
        """Compares each variant of the latest experiment with the served model."""
        return experiment_report(manager.store)

    return routes


def probe_routes(manager: ModelManager) -> APIRouter:
    """Returns the routes for a load balancer and for Prometheus."""
    routes = APIRouter(tags=["Operation"])
    _add_gauges(manager)

    @routes.get("/healthz")
    async def health() -> Response:
        """Answers 200 while the process runs."""
        return json_response({"alive": True})

    @routes.get("/readyz", response_model=Readiness, responses={503: PROBLEMS[503]})
    async def readiness() -> Response:
        """Answers 200 once warm. It goes on doing so with the database down or full, since reads go on."""
        if cause := manager.why_not_ready:
            return problem(503, cause)
        return json_response(
            Readiness(ready=True, database_up=manager.takes_writes, model_opened=manager.version.opened)
        )

    @routes.get("/metrics", response_class=PlainTextResponse, responses={"4XX": {}})
    def metrics() -> Response:
        """Gives the metrics of all workers, for Prometheus."""
        return Response(manager.metrics.as_text(), media_type=CONTENT_TYPE_LATEST)

    return routes


def _add_gauges(manager: ModelManager) -> None:
    def once_ready(name: str, meaning: str, value: Callable[[], float | None]) -> None:
        manager.metrics.add_gauge(name, meaning, lambda: None if manager.why_not_ready else value())

    def opened() -> float:
        return manager.version.opened.timestamp()

    def is_refusing() -> bool:
        return any(watched.refusal for watched in manager.watched)

    manager.metrics.add_gauge("ready", "1 once warm", lambda: not manager.why_not_ready)
    manager.metrics.add_gauge("workers_wanted", "The number given as --workers", lambda: len(manager.peers.states))
    once_ready("workers", "The workers that are listening", partial(_listening, manager))
    once_ready("database_up", "1 while the database answers and records writes", lambda: manager.takes_writes)
    once_ready("last_write", "The number of the last write that was applied", lambda: manager.version.last)
    once_ready("model_opened_timestamp_seconds", "When the model was opened", opened)
    once_ready("model_refused", "1 while the model file on disk is refused", is_refusing)
    once_ready("follow_lag_seconds", "How long ago the followed tables were read", partial(_follow_lag_s, manager))


def _summary(watched: WatchedModel) -> ModelSummary:
    version = watched.version
    model: Model | RegionalModel = version.model
    if isinstance(model, RegionalModel):
        weights, counts = None, {name: model.describe()[name] for name in ("checkins", "users", "venues")}
    else:
        weights, dataset = comparison_of(model), model.dataset
        venues = dataset.venue_count + len(dataset.cold_venues)
        counts = {"checkins": dataset.checkin_count, "users": dataset.user_count, "venues": venues}
    return ModelSummary(
        id=version.id,
        file=watched.path.name,
        method=model.method.name,
        privacy=model.privacy,
        opened=version.opened,
        refused=watched.refusal,
        weights=weights,
        **counts,
    )


def _listening(manager: ModelManager) -> int:
    return max(sum(state.is_listening for state in manager.peers.states), 1)


def _follow_lag_s(manager: ModelManager) -> float | None:
    return max(now() - manager.followed_until, 0) if manager.policy.follow else None
