"""Logs and metrics. Neither holds a position or an id: a request is named by its route, never by its URL."""

import json
import logging
import traceback
from collections import Counter as Tally
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import cache, partial
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from placewalk.ranking.places import FALLBACK, Places
from placewalk.service.workers import Peers

log = logging.getLogger("placewalk.service")

_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)
ANSWER_KINDS = ("ranked", "fallback", "empty")


class JsonLines(logging.Formatter):
    """Formats a record as one line of JSON, with the `fields` that it was given as `extra`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (kind := record.exc_info[0]):  # The message is left out, as it may quote a request.
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"error": kind.__name__, "stack": [f"{frame.filename}:{frame.lineno}" for frame in frames]}
        return json.dumps(line, default=str)


def log_json_lines() -> None:
    """Sends this process's logs to standard error as JSON lines."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    for name, level in (("placewalk", logging.INFO), ("uvicorn", logging.WARNING)):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)


def fields(**values: Any) -> dict[str, Any]:
    """Returns the `extra` that adds these fields to a line of the log."""
    return {"fields": values}


def answer_kind(places: Places) -> str:
    """Returns "empty", "fallback" if the method gave none of the places, or else "ranked"."""
    for place in places:
        if place.source != FALLBACK:
            return "ranked"
    return "fallback" if places else "empty"


class Metrics:
    """Counts what this worker does, and reports the totals of all workers."""

    def __init__(self, peers: Peers) -> None:
        self._peers, self._counts = peers, CollectorRegistry()
        self._gauges: list[tuple[str, str, Callable[[], float | None]]] = []
        self._all_counts: Any = MultiProcessCollector(None, peers.folder) if peers.folder else self._counts

        labels = ("method", "route", "status")
        seconds = Histogram(
            "placewalk_request_seconds", "Time to answer", labels, buckets=_BUCKETS_S, registry=self._counts
        )
        self.request_seconds = cache(seconds.labels)
        self.answers = self._counters("answers", "Lists, by where their places came from", kind=ANSWER_KINDS)
        self.refits = self._counters("refits", "Scheduled refits", result=("done", "failed"))
        self.followed_rows = self._counters("followed_rows", "New rows of the tables", result=("recorded", "unusable"))
        self.refused_files = Counter("placewalk_model_files_refused", "New files refused", registry=self._counts)

    def add_gauge(self, name: str, meaning: str, value: Callable[[], float | None]) -> None:
        """Adds a gauge that is read at each scrape, by whichever worker answers. None leaves it out."""
        self._gauges.append((f"placewalk_{name}", meaning, value))

    def answer_counts(self) -> Tally[str]:
        """Returns how many lists of each kind the service has given since it started."""
        samples = (sample for metric in self._all_counts.collect() for sample in metric.samples)
        return Tally(
            {each.labels["kind"]: int(each.value) for each in samples if each.name == "placewalk_answers_total"}
        )

    def as_text(self) -> bytes:
        """Returns every metric in Prometheus's format."""
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        """Yields every metric, as a Prometheus collector does."""
        yield from self._all_counts.collect()
        for name, meaning, read in self._gauges:
            if (value := read()) is not None:
                yield GaugeMetricFamily(name, meaning, float(value))
        yield from self._process_metrics()

    def _counters(self, name: str, meaning: str, **label: tuple[str, ...]) -> dict[str, Counter]:
        """Returns a counter for each value of one label. All start at zero, so that the first rise shows."""
        counter = Counter(f"placewalk_{name}", meaning, list(label), registry=self._counts)
        return {value: counter.labels(value) for values in label.values() for value in values}

    def _process_metrics(self) -> Iterator[Metric]:
        """Yields each worker's memory, CPU time and open files, labelled with its number."""
        merged: dict[str, Metric] = {}
        for number, state in enumerate(self._peers.states):
            for metric in ProcessCollector(pid=partial(str, state.pid), registry=None).collect():
                family = merged.setdefault(metric.name, Metric(metric.name, metric.documentation, metric.type))
                family.samples += [sample._replace(labels={"worker": str(number)}) for sample in metric.samples]
        yield from merged.values()
