"""Path following: how far along its path each walker is, where it steers, and its speed limit.

A walker steers by pure pursuit. That would cut a vehicle's corners, so one on a drive keeps the heading that
was planned, and corrects it by how far its axle is off the line.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.gravity import Gravity
from ...navigation.finder import GroundPath
from ...numeric.spline import Spline
from ...numeric.vectors import ZERO, Array, dot, length, normalize, reject
from ...tolerances import TINY
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK, Walker
from .sections import AHEAD, Section, SectionTable, sections

_CAREFUL = 0.7  # Samples from a walker that is careful to the point that it steers for.
_WINDOW = np.arange(7)  # The samples, from the last one passed, among which a walker is looked for.
_RETURN = 2.0  # A walker that is off its path steers for a point this many times as far further on.
_DRIFT_BACK = 40.0  # The same for one that others have turned aside, as far as its path is straight and wide.
_AT_CUSP = 0.05  # Samples from the end of a section, within which a vehicle changes gear.


class PathProgress(NamedTuple):
    """A row for each walker, which means nothing if that has no path."""

    aim: Array
    """The point to steer for. On a drive, the point that the nose should face from the feet."""
    end: Array
    nearest: Array
    onward: Array
    """With `nearest`, this is a stretch of the path, as it would be for the walker's origin."""
    left: Array
    limit: Array
    astray: Array
    gear: Array


