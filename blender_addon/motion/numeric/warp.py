"""A time warp: a rising map from one count of frames to another, whose rate is linear between knots."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from .vectors import Array

_ENDLESS = 1e12  # Stands for an infinite distance past a knot, which a ramp of 0 would turn into NaN.
_ROUNDING = 2e-15  # The relative error of a value, within which it counts as that of a whole frame.


class Piece(NamedTuple):
    """The warp from one frame on."""

    frame: float
    value: float
    rate: float
    ramp: float
    """The change of the rate in each frame."""


@dataclass(frozen=True)
class Warp:
    """The first piece also reaches back without end, and the last forward. Every rate is above 0."""

    pieces: tuple[Piece, ...]

    @classmethod
    def of_rates(cls, knots: Array, rates: Array, before: float, after: float) -> Self:
        """Takes the rates at both ends of each gap between knots. The first knot maps to itself."""
        first = float(knots[0])
        pieces = [Piece(first, first, before, 0.0)]
        ramps = (rates[:, 1] - rates[:, 0]) / np.diff(knots)
        for frame, rate, ramp in zip(
            knots.tolist(), [*rates[:, 0].tolist(), after], [*ramps.tolist(), 0.0], strict=True
        ):
            last = pieces[-1]
            if ramp or last.ramp or rate != last.rate:
                pieces.append(Piece(frame, _value(last, frame), rate, ramp))
        return cls(tuple(pieces))

    @cached_property
    def _table(self) -> Array:
        return np.array(list(chain.from_iterable(self.pieces))).reshape(-1, len(Piece._fields)).T

    @property
    def knots(self) -> Array:
        return self._table[0, 1:]

    @property
    def knot_values(self) -> Array:
        return self._table[1, 1:]

    @cached_property
    def _knot_list(self) -> list[float]:
        return self.knots.tolist()

    @cached_property
    def _value_list(self) -> list[float]:
        return self.knot_values.tolist()

    def value(self, frame: float) -> float:
        """Does as `at` for one frame, ten times as quickly."""
        return _value(self.pieces[bisect_right(self._knot_list, frame)], frame)

    def at(self, frames: Array) -> Array:
        first, value, rate, ramp = self._table[:, self.knots.searchsorted(frames, "right")]
        past = frames - first
        return value + past * (rate + ramp * past.clip(-_ENDLESS, _ENDLESS) / 2)

    def rates(self, frames: Array, ending: bool = False) -> Array:
        """Returns the rate that each frame begins with, or else the one that leads up to it."""
        first, _, rate, ramp = self._table[:, self.knots.searchsorted(frames, "left" if ending else "right")]
        return rate + ramp * (frames - first).clip(-_ENDLESS, _ENDLESS)

    def inverse(self, values: Array) -> Array:
        first, value, rate, ramp = self._table[:, self.knot_values.searchsorted(values, "right")]
        rise = values - value
        final_rate = np.sqrt(np.maximum(rate * rate + 2 * ramp * rise.clip(-_ENDLESS, _ENDLESS), 0))
        frames = first + 2 * rise / (rate + final_rate)
        # Where the rate is tiny, the rounding of a value would show in its frame.
        whole = np.rint(frames.clip(-_ENDLESS, _ENDLESS))
        reached = self.at(whole)
        return np.where(np.abs(reached - values) <= _ROUNDING * (1 + np.abs(reached)), whole, frames)

    def frame(self, value: float) -> float:
        """Does as `inverse` for one value."""
        if not math.isfinite(value):
            return value
        piece = self.pieces[bisect_right(self._value_list, value)]
        rise = value - piece.value
        final_rate = math.sqrt(max(piece.rate * piece.rate + 2 * piece.ramp * rise, 0))
        frame = piece.frame + 2 * rise / (piece.rate + final_rate)
        whole = float(round(frame))
        reached = self.value(whole)
        return whole if abs(reached - value) <= _ROUNDING * (1 + abs(reached)) else frame

    def steady_rate(self, since: float, until: float) -> float | None:
        """Returns the rate between two frames, or `None` if it changes there."""
        row = bisect_right(self._knot_list, since)
        is_one_piece = row == len(self._knot_list) or until <= self._knot_list[row]
        return self.pieces[row].rate if is_one_piece and not self.pieces[row].ramp else None

    def part(self, frame: float, length: float) -> "Warp":
        """Returns a warp that has these rates from a frame on, until its value has risen by `length`.

        It leaves all before that frame as it is, and goes back to a rate of 1 at the next knot after.
        """
        row = bisect_right(self._knot_list, frame)
        end = bisect_right(self._value_list, self.value(frame) + length) + 1
        offset = frame - self.value(frame)
        first = self.pieces[row]._replace(frame=frame, value=frame, rate=float(self.rates(np.array(frame))))
        later = [
            Piece(f, value + offset, rate, ramp) for f, value, rate, ramp in self.pieces[row + 1 : end + 1]
        ]
        if end < len(self.pieces):
            later[-1] = later[-1]._replace(rate=1.0, ramp=0.0)
        return Warp((Piece(frame, frame, 1.0, 0.0), first, *later))

    def scaled(self, factor: float) -> "Warp":
        """Returns the warp for frames that are counted `factor` times as fast on both sides."""
        return Warp(tuple(Piece(f * factor, v * factor, r, ramp / factor) for f, v, r, ramp in self.pieces))


def _value(piece: Piece, frame: float) -> float:
    past = frame - piece.frame
    return piece.value + past * (piece.rate + (piece.ramp and piece.ramp * past / 2))
