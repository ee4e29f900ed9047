"""The lines that walkers follow, how far along each is, and how fast their bends can be taken."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.gravity import Gravity
from ...numeric.spline import Spline, interpolate
from ...numeric.vectors import Array, angle, dot, inverse, length, reject, transform_point
from ...tolerances import TINY
from ..controller.stance import Stance
from ..settings import TICK, Walker

_AHEAD = 3  # Samples from a walker to the point that it steers for.
_WINDOW = np.arange(7)  # Those among which it looks for itself.
_RETURN = 2.0  # One that is off its line steers for a point so many times as far further on.
_BENDS = 0.85  # The fraction of its Turn Rate that it plans a bend for.
_CRAWL = 0.1  # Of its speed. A sharp corner is taken by turning on the spot, and not by creeping.
_AT_ONCE = 3.0  # Speeds a second, by which one with no Acceleration slows for a bend.


class _Line(NamedTuple):
    points: Array
    """Evenly spaced, in the space of what carries it."""
    limits: Array
    spacing: float
    carrier: Spline | None


class Progress(NamedTuple):
    """For those that have a line."""

    aim: Array
    end: Array
    left: Array
    limit: Array
    astray: Array


class Ways:
    def __init__(self, walkers: Sequence[Walker], radii: Array, gravity: Gravity) -> None:
        self._walkers, self._gravity = walkers, gravity
        self.look = np.max(
            [0.8 * radii, *np.transpose([(2 * w.speed * TICK, w.turn_radius / 2) for w in walkers])], axis=0
        )
        """How far ahead each steers."""
        self._lines: dict[int, _Line] = {}
        self._at, self.has_line = np.zeros(len(walkers)), np.zeros(len(walkers), bool)
        self._is_pooled = False

    def lay(self, row: int, points: Array, time: float, carrier: Spline | None) -> None:
        """`points` are in the world at some time."""
        walker, distances = self._walkers[row], np.append(0, np.cumsum(length(np.diff(points, axis=0))))
        count = max(int(np.ceil(distances[-1] * _AHEAD / self.look[row])), 1)
        points = interpolate(np.linspace(0, distances[-1], count + 1), distances, points)
        spacing = max(distances[-1] / count, TINY)
        ups = self._gravity.take(np.full(count, row)).ups(points[1:], np.full(count, time))
        steps, turns = reject(np.diff(points, axis=0), ups), np.zeros(count + 1)
        turns[1:-1] = angle(reject(steps[:-1], ups[1:]), steps[1:])
        turns = np.convolve(turns, np.full(_AHEAD, 1 / _AHEAD))[1 : count + 2]
        limits = np.clip(
            _BENDS * walker.turn_rate * spacing / (turns + TINY), _CRAWL * walker.speed, walker.speed
        )
        gained = 2 * (walker.acceleration or _AT_ONCE * walker.speed) * spacing * np.arange(count + 1)
        limits = np.sqrt(np.maximum(np.minimum.accumulate((limits**2 + gained)[::-1])[::-1] - gained, 0))
        if carrier:
            points = transform_point(inverse(carrier.at(np.array([time]))[0]), points)
        self._lines[row] = _Line(points, limits, spacing, carrier)
        self._at[row], self.has_line[row], self._is_pooled = 0, True, False

    def drop(self, row: int) -> None:
        self.has_line[row] = False

    def delay(self, row: int, pace: float) -> float:
        """How much longer than at an even pace the rest of a line takes, for its bends."""
        line = self._lines[row]
        return float(
            np.maximum(
                line.spacing / (line.limits[int(self._at[row]) :] + TINY) - line.spacing / pace, 0
            ).sum()
        )

    def _pool(self) -> None:
        self._rows, lines = np.array(sorted(self._lines)), [self._lines[row] for row in sorted(self._lines)]
        self._points = np.concatenate([line.points for line in lines])
        self._limits, self._spacing = (
            np.concatenate([e.limits for e in lines]),
            np.array([e.spacing for e in lines]),
        )
        counts = np.array([len(line.points) for line in lines])
        self._firsts, self._lasts, self._carried = np.cumsum(counts) - counts, counts - 1, defaultdict(list)
        for pick, line in enumerate(lines):
            self._carried[line.carrier].append(pick)
        self._is_pooled = True

    def _placed(self, numbers: Array, times: Array) -> Array:
        """Some samples (N, K) of each line, in the world."""
        points = self._points[self._firsts[:, None] + np.minimum(numbers, self._lasts[:, None])]
        for carrier, picks in self._carried.items():
            if carrier:
                points[picks] = transform_point(carrier.at(times[picks])[:, None], points[picks])
        return points

    def follow(self, stance: Stance) -> Progress:
        count = len(self._at)
        progress = Progress(np.zeros((count, 3)), np.zeros((count, 3)), *np.zeros((3, count)))
        if not self.has_line.any():
            return progress
        if not self._is_pooled:
            self._pool()
        rows, each = self._rows, np.arange(len(self._rows))
        first, times, up = self._at[rows].astype(int), stance.time[rows], stance.up[rows, None]
        near = reject(self._placed(first[:, None] + _WINDOW, times) - stance.feet[rows, None], up)
        steps = np.diff(near, axis=1)
        fractions = np.clip(-dot(near[:, :-1], steps) / np.maximum(dot(steps, steps), TINY), 0, 1)
        gaps = length(near[:, :-1] + steps * fractions[..., None])
        best = gaps.argmin(axis=1)
        at = self._at[rows] = np.clip(first + best + fractions[each, best], self._at[rows], self._lasts)
        ahead = np.minimum(at + _AHEAD + _RETURN * gaps[each, best] / self._spacing, self._lasts)
        before, after, end = self._placed(
            np.column_stack([ahead, ahead + 1, self._lasts]).astype(int), times
        ).swapaxes(0, 1)
        progress.aim[rows], progress.end[rows] = before + (after - before) * (ahead % 1)[:, None], end
        progress.left[rows], progress.astray[rows] = (self._lasts - at) * self._spacing, gaps[each, best]
        progress.limit[rows] = self._limits[self._firsts + at.astype(int)]
        return progress