class PathFollower(Stateful):
    """`axles` has how far behind each vehicle's origin the axle is, which is what keeps to a drive."""

    STATE = "has_path", "_paths", "_position"

    def __init__(self, walkers: Sequence[Walker], radii: Array, gravity: Gravity, axles: Array) -> None:
        self._walkers = walkers
        self._gravity = gravity
        self._axles = axles
        self._drift_back = np.array([_DRIFT_BACK if walker.personal_space else 0 for walker in walkers])
        self._acceleration = np.array([walker.acceleration for walker in walkers])
        least = [max(2 * walker.speed * TICK, walker.turn_radius / 2) for walker in walkers]
        self.look_ahead = np.maximum(0.8 * radii, least)
        self.has_path = np.zeros(len(walkers), bool)
        self._paths: dict[int, tuple[Section, ...]] = {}
        """The sections that each walker has left."""
        self._position = np.zeros(len(walkers))
        """How far along its section each walker is, in samples."""
        self._table: SectionTable | None = None

    def lay(self, row: int, path: GroundPath, time: float, carrier: Spline | None) -> None:
        """Gives a walker a new path, which is in the world at the given time."""

        def ups(points: Array) -> Array:
            return self._gravity.take(np.full(len(points), row)).ups(points, np.full(len(points), time))

        laid = sections(path, self._walkers[row], self.look_ahead[row], ups)
        self._set(row, tuple(section.carried(carrier, time) for section in laid))

    def _set(self, row: int, path: tuple[Section, ...]) -> None:
        self._paths[row] = path
        self._position[row] = 0
        self.has_path[row] = True
        self._table = None

    @property
    def is_on_way(self) -> Array:
        """Whether each walker has a path, and has got past its start."""
        return self.has_path & (self._position > 0)

    def carrier(self, row: int) -> Spline | None:
        return self._paths[row][0].carrier if row in self._paths else None

    def delay(self, row: int, pace: float) -> float:
        """Returns the seconds that bends and cusps add to the rest of a path, beside an even pace."""
        first, *later = self._paths[row]
        seconds = len(later) * pace / (self._acceleration[row] or np.inf)
        for section in first._replace(limits=first.limits[int(self._position[row]) :]), *later:
            seconds += section.spacing * np.maximum(1 / (section.limits + TINY) - 1 / pace, 0).sum()
        return float(seconds)

    def follow(self, stance: Stance, strides: Array, is_careful: Array) -> PathProgress:
        """Moves each walker's position on to the nearest point of its path, and looks ahead from there.

        A walker that `is_careful` looks less far, and goes slowly, so that it cuts no corner.
        """
        count = len(self._position)
        progress = PathProgress(*np.zeros((4, count, 3)), *np.zeros((4, count)))
        if not self.has_path.any():
            return progress
        table = self._table = self._table or SectionTable(self._paths)
        rows = table.rows
        times = stance.time[rows]
        feet = stance.feet.take(rows, 0)
        to_axle = ZERO
        if table.has_drives:
            to_axle = -stance.ahead[rows] * np.where(table.gear, self._axles[rows], 0)[:, None]
        offset = self._advance(table, feet + to_axle, stance.up.take(rows, 0), times)
        position = self._position[rows]
        if table.has_drives and len(cusps := rows[(table.lasts - position < _AT_CUSP) & (table.beyond > 0)]):
            for row in cusps.tolist():
                self._set(row, self._paths[row][1:])
            return self.follow(stance, strides, is_careful)

        progress.astray[rows] = length(offset)
        astray = progress.astray[rows] / table.spacing
        passed = table.firsts + position.astype(int)
        corner = np.minimum(table.corners[passed], position + self._drift_back[rows] * astray)
        ahead = np.maximum(position + AHEAD + _RETURN * astray, corner)
        limit = table.limits[passed]
        if is_careful.any():
            careful = is_careful[rows] & (table.gear == 0)
            ahead = np.where(careful, position + _CAREFUL, ahead)
            limit = np.where(careful, np.minimum(limit, _CAREFUL * table.spacing / TICK / 2), limit)
        left = (table.lasts - position) * table.spacing
        aim = table.between(table.points, np.minimum(ahead, table.lasts), times)
        progress.onward[rows] = aim - to_axle
        if table.has_drives:
            steered = feet + self._steering(table, offset, strides[rows], times)
            aim = np.where(table.gear[:, None], steered, aim)
            limit = np.minimum(limit, stopping_pace(self._acceleration[rows], left + table.run_out))
        progress.aim[rows] = aim
        progress.end[rows] = table.ends(times)
        progress.nearest[rows] = feet + offset
        progress.left[rows] = left + table.beyond
        progress.limit[rows] = limit
        progress.gear[rows] = table.gear
        return progress

    def preview(self, stance: Stance, rows: Array, distances: Array) -> Array:
        """Returns where walkers will be after some distances (N, K). A path runs straight on past its end."""
        table = self._table = self._table or SectionTable(self._paths)
        picks = np.argsort(table.rows)[np.sort(table.rows).searchsorted(rows)]
        wanted = np.zeros((len(table.rows), distances.shape[1]))
        wanted[picks] = self._position[rows, None] + distances / table.spacing[picks, None]
        numbers = np.minimum(wanted.astype(int), table.lasts[:, None] - 1)
        times = stance.time[table.rows]

        def origins(numbers: Array) -> Array:
            points = table.samples(table.points, numbers, times)
            noses = table.samples(table.noses, numbers, times) - points
            return points + noses * np.where(table.gear, self._axles[table.rows], 0)[:, None, None]

        before, after = origins(numbers), origins(numbers + 1)
        shares = np.minimum(wanted - numbers, np.where(table.beyond > 0, 1, np.inf)[:, None])
        return (before + (after - before) * shares[..., None])[picks]

    def _advance(self, table: SectionTable, places: Array, up: Array, times: Array) -> Array:
        """Moves the positions on to the nearest points to some places, and returns level vectors to those."""
        rows = table.rows
        first = self._position[rows].astype(int)
        near = table.samples(table.points, first[:, None] + _WINDOW, times) - places[:, None]
        near = reject(near, up[:, None])
        steps = near[:, 1:] - near[:, :-1]
        fractions = (-dot(near[:, :-1], steps) / np.maximum(dot(steps, steps), TINY)).clip(0, 1)
        offsets = near[:, :-1] + steps * fractions[..., None]
        best = dot(offsets, offsets).argmin(axis=1)
        nearest = np.arange(len(rows)), best
        self._position[rows] = (first + best + fractions[nearest]).clip(self._position[rows], table.lasts)
        return offsets[nearest]

    def _steering(self, table: SectionTable, offset: Array, strides: Array, times: Array) -> Array:
        """Returns the heading that each drive has after this tick, turned so as to close the `offset`."""
        position = np.minimum(self._position[table.rows] + np.abs(strides) / table.spacing, table.lasts)
        nose, axle = (table.between(column, position, times) for column in (table.noses, table.points))
        heading = normalize(nose - axle)
        return heading * self.look_ahead[table.rows, None] + reject(offset, heading) * table.gear[:, None]


def stopping_pace(acceleration: Array, distance: Array) -> Array:
    """Returns the pace from which a walker can ease to a stop, tick by tick, within a distance."""
    at_once = distance / TICK
    half_tick = acceleration * TICK / 2
    eased = np.sqrt(half_tick**2 + 2 * np.maximum(acceleration, TINY) * distance) - half_tick
    return np.where(acceleration > 0, np.minimum(eased, at_once), at_once)
