"""Piecewise polynomials for values that change over time, such as an object's matrix or a mesh's vertices.

A cubic piece interpolates four evenly spaced samples: its two ends and its thirds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from .vectors import Array, compose, length, transform_point

_NUDGE = 1e-8  # Seconds. A time on a seam, give or take rounding, belongs to the piece that starts there.
HOLDS = 0.01
"""A piece that has made less than this fraction of its change at two thirds is a constant key's."""
_FIT = np.linalg.inv(np.vander(np.linspace(0, 1, 4), increasing=True))  # From four samples to coefficients.
_AT_ONCE = 65_536  # Values in a block of pieces. Larger arrays fall out of the processor's cache.
_FINER = 2  # Smoothing resamples the rows evenly, this many times as densely.


def thirds(times: Array) -> Array:
    """Returns `times` with two more in each gap, which is where `Spline.cubic` needs its samples."""
    inside = times[:-1, None] + np.diff(times)[:, None] * np.arange(3) / 3
    return np.append(inside, times[-1])


def interpolate(wanted: Array, times: Array, rows: Array) -> Array:
    """Returns `rows`, which are given at `times`, at the `wanted` times: linear between, and held beyond."""
    place = np.interp(wanted, times, np.arange(len(times)))
    before = place.astype(int)
    first = rows.take(before, axis=0)
    second = rows.take(before + 1, axis=0, mode="clip")
    return first + (second - first) * (place - before)[:, None]


def bulges(wanted: Array, times: Array, rows: Array, corners: Array | None = None) -> Array:
    """Returns how far a cubic Hermite curve through some rows is from their straight lines.

    The last axis holds a vector. Its slope at each time is that of a parabola through the neighbors, with
    Hyman's limit on its length, so that a stop does not overshoot. The mask `corners` has the kinks to keep.
    """
    if len(times) < 3:
        return np.zeros((len(wanted), *rows.shape[1:]))
    column = (-1, *[1] * (rows.ndim - 1))
    spans = np.maximum(np.diff(times), _NUDGE).reshape(column)
    chords = np.diff(rows, axis=0) / spans
    slopes = (chords[:-1] * spans[1:] + chords[1:] * spans[:-1]) / (spans[:-1] + spans[1:])
    speeds = length(chords)
    limits = 3 * np.minimum(speeds[:-1], speeds[1:])
    slopes *= (limits / np.maximum(np.maximum(length(slopes), limits), _NUDGE))[..., None]

    piece = np.clip(times.searchsorted(wanted, "right") - 1, 0, len(times) - 2)
    fraction = np.clip((wanted - times[piece]).reshape(column) / spans[piece], 0, 1)
    is_smooth = np.pad(np.ones(len(slopes), bool) if corners is None else ~corners[1:-1], 1)
    has_first, has_second = (is_smooth[row].reshape(column) for row in (piece, piece + 1))
    first = (slopes.take(piece - 1, axis=0, mode="clip") - chords[piece]) * has_first
    second = (chords[piece] - slopes.take(piece, axis=0, mode="clip")) * has_second
    # A piece with one corner is a parabola, and with two a line.
    blend = np.where(has_first & has_second, first + (second - first) * fraction, first + second)
    return blend * fraction * (1 - fraction) * spans[piece]


def smoothed(times: Array, values: Array, seconds: float, slowness: Array | None = None) -> Array:
    """Returns rows averaged by a Hann window, `seconds` to each side. A ramp and both ends are kept.

    Rows with a `slowness` may be closer together than the window's samples, and lie on a curve through those.
    """
    if len(times) < 3 or seconds <= 0:
        return values
    even = np.linspace(times[0], times[-1], _FINER * len(times))
    half = min(round(seconds / (even[1] - even[0])), len(even) - 1)
    kernel = np.hanning(2 * half + 3)[1:-1]
    padded = np.pad(interpolate(even, times, values), ((half, half), (0, 0)), "reflect", reflect_type="odd")
    means = np.column_stack([np.convolve(column, kernel / kernel.sum(), "valid") for column in padded.T])
    values = interpolate(times, even, means)
    if slowness is not None and slowness.any():
        values += bulges(times, even, means) * slowness[:, None]
    return values


