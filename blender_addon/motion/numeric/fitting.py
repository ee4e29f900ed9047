"""Curve fitting: replaces samples with a few Bézier keys that stay within a tolerance of them.

This is piecewise cubic Hermite least squares, with adaptive subdivision. Each span gets its best cubic.
The two slopes at a key are averaged, unless it is a corner. A span that strays too far is subdivided.
All tracks lie end to end in one table, so that a thousand take no more calls than one.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .vectors import Array, expand

_SAFETY = 0.9  # The share of the tolerance that the samples may use. The curve strays more between them.
_SHORT = 4  # A span of fewer intervals could swing between its samples, so it is checked halfway too.
_MOST_PARTS = 3  # The most spans that one is cut into at a time. More would waste keys on its calm end.
_RIDGE = 1e-9  # A weight that picks the parabola where the samples allow many cubics.
_DIGITS = 9  # The decimals of a value that count. A still channel has only rounding noise beyond those.
_SWING = 0.25  # The most that a cubic moves, as a share of its span, when both its slopes change by 1.
_SAMPLES_AT_ONCE = 80_000  # The most samples in one table. More would be no quicker, and take more memory.


class Samples(NamedTuple):
    """A track of vectors. `tolerance` is the distance by which the fitted track may stray."""

    frames: Array
    values: Array
    tolerance: float
    corners: Sequence[float] = ()
    """The frames that get a key, at which the slope may break."""
    knots: Sequence[float] = ()
    """The frames that get a key, which is smooth if the track is."""
    contacts: Sequence[float] = ()
    """The frames at which the straight line between two samples counts as the truth."""
    most_sag: float = np.inf
    """The same goes wherever the track seems to be further than this from that line."""


class Bezier(NamedTuple):
    """Keys whose handles reach a third of the way to their neighbors, so that each span is a cubic."""

    frames: Array
    values: Array
    left: Array
    """The values at the left handles."""
    right: Array
    is_corner: Array


def fit(tracks: Sequence[Samples]) -> list[Bezier]:
    """Returns the keys for each track."""
    batches: dict[tuple[int, int], list[int]] = defaultdict(list)
    totals: dict[int, int] = defaultdict(int)
    for row, track in enumerate(tracks):
        width = track.values.shape[1]
        batches[width, totals[width] // _SAMPLES_AT_ONCE].append(row)
        totals[width] += len(track.frames)
    found: dict[int, Bezier] = {}
    for rows in batches.values():
        found.update(zip(rows, _Table([tracks[row] for row in rows]).fit(), strict=True))
    return [found[row] for row in range(len(tracks))]


def _size(vectors: Array) -> Array:
    return np.sqrt(np.einsum("ij,ij->j", vectors, vectors))


class _Spans(NamedTuple):
    """The samples of some spans, end to end."""

    starts: Array
    """The place of each span's first sample."""
    counts: Array
    lengths: Array
    """Each span's length in frames."""
    chords: Array
    """The slope of the straight line across each span."""
    rises: Array
    """How far each sample is from that line."""
    early: Array
    late: Array
    """The two Hermite basis functions for slopes, at each sample."""


