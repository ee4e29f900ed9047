"""Paths as evenly spaced samples with speed limits. A drive is cut into sections at each cusp."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...navigation.finder import GroundPath
from ...numeric.spline import Spline, interpolate
from ...numeric.vectors import Array, angle, inverse, length, reject, transform_point
from ...tolerances import TINY
from ..settings import TICK, Walker
from .vehicles import REVERSE

AHEAD = 3
"""Samples from a walker to the point that it steers for."""
_BENDS = 0.85  # The fraction of its Turn Rate that a walker plans a bend for.
_CRAWL = 0.1  # The lowest limit, as a fraction of Speed. A sharp corner is taken by turning on the spot.
_AT_ONCE = 3.0  # Speeds a second, by which a walker with no Acceleration slows for a bend.
_DRIVE_SPACING = 0.05  # Turn radii between the samples of a drive, unless a tick takes the vehicle further.


class Section(NamedTuple):
    points: Array
    """Evenly spaced points, in the space of the carrier."""
    noses: Array
    """For a drive, a point one unit ahead of each of those."""
    limits: Array
    corners: Array
    """For each point, the position of the next corner, up to which the section is straight and wide."""
    spacing: float
    gear: int
    """1 or -1 for a drive, and else 0."""
    run_out: float
    """How far beyond the end the walker must have stopped."""
    carrier: Spline | None = None

    @property
    def length(self) -> float:
        return self.spacing * (len(self.points) - 1)

    def carried(self, carrier: Spline | None, time: float) -> "Section":
        """Returns the section as fixed to a carrier at some time."""
        if not carrier:
            return self
        back = inverse(carrier.at(np.array([time]))[0])
        points, noses = (transform_point(back, column) for column in (self.points, self.noses))
        return self._replace(points=points, noses=noses, carrier=carrier)


def sections(
    path: GroundPath, walker: Walker, look_ahead: float, ups: Callable[[Array], Array]
) -> Iterator[Section]:
    """Yields the sections of a path. `ups` gives the direction up at points."""
    spacing = look_ahead / AHEAD
    if not path.driving:
        yield _section(walker, path.points, path.points, spacing, 0, ups)
        return
    headings, gears, run_out = path.driving
    spacing = min(spacing, max(_DRIVE_SPACING * walker.turn_radius, walker.speed * TICK / 2))
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(gears)) + 1), len(gears)]):
        points = path.points[first : last + 1]
        section = _section(walker, points, points + headings[first : last + 1], spacing, gears[first], ups)
        yield section._replace(run_out=run_out if last == len(gears) else 0)


def _section(
    walker: Walker, points: Array, noses: Array, spacing: float, gear: int, ups: Callable[[Array], Array]
) -> Section:
    distances = np.append(0, np.cumsum(length(np.diff(points, axis=0))))
    count = max(int(np.ceil(distances[-1] / spacing)), 1)
    samples = np.linspace(0, distances[-1], count + 1)
    spacing = max(distances[-1] / count, TINY)
    corners = distances[distances[:-1].searchsorted(samples, "right")] / spacing
    points = interpolate(samples, distances, points)
    noses = interpolate(samples, distances, noses) if gear else points

    up = ups(points[1:])
    headings = reject((noses - points)[1:] if gear else np.diff(points, axis=0), up)
    turns = np.zeros(count + 1)
    turns[1:-1] = angle(reject(headings[:-1], up[1:]), headings[1:])
    turns = np.convolve(turns, np.full(AHEAD, 1 / AHEAD))[1 : count + 2]
    limits = _BENDS * walker.turn_rate * spacing / (turns + TINY)
    limits = limits.clip(0 if gear else _CRAWL * walker.speed, walker.speed * (REVERSE if gear < 0 else 1))
    # A backward pass lowers each limit to the speed from which the later ones can be braked for.
    gained = 2 * (walker.acceleration or _AT_ONCE * walker.speed) * spacing * np.arange(count + 1)
    limits = np.sqrt(np.maximum(np.minimum.accumulate((limits**2 + gained)[::-1])[::-1] - gained, 0))
    return Section(points, noses, limits, corners, spacing, gear, np.inf)


class SectionTable:
    """The section that each walker is on, all end to end, so that one call samples them all."""

    def __init__(self, by_row: Mapping[int, tuple[Section, ...]]) -> None:
        paths = list(by_row.values())
        present = [path[0] for path in paths]
        counts = np.array([len(section.points) for section in present])
        self.rows = np.array(list(by_row))
        self.firsts = np.cumsum(counts) - counts
        self.lasts = counts - 1
        points, noses, limits, corners, spacing, gear, run_out, carriers = zip(*present, strict=True)
        self.spacing, self.gear, self.run_out = map(np.array, (spacing, gear, run_out))
        self.points, self.limits, self.corners = map(np.concatenate, (points, limits, corners))
        self.has_drives = any(gear)
        self.noses = np.concatenate(noses) if self.has_drives else self.points
        self.beyond = np.array([sum(section.length for section in path[1:]) for path in paths])
        """The length of each path's later sections."""
        self._ends = np.array([path[-1].points[-1:] for path in paths])
        self._carried: dict[Spline, list[int]] = defaultdict(list)
        for pick, carrier in enumerate(carriers):
            if carrier:
                self._carried[carrier].append(pick)

    def samples(self, column: Array, numbers: Array, times: Array) -> Array:
        """Returns the samples of some numbers (paths, K) from `points` or `noses`, in the world."""
        indices = self.firsts[:, None] + np.minimum(numbers, self.lasts[:, None])
        return self._placed(column.take(indices, 0), times)

    def between(self, column: Array, positions: Array, times: Array) -> Array:
        """Returns the point at a position, in samples, along each section."""
        numbers = np.array([positions, positions + 1], int).T
        before, after = self.samples(column, numbers, times).swapaxes(0, 1)
        return before + (after - before) * (positions % 1)[:, None]

    def ends(self, times: Array) -> Array:
        """Returns where each whole path ends."""
        return self._placed(self._ends.copy(), times)[:, 0]

    def _placed(self, points: Array, times: Array) -> Array:
        for carrier, picks in self._carried.items():
            points[picks] = transform_point(carrier.at(times[picks])[:, None], points[picks])
        return points