def blocks(pieces: Array) -> list[Array]:
    """Returns views of a few pieces each, so that work on a whole mesh's spline makes no large copies."""
    return np.array_split(pieces, max(min(pieces.size // _AT_ONCE, len(pieces)), 1))


def evaluate(pieces: Array, fraction: Array) -> Array:
    """Returns the values of polynomials (N, degree + 1, ...), each at its own `fraction`."""
    powers = np.ones((pieces.shape[1], len(fraction)))
    for degree in range(1, len(powers)):
        np.multiply(powers[degree - 1], fraction, out=powers[degree])
    return np.einsum("np...,pn->n...", pieces, powers)


@dataclass(frozen=True, eq=False)
class Spline:
    """Polynomial pieces, of which number `i` starts at `times[i]`. The value holds before and after them.

    `pieces[i, k]` multiplies the k-th power of the fraction of the piece. The last piece is constant.
    Pieces are fitted one by one, so a corner on a key stays a corner and nothing overshoots it.
    """

    times: Array
    pieces: Array

    @classmethod
    def still(cls, value: Array) -> Self:
        pieces = np.zeros((1, 4, *value.shape))
        pieces[0, 0] = value
        return cls(np.zeros(1), pieces)

    @classmethod
    def linear(cls, times: Array, values: Array) -> Self:
        if (values == values[0]).all():
            return cls.still(values[0])
        return cls(times, np.stack([values, np.diff(values, axis=0, append=values[-1:])], axis=1))

    @classmethod
    def cubic(cls, times: Array, samples: Array) -> Self:
        """Returns the spline through samples that were taken at `thirds(times)`."""
        pieces = np.zeros((len(times), 4, *samples.shape[1:]), samples.dtype)
        pieces[:-1, :3] = samples[:-1].reshape(-1, 3, *samples.shape[1:])
        pieces[-1, 0] = samples[-1]
        return cls.cubic_in_place(times, pieces)

    @classmethod
    def cubic_in_place(cls, times: Array, pieces: Array) -> Self:
        """Does as `cubic`, with sample `n` in `pieces[divmod(n, 3)]`. The array becomes the spline's."""
        flat = pieces.reshape(len(times), 4, -1)
        flat[:-1, 3] = flat[1:, 0]
        flat[-1, 1:] = 0
        fit = _FIT[1:, 1:].astype(pieces.dtype)
        moves = False
        for block in blocks(flat[:-1]):
            rises = block[:, 1:] - block[:, :1]
            sizes = np.abs(rises).max(axis=2)
            moves |= sizes.any()
            rises[sizes[:, 1] < HOLDS * sizes[:, 2]] = 0  # A constant key holds, and then jumps.
            np.einsum("ps,nsm->npm", fit, rises, out=block[:, 1:])
        return cls(times, pieces) if moves else cls.still(pieces[0, 0])

    @property
    def moves(self) -> bool:
        return len(self.times) > 1

    @cached_property
    def spans(self) -> Array:
        return np.append(np.diff(self.times), 1.0)

    @cached_property
    def starts(self) -> Array:
        """The `times`, less their rounding. A piece can be shorter than that while time stands still."""
        return self.times - np.minimum(np.diff(self.times, prepend=-np.inf) / 100, _NUDGE)

    def locate(self, times: Array) -> tuple[Array, Array]:
        """Returns the piece that each time falls in, and the fraction of that piece."""
        piece = np.maximum(self.starts.searchsorted(times, "right") - 1, 0)
        return piece, np.clip((times - self.times[piece]) / self.spans[piece], 0, 1)

    def at(self, times: Array) -> Array:
        if not self.moves:
            return self.pieces[:, 0].repeat(len(times), axis=0)
        piece, fraction = self.locate(times)
        return evaluate(self.pieces[piece], fraction)

    def rows_at(self, rows: Array, times: Array) -> Array:
        """Returns the given rows (N, K) of values that are tables, each set of K at its own time."""
        piece, fraction = self.locate(times)
        _, terms, count, width = self.pieces.shape
        table = self.pieces.reshape(-1, width)
        places = rows + (piece * terms * count)[:, None]
        values = table.take(places + (terms - 1) * count, axis=0).astype(float)
        for term in reversed(range(terms - 1)):  # Horner's rule.
            values *= fraction[:, None, None]
            values += table.take(places + term * count, axis=0)
        return values

    def piece_bounds(self, piece: int) -> tuple[Array, Array]:
        """Returns a low and a high bound on the values in a piece: the extremes of its Bezier points."""
        terms = self.pieces[piece]
        if len(terms) == 2:
            points = [terms[0], terms[0] + terms[1]]
        else:
            a, b, c, d = terms
            points = [a, a + b / 3, a + (2 * b + c) / 3, a + b + c + d]
        return reduce(np.minimum, points), reduce(np.maximum, points)

    def held_from(self, time: float) -> "Spline":
        """Returns the spline with its value held from the last seam at or before a time."""
        pieces = self.pieces[: max(int(self.starts.searchsorted(time, "right")), 1)].copy()
        pieces[-1, 1:] = 0
        return Spline(self.times[: len(pieces)], pieces)

    def shifted(self, offset: Array) -> "Spline":
        pieces = self.pieces.copy()
        pieces[:, 0] += offset
        return Spline(self.times, pieces)

    def carrying(self, matrix: Array) -> "Spline":
        """Returns the matrices of something that is fixed, by `matrix`, to what these matrices move."""
        return Spline(self.times, compose(self.pieces, matrix))

    def following(self, point: Array) -> "Spline":
        """Returns the path of a point that is fixed to what this spline's matrices move."""
        return Spline(self.times, transform_point(self.pieces, point))

    @cached_property
    def column_odometer(self) -> "Spline":
        """The odometer of each column of a spline of matrices."""
        return Spline(self.times, self.pieces.swapaxes(2, 3)).odometer()

    def odometer(self) -> "Spline":
        """Returns, for values that are rows of vectors, a bound on how far each row has traveled.

        Within a piece, the speed is at most the sum of k |c_k| over its coefficients. Jumps count in full.
        """
        sizes = length(self.pieces[:, 1:])
        rates = np.einsum("np...,p->n...", sizes, np.arange(1, self.pieces.shape[1]))
        jumps = length(self.pieces[1:, 0] - self.pieces[:-1].sum(axis=1))
        totals = np.concatenate([np.zeros_like(rates[:1]), np.cumsum(rates[:-1] + jumps, axis=0)])
        return Spline(self.times, np.stack([totals, rates], axis=1))


class Splines:
    """Many splines in one table, so that one call evaluates any mix of them."""

    def __init__(self, splines: Sequence[Spline]) -> None:
        distinct = list(dict.fromkeys(splines))
        numbers = {spline: number for number, spline in enumerate(distinct)}
        which = np.array([numbers[spline] for spline in splines])
        first, last = np.array([(spline.times[0], spline.times[-1]) for spline in distinct]).T
        shifts = np.cumsum(last - first + 1) - last  # This lays the splines end to end on one time line.
        counts = [len(spline.times) for spline in distinct]
        self._first = first[which]
        self._last = last[which]
        self._shifts = shifts[which]
        self._times = np.concatenate([spline.times for spline in distinct])
        self._line = np.concatenate([spline.starts for spline in distinct]) + shifts.repeat(counts)
        self._spans = np.concatenate([spline.spans for spline in distinct])
        terms = max(spline.pieces.shape[1] for spline in distinct)
        self._pieces = np.zeros((sum(counts), terms, *distinct[0].pieces.shape[2:]))
        for spline, end in zip(distinct, np.cumsum(counts), strict=True):
            self._pieces[end - len(spline.times) : end, : spline.pieces.shape[1]] = spline.pieces
        self._still = None if (last > first).any() else self._pieces[which, 0]

    def at(self, rows: Array, times: Array) -> Array:
        if self._still is not None:
            return self._still.take(rows, axis=0)
        times = np.minimum(np.maximum(times, self._first[rows]), self._last[rows])
        piece = self._line.searchsorted(times + self._shifts[rows], "right") - 1
        return evaluate(self._pieces.take(piece, axis=0), (times - self._times[piece]) / self._spans[piece])
