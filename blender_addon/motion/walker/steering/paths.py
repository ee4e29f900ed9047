"""Path following: how far along its path each walker is, where it steers, and its speed limit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...core.gravity import Gravity
from ...numeric.spline import Spline, interpolate
from ...numeric.vectors import Array, angle, dot, inverse, length, reject, transform_point
from ...tolerances import TINY
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker

_AHEAD = 3  # Samples from a walker to the point that it steers for.
_WINDOW = np.arange(7)  # The samples, from the last one passed, among which a walker is looked for.
_RETURN = 2.0  # A walker that is off its path steers for a point this many times as far further on.
_BENDS = 0.85  # The fraction of its Turn Rate that a walker plans a bend for.
_CRAWL = 0.1  # The lowest limit, as a fraction of Speed. A sharp corner is taken by turning on the spot.
_AT_ONCE = 3.0  # Speeds a second, by which a walker with no Acceleration slows for a bend.


class _SampledPath(NamedTuple):
    points: Array
    """Evenly spaced points, in the space of the carrier."""
    limits: Array
    spacing: float
    carrier: Spline | None


class PathProgress(NamedTuple):
    """A row for each walker, which means nothing if that has no path."""

    aim: Array
    end: Array
    left: Array
    limit: Array
    astray: Array


class _PathTable:
    """All the paths end to end, so that one call samples them all."""

    def __init__(self, by_row: Mapping[int, _SampledPath]) -> None:
        paths = list(by_row.values())
        counts = np.array([len(path.points) for path in paths])
        self.rows = np.array(list(by_row))
        self.firsts = np.cumsum(counts) - counts
        self.lasts = counts - 1
        self.limits = np.concatenate([path.limits for path in paths])
        self.spacing = np.array([path.spacing for path in paths])
        self._points = np.concatenate([path.points for path in paths])
        self._carried: dict[Spline, list[int]] = defaultdict(list)
        for pick, path in enumerate(paths):
            if path.carrier:
                self._carried[path.carrier].append(pick)

    def points(self, samples: Array, times: Array) -> Array:
        """Returns the given samples (paths, K) of each path, in the world."""
        points = self._points.take(self.firsts[:, None] + np.minimum(samples, self.lasts[:, None]), 0)
        for carrier, picks in self._carried.items():
            points[picks] = transform_point(carrier.at(times[picks])[:, None], points[picks])
        return points


class PathFollower(Stateful):
    STATE = "has_path", "_paths", "_position"

    def __init__(self, walkers: Sequence[Walker], radii: Array, gravity: Gravity) -> None:
        self._walkers = walkers
        self._gravity = gravity
        least = [max(2 * walker.speed * TICK, walker.turn_radius / 2) for walker in walkers]
        self.look_ahead = np.maximum(0.8 * radii, least)
        self.has_path = np.zeros(len(walkers), bool)
        self._paths: dict[int, _SampledPath] = {}
        self._position = np.zeros(len(walkers))
        """How far along its path each walker is, in samples."""
        self._table: _PathTable | None = None

    def lay(self, row: int, points: Array, time: float, carrier: Spline | None) -> None:
        """Gives a walker a new path, through `points` that are in the world at the given time."""
        walker = self._walkers[row]
        distances = np.append(0, np.cumsum(length(np.diff(points, axis=0))))
        count = max(int(np.ceil(distances[-1] * _AHEAD / self.look_ahead[row])), 1)
        points = interpolate(np.linspace(0, distances[-1], count + 1), distances, points)
        spacing = max(distances[-1] / count, TINY)

        ups = self._gravity.take(np.full(count, row)).ups(points[1:], np.full(count, time))
        steps = reject(np.diff(points, axis=0), ups)
        turns = np.zeros(count + 1)
        turns[1:-1] = angle(reject(steps[:-1], ups[1:]), steps[1:])
        turns = np.convolve(turns, np.full(_AHEAD, 1 / _AHEAD))[1 : count + 2]
        limits = _BENDS * walker.turn_rate * spacing / (turns + TINY)
        limits = limits.clip(_CRAWL * walker.speed, walker.speed)
        # A backward pass lowers each limit to the speed from which the later ones can be braked for.
        gained = 2 * (walker.acceleration or _AT_ONCE * walker.speed) * spacing * np.arange(count + 1)
        limits = np.sqrt(np.maximum(np.minimum.accumulate((limits**2 + gained)[::-1])[::-1] - gained, 0))

        if carrier:
            points = transform_point(inverse(carrier.at(np.array([time]))[0]), points)
        self._paths[row] = _SampledPath(points, limits, spacing, carrier)
        self._position[row] = 0
        self.has_path[row] = True
        self._table = None

    def carrier(self, row: int) -> Spline | None:
        return self._paths[row].carrier if row in self._paths else None

    def delay(self, row: int, pace: float) -> float:
        """Returns the seconds that bends add to the rest of a path, beside walking it at an even pace."""
        path = self._paths[row]
        limits = path.limits[int(self._position[row]) :]
        return float(np.maximum(path.spacing / (limits + TINY) - path.spacing / pace, 0).sum())

    def follow(self, stance: Stance) -> PathProgress:
        """Moves each walker's position on to the nearest point of its path, and looks ahead from there."""
        count = len(self._position)
        progress = PathProgress(*np.zeros((2, count, 3)), *np.zeros((3, count)))
        if not self.has_path.any():
            return progress
        table = self._table = self._table or _PathTable(self._paths)
        rows = table.rows
        times = stance.time[rows]
        first = self._position[rows].astype(int)
        near = table.points(first[:, None] + _WINDOW, times) - stance.feet[rows, None]
        near = reject(near, stance.up[rows, None])
        steps = near[:, 1:] - near[:, :-1]
        fractions = (-dot(near[:, :-1], steps) / np.maximum(dot(steps, steps), TINY)).clip(0, 1)
        gaps = length(near[:, :-1] + steps * fractions[..., None])
        best = gaps.argmin(axis=1)
        nearest = np.arange(len(rows)), best
        position = (first + best + fractions[nearest]).clip(self._position[rows], table.lasts)
        self._position[rows] = position

        ahead = np.minimum(position + _AHEAD + _RETURN * gaps[nearest] / table.spacing, table.lasts)
        samples = np.array([ahead, ahead + 1, table.lasts], int).T
        before, after, end = table.points(samples, times).swapaxes(0, 1)
        progress.aim[rows] = before + (after - before) * (ahead % 1)[:, None]
        progress.end[rows] = end
        progress.left[rows] = (table.lasts - position) * table.spacing
        progress.limit[rows] = table.limits[table.firsts + position.astype(int)]
        progress.astray[rows] = gaps[nearest]
        return progress
