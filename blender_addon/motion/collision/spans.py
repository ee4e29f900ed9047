"""The work of a sweep: bodies against colliders for spans of time, and how those are cut shorter."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, expand
from ..tolerances import TOUCH

_STEEP = 12  # A body that closes on a plane by so many times its sag comes at it steeply.
_MOST_PARTS = 6  # Of one cut. The earliest part often holds the contact, and the rest are then wasted.


class Spans(NamedTuple):
    """A body against a collider, or one triangle of it, for a span of time."""

    row: Array
    collider: Array
    triangle: Array
    since: Array
    until: Array

    def take(self, picks: Array | slice) -> "Spans":
        return Spans._make([field[picks] for field in self])

    def blocks(self, size: int) -> Iterator["Spans"]:
        return (self.take(slice(first, first + size)) for first in range(0, len(self.row), size))

    def time(self, fraction: Array, picks: Array | slice = slice(None)) -> Array:
        return self.since[picks] + (self.until[picks] - self.since[picks]) * fraction

    def cut(self, parts: Array) -> "Spans":
        picks, part = expand(parts)
        whole = self.take(picks)
        span = (whole.until - whole.since) / parts[picks]
        return whole._replace(since=whole.since + span * part, until=whole.since + span * (part + 1))


def joined(several: Iterable[Spans]) -> Spans:
    return Spans(*map(np.concatenate, zip(*several, strict=True)))


def narrowed(pairs: Spans, gap: Array, last_gap: Array, sag: Array, allowed: Array) -> Spans:
    """Bent spans as straighter ones, given the gaps to the triangle's plane at their ends.

    A body that comes at the plane steeply can reach it only in one brief span, which leaves the rest
    needless if the triangle is there. Other spans are cut evenly.
    """
    slack, closing = sag + 2 * TOUCH, gap - last_gap
    steep = (gap > slack) & (closing > _STEEP * slack)
    brief = pairs.take(steep)
    since, until = (
        brief.time(np.minimum((gap + side * slack)[steep] / closing[steep], 1)) for side in (-1, 1)
    )
    rest = brief._replace(since=until).take(until < brief.until)
    parts = np.clip(np.ceil(np.sqrt((sag / allowed)[~steep])), 2, _MOST_PARTS).astype(int)
    return joined([brief._replace(since=since, until=until), rest, pairs.take(~steep).cut(parts)])


def span_starts(pairs: Spans) -> Array:
    """Which pairs differ in body, collider or span from the one before."""
    starts = np.ones(len(pairs.row), bool)
    starts[1:] = (
        (np.diff(pairs.row) != 0)
        | (np.diff(pairs.since) != 0)
        | (np.diff(pairs.until) != 0)
        | (np.diff(pairs.collider) != 0)
    )
    return starts
