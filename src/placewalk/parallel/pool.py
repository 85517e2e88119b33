"""One way to run jobs that share something large: on this machine's threads, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from placewalk.errors import require_extra
from placewalk.parallel.threads import in_threads

# `pool(work, jobs)` yields `work(shared, job)` for each job, in order. Only a few jobs run ahead.
Pool = Callable[[Callable[[Any, Any], Any], Iterable], Iterator]


@contextmanager
def pool_sharing(shared: Any, cluster: Any, threads: int, *, large_jobs: bool = False) -> Iterator[Pool]:
    """Yields a `Pool` on a Dask scheduler's address or client or, if `cluster` is None, on local `threads`.

    With `large_jobs`, a cluster is sent only about one job at a time for each worker process.

    >>> with pool_sharing(2, None, threads=2) as pool:
    ...     list(pool(pow, range(4)))
    [1, 2, 4, 8]
    """
    if cluster is None:
        yield lambda work, jobs: in_threads(partial(work, shared), jobs, threads)
        return
    require_extra("cluster", "distributed", "A cluster")
    from placewalk.parallel.cluster import cluster_pool

    with cluster_pool(cluster, shared, large_jobs) as pool:
        yield pool
