"""An evaluation's jobs on a cluster. The splits travel once a worker, and a job names its own by fold."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from placewalk.evaluation.bench import Mapper
from placewalk.evaluation.jobs import Job
from placewalk.evaluation.protocols import Split
from placewalk.work.pool import pool_sharing


@contextmanager
def cluster_mapper(cluster: Any, splits: list[Split]) -> Iterator[Mapper]:
    with pool_sharing({split.fold: split for split in splits}, cluster, threads=1) as pool:

        def mapper(work: Callable, jobs: Iterable[Job]) -> Iterator:
            return pool(partial(_with_split, work), (job._asdict() | {"split": job.split.fold} for job in jobs))

        yield mapper


def _with_split(work: Callable, splits: dict[int, Split], fields: dict[str, Any]) -> Any:
    """On one thread, since Dask gives a worker as many jobs as it has threads."""
    return work(Job(**fields)._replace(split=splits[fields["split"]]), threads=1)
