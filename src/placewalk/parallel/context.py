"""What long work is given: a seed, threads, and a way to report its progress."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from placewalk.errors import InputError
from placewalk.parallel.threads import Result, core_count, in_threads

# `with progress("Walking", total) as advance:` opens a bar, and `advance(steps)` moves it.
Progress = Callable[[str, int], AbstractContextManager[Callable[[int], object]]]


def no_progress(label: str, total: int) -> AbstractContextManager[Callable[[int], object]]:
    """Reports nothing; it is the default `Progress`."""
    return nullcontext(lambda steps: None)


@dataclass(frozen=True)
class Context:
    """Carries the seed, threads and progress of long work, whose result must not depend on the threads."""

    seed: int = 0
    threads: int = field(default_factory=core_count)
    progress: Progress = no_progress
    privacy: bool = True  # whether the model that is being fitted obeys the privacy rule

    def in_parts(self, label: str, work: Callable[[int, int], Result], total: int, part_size: int) -> list[Result]:
        """Calls `work(start, stop)` on all threads for each part of range(total), and returns results in order."""
        parts = [(start, min(start + part_size, total)) for start in range(0, total, part_size)]
        finished = in_threads(lambda part: work(*part), parts, max(1, min(self.threads, len(parts))))
        results = []
        with self.progress(label, total) as advance:
            for (start, stop), result in zip(parts, finished, strict=True):
                results.append(result)
                advance(stop - start)
        return results

    def rounds(self, label: str, count: int) -> Iterator[int]:
        """Yields range(count), and moves a progress bar."""
        with self.progress(label, count) as advance:
            for number in range(count):
                yield number
                advance(1)


def context_of(seed: int, threads: int | None, progress: Progress) -> Context:
    """Checks a caller's arguments and returns their Context. No `threads` means all cores."""
    if threads is not None and not (isinstance(threads, int) and 1 <= threads <= 1024):
        raise InputError(f"threads cannot be {threads!r}: it should be a whole number from 1 to 1024.")
    return Context(seed, threads or core_count(), progress)
