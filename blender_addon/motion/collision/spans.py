"""The unit of a sweep's work, which is a body against a collider for a span of time, and how it is cut."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, expand
from ..tolerances import TOUCH

_STEEP = 12  # A body that closes on a plane by this many times its sag comes at it steeply.
_MOST_PARTS = 6  # The most parts in one cut. The earliest often holds the contact, which wastes the rest.


class Spans(NamedTuple):
    """A table of spans. In each, the body `row` is tested against a collider or one of its triangles."""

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
        """Returns the time at one fraction of each of the picked spans."""
        return self.since[picks] + (self.until[picks] - self.since[picks]) * fraction

    def times(self, fractions: Sequence[float]) -> Array:
        """Returns the times at the same fractions of every span, with a row for each fraction."""
        return self.time(np.array(fractions)[:, None])

    def cut(self, parts: Array) -> "Spans":
        """Returns each span cut into its own number of equal parts."""
        picks, part = expand(parts)
        whole = self.take(picks)
        seconds = (whole.until - whole.since) / parts[picks]
        return whole._replace(since=whole.since + seconds * part, until=whole.since + seconds * (part + 1))


def joined(tables: Iterable[Spans]) -> Spans:
    return Spans(*map(np.concatenate, zip(*tables, strict=True)))


def narrowed(pairs: Spans, gap: Array, last_gap: Array, sag: Array, allowed: Array) -> Spans:
    """Returns bent spans cut into straighter ones, given the gaps to the triangle's plane at their ends.

    A body that comes at the plane steeply can first reach it only in one brief span, so the time before
    that is dropped. Other spans are cut evenly: sag falls with the square of a span's length.
    """
    slack = sag + 2 * TOUCH
    closing = gap - last_gap
    steep = (gap > slack) & (closing > _STEEP * slack)
    brief = pairs.take(steep)
    since = brief.time(np.minimum((gap - slack)[steep] / closing[steep], 1))
    until = brief.time(np.minimum((gap + slack)[steep] / closing[steep], 1))
    rest = brief._replace(since=until).take(until < brief.until)
    parts = np.clip(np.ceil(np.sqrt((sag / allowed)[~steep])), 2, _MOST_PARTS).astype(int)
    return joined([brief._replace(since=since, until=until), rest, pairs.take(~steep).cut(parts)])


def span_starts(pairs: Spans) -> Array:
    """Returns which pairs differ in body, collider or time from the pair before."""
    starts = np.ones(len(pairs.row), bool)
    starts[1:] = (
        (np.diff(pairs.row) != 0)
        | (np.diff(pairs.since) != 0)
        | (np.diff(pairs.until) != 0)
        | (np.diff(pairs.collider) != 0)
    )
    return starts