class _Table:
    """Tracks of one width. Arrays of vectors have a row for each channel, and a column for each sample."""

    def __init__(self, tracks: Sequence[Samples]) -> None:
        self._tracks = tracks
        counts = [len(track.frames) for track in tracks]
        self._bounds = np.cumsum([0, *counts])
        self._frames = np.concatenate([track.frames for track in tracks])
        self._values = np.concatenate([track.values for track in tracks]).T.copy().round(_DIGITS)
        self._tolerance = np.repeat([track.tolerance * _SAFETY for track in tracks], counts)
        self._is_last = np.zeros(len(self._frames), bool)
        self._is_last[self._bounds[1:] - 1] = True
        self._steps = np.where(self._is_last, 1.0, np.diff(self._frames, append=0))
        self._is_corner = self._is_last | np.roll(self._is_last, 1)
        self._is_corner[self._nearest("corners")] = True
        self._bends = self._second_derivatives()
        self._find_corners(self._bends)
        self._is_sharp = self._is_corner
        self._keep_contacts()
        self._is_sharp = (
            self._is_corner.copy()
        )  # Slopes that are freed later do not change the track's shape.
        self._is_key = self._is_corner.copy()
        self._is_key[self._nearest("knots")] = True
        # The slopes that each span would like at its two ends, in the column of its first sample.
        self._leaving = np.zeros_like(self._values)
        self._arriving = np.zeros_like(self._values)

    def _places(self, field: str) -> Array:
        """Returns where the frames in a field of the tracks are among the samples, as fractional columns."""
        found = [
            first + np.interp(frames, track.frames, np.arange(len(track.frames)))
            for first, track in zip(self._bounds.tolist(), self._tracks, strict=False)
            if len(frames := getattr(track, field))
        ]
        return np.concatenate([np.zeros(0), *found])

    def _nearest(self, field: str) -> Array:
        return np.rint(self._places(field)).astype(int)

    def _second_derivatives(self) -> Array:
        """Returns the second derivative at each sample, or zero at a known corner."""
        slopes = np.diff(self._values)
        slopes /= self._steps[:-1]
        bends = np.zeros_like(self._values)
        np.subtract(slopes[:, 1:], slopes[:, :-1], out=bends[:, 1:-1])
        bends *= np.where(self._is_corner, 0, 2 / (self._steps + np.roll(self._steps, 1)))
        return bends

    def _find_corners(self, bends: Array) -> None:
        """Marks a sample as a corner if its second derivative cannot be extrapolated from either side."""
        misses = np.append(np.pad(_size(np.diff(bends, 2)), (2, 0)), [0, 0])
        from_before = misses[:-2]
        from_after = misses[2:]
        surprise = np.minimum(from_before, from_after)
        is_sharp = surprise * self._steps * np.roll(self._steps, 1) > 2 * self._tolerance
        self._is_corner |= is_sharp & (surprise > _size(bends) / 2)

    def _sags(self, columns: Array) -> Array:
        """Returns how far the track is from the line between each given sample and the next, halfway.

        That goes by the bends at both ends. A corner has none, so nothing overshoots at a stop.
        """
        starts_sharply = self._is_sharp[columns]
        ends_sharply = self._is_sharp[columns + 1]
        following = self._bends[:, columns + 1]
        first = np.where(starts_sharply, following, self._bends[:, columns])
        second = np.where(ends_sharply, first, following)
        scale = np.where(starts_sharply & ends_sharply, 0, -(self._steps[columns] ** 2) / 8)
        return (first + second) / 2 * scale

    def _keep_contacts(self) -> None:
        """Makes an interval straight if it would sag too far, or away from a contact."""
        columns, fractions = np.divmod(self._places("contacts"), 1)
        is_between = fractions > 0
        columns = columns[is_between].astype(int)
        sags = _size(self._sags(columns)) * (4 * fractions * (1 - fractions))[is_between]
        most = np.repeat([track.most_sag for track in self._tracks], np.diff(self._bounds))
        limited = np.flatnonzero((most < np.inf) & ~self._is_last)
        too_bent = limited[_size(self._sags(limited)) > most[limited]]
        columns = np.append(columns[sags > self._tolerance[columns] / 2], too_bent)
        self._is_corner[columns] = self._is_corner[columns + 1] = True

    def fit(self) -> list[Bezier]:
        is_new = self._is_key.copy()  # Whether the span from a key on has to be fitted.
        while True:
            keys = np.flatnonzero(self._is_key)
            is_span = ~self._is_last[keys]
            fresh = is_new[keys]
            rows = np.flatnonzero((fresh | np.roll(fresh, 1) | np.roll(fresh, -1)) & is_span)
            if not len(rows):
                return self._keys(keys)
            first = keys[rows]
            last = keys[rows + 1]
            spans = self._spans(first, last)
            self._least_squares(first, spans)
            before, after = self._slopes(keys)
            excess = self._errors(first, last, spans, after[:, rows], before[:, rows + 1])
            excess /= self._tolerance[first]
            fails = excess > 1
            is_new = self._subdivide(first[fails], last[fails], excess[fails])

    def _spans(self, first: Array, last: Array) -> _Spans:
        is_short = last - first < _SHORT
        counts = np.where(is_short, 2, 1) * (last - first)
        starts = counts.cumsum() - counts
        numbers = np.arange(counts.sum()) - starts.repeat(counts)
        shifts = is_short.astype(int).repeat(counts)
        columns = first.repeat(counts) + (numbers >> shifts)
        frames = self._frames[columns]
        values = self._values.take(columns, axis=1)
        halfway = np.flatnonzero(numbers & shifts)
        before = columns[halfway]
        frames[halfway] += self._steps[before] / 2
        middles = (self._values[:, before] + self._values[:, before + 1]) / 2
        values[:, halfway] = middles + self._sags(before)

        lengths = self._frames[last] - self._frames[first]
        chords = (self._values[:, last] - self._values[:, first]) / lengths
        frames -= self._frames[first].repeat(counts)
        values -= self._values[:, first].repeat(counts, axis=1)
        values -= chords.repeat(counts, axis=1) * frames
        fractions = frames / lengths.repeat(counts)
        arch = fractions * (1 - fractions)
        return _Spans(starts, counts, lengths, chords, values, arch * (1 - fractions), -arch * fractions)

    def _least_squares(self, first: Array, spans: _Spans) -> None:
        """Finds the slopes that each span would like, from the normal equations of its two unknowns."""
        early = spans.early
        late = spans.late
        a, b, c = np.add.reduceat([early * early, early * late, late * late], spans.starts, axis=1) + _RIDGE
        p, q = (np.add.reduceat(spans.rises * basis, spans.starts, axis=1) for basis in (early, late))
        scale = 1 / ((a * c - b * b) * spans.lengths)
        self._leaving[:, first] = spans.chords + (c * p - b * q) * scale
        self._arriving[:, first] = spans.chords + (a * q - b * p) * scale

    def _slopes(self, keys: Array) -> tuple[Array, Array]:
        """Returns the slopes before and after each key. At a smooth key, the longer span has more say."""
        previous = np.roll(keys, 1)
        before = self._arriving[:, previous]
        after = self._leaving[:, keys]
        smooth = np.flatnonzero(~self._is_corner[keys])
        frames = self._frames[keys]
        share = (frames[smooth] - frames[smooth - 1]) / (frames[smooth + 1] - frames[smooth - 1])
        before[:, smooth] = after[:, smooth] = before[:, smooth] * share + after[:, smooth] * (1 - share)
        return before, after

    def _errors(self, first: Array, last: Array, spans: _Spans, leaving: Array, arriving: Array) -> Array:
        """Returns how far each span strays from its samples, with the given slopes at its ends."""
        misses = spans.rises
        for slopes, basis in (leaving, spans.early), (arriving, spans.late):
            misses -= ((slopes - spans.chords) * spans.lengths).repeat(spans.counts, axis=1) * basis
        errors = np.maximum.reduceat(_size(misses), spans.starts)
        # A single interval can swing to both sides, and still meet its one halfway sample.
        changes = np.maximum(
            _size(leaving - self._leaving[:, first]), _size(arriving - self._arriving[:, first])
        )
        return np.where(last - first == 1, _SWING * changes * spans.lengths, errors)

    def _subdivide(self, first: Array, last: Array, excess: Array) -> Array:
        """Adds keys within spans, or frees the slopes of one that has no room. Returns the changed keys."""
        is_new = np.zeros_like(self._is_key)
        is_single = last - first == 1
        self._is_corner[first[is_single]] = self._is_corner[last[is_single]] = True
        # A cubic's error goes by the fourth power of its length.
        parts = np.minimum(np.ceil(excess**0.25).clip(2, _MOST_PARTS).astype(int), last - first)
        rows, numbers = expand(parts)
        is_new[first[rows] + (last - first)[rows] * numbers // parts[rows]] = True
        self._is_key |= is_new
        return is_new

    def _keys(self, keys: Array) -> list[Bezier]:
        frames = self._frames[keys]
        values = self._values[:, keys]
        before, after = self._slopes(keys)
        reach = np.where(self._is_last[keys], 0, np.diff(frames, append=0) / 3)
        left = values - before * np.roll(reach, 1)
        fields = frames, values.T, left.T, (values + after * reach).T, self._is_corner[keys]
        bounds = keys.searchsorted(self._bounds).tolist()
        return [Bezier(*(field[low:high] for field in fields)) for low, high in pairwise(bounds)]
