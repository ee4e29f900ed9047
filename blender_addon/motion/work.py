"""Long work is a generator, so that its caller can do it in slices, or drop it by closing it."""

import math
import time
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from contextvars import ContextVar
from typing import Generic, TypeAlias, TypeVar

T = TypeVar("T")
V = TypeVar("V")

Work: TypeAlias = Generator[float | None, None, T]
"""Yields wherever it may be paused: the fraction that is done, or `None` if it cannot tell."""

Progress = Callable[[float], None]

_deadline = ContextVar("deadline", default=math.inf)


class Task(Generic[T]):
    """Work in progress. Its `result` is set once `advance` returns true."""

    result: T

    def __init__(self, work: Work[T]) -> None:
        self._work = work
        self.close = work.close
        self.progress = 0.0
        """The fraction that is done. It never falls, even if the work starts over."""

    def advance(self, seconds: float, report: Progress = lambda fraction: None) -> bool:
        """Works up to the first pause after `seconds`, and returns whether all is done."""
        token = _deadline.set(time.perf_counter() + seconds)
        try:
            while True:
                if (fraction := next(self._work)) is not None:
                    self.progress = max(self.progress, fraction)
                    report(self.progress)
                if is_pause_due():
                    return False
        except StopIteration as done:
            self.result = done.value
            return True
        finally:
            _deadline.reset(token)


def is_pause_due() -> bool:
    """Returns whether the slice is over. Work that must pack up before it yields asks this first."""
    return time.perf_counter() >= _deadline.get()


def finish(work: Work[T], progress: Progress = lambda fraction: None) -> T:
    """Does all the work at once. If `progress` raises, the work is dropped."""
    with closing(Task(work)) as task:
        task.advance(math.inf, progress)
        return task.result


def paced(function: Callable[[V], T], items: Iterable[V]) -> Work[list[T]]:
    """Maps a function over items, and pauses between two whenever the slice is over."""
    values = []
    for item in items:
        values.append(function(item))
        if is_pause_due():
            yield None
    return values


def portion(work: Work[T], start: float, end: float) -> Work[T]:
    """Does work whose progress counts from the fraction `start` to `end` of a larger whole."""
    with closing(work):
        while True:
            try:
                fraction = next(work)
            except StopIteration as done:
                return done.value
            yield None if fraction is None else start + (end - start) * fraction
