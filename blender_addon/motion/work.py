"""Long work is a generator, so that its caller can do it in slices, or drop it by closing it."""

from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeAlias, TypeVar

T = TypeVar("T")

Work: TypeAlias = Generator[float | None, None, T]
"""Yields wherever it may be paused: the fraction that is done, or `None` if it cannot tell."""

Progress = Callable[[float], None]


def finish(work: Work[T], progress: Progress = lambda fraction: None) -> T:
    """Does all of some work at once. If `progress` raises, the work is dropped."""
    reached = 0.0  # Work may find that it has to start over, and a bar should not run back.
    with closing(work):
        while True:
            try:
                fraction = next(work)
            except StopIteration as done:
                return done.value
            if fraction is not None:
                progress(reached := max(reached, fraction))


def portion(work: Work[T], start: float, end: float) -> Work[T]:
    """Some work as the part of a larger one that lies between two fractions."""
    with closing(work):
        while True:
            try:
                fraction = next(work)
            except StopIteration as done:
                return done.value
            yield None if fraction is None else start + (end - start) * fraction
