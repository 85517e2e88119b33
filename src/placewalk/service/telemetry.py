"""Logs and metrics. Neither holds a position or an id: a request is named by its route, never by its URL."""

import json
import logging
import traceback
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector

from placewalk.service.manager import ModelManager

log = logging.getLogger("placewalk.service")

_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.03, 0.1, 0.3, 1, 3, 10)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (kind := record.exc_info[0]):  # without its message, which may quote a request
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"error": kind.__name__, "stack": [f"{frame.filename}:{frame.lineno}" for frame in frames]}
        return json.dumps(line, default=str)


def log_json_lines() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    for name, level in (("placewalk", logging.INFO), ("uvicorn", logging.WARNING)):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(level)


class Telemetry:
    def __init__(self, manager: ModelManager, log_reads: bool) -> None:
        self.registry, self._log_reads = CollectorRegistry(), log_reads
        ProcessCollector(registry=self.registry)
        labels = ("method", "route", "status")
        seconds = Histogram(
            "placewalk_request_seconds", "Time to answer", labels, buckets=_BUCKETS_S, registry=self.registry
        )
        self._seconds = cache(seconds.labels)

        def gauge(name: str, meaning: str, value: Callable[[], float]) -> None:
            metric = Gauge(f"placewalk_{name}", meaning, registry=self.registry)
            metric.set_function(lambda: value() if manager.is_ready else 0)

        gauge("ready", "1 once warm", lambda: 1)
        gauge("database_up", "1 while the database answers", lambda: manager.database_is_up)
        gauge("last_write", "The number of the last write that was applied", lambda: manager.version.last)
        gauge("model_opened_timestamp_seconds", "When the model was opened", lambda: manager.version.opened.timestamp())
        gauge("model_files_refused", "New model files that were bad", lambda: manager.refused_files)

    def note(self, method: str, route: str, status: int, seconds: float, is_write: bool) -> None:
        self._seconds(method, route, status).observe(seconds)
        if self._log_reads or is_write or status >= 400:
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 2)}
            log.info("Answered", extra={"fields": fields})
