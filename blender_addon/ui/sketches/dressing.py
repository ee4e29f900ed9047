"""Stand-ins for trails and effects, which are drawn at the playhead before any bake."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ...motion.core.output import LOCATION, Output
from ...motion.core.time_map import TimeMap
from ...motion.finishing.effects import occasions, placed
from ...motion.finishing.result import SimResult
from ...motion.finishing.trails import Tails, tails, trail_sources
from ...motion.numeric.vectors import Array, max_scale
from ...motion.work import Work


@dataclass(frozen=True, eq=False)
class Streaks:
    """Trails that last so many seconds."""

    paths: Tails
    seconds: float
    clock: TimeMap

    def segments(self, frame: float) -> Array:
        paths, keys = self.paths, self.paths.frames
        oldest = self.clock.frame(self.clock.time(frame) - self.seconds)
        rows = np.flatnonzero((keys[1:] > oldest) & (keys[:-1] < frame) & (np.diff(paths.paths) == 0))
        rows = rows[
            (keys[rows] < paths.until[paths.paths[rows]]) & (keys[rows + 1] > paths.since[paths.paths[rows]])
        ]
        first, last, start = keys[rows], keys[rows + 1], paths.points[rows]
        ends = np.clip(np.array([[oldest], [frame]]), first, last)
        fractions = ((ends - first) / (last - first)).T[..., None]
        return start[:, None] + (paths.points[rows + 1] - start)[:, None] * fractions


@dataclass(frozen=True, eq=False)
class Burst:
    since: float
    until: float
    radius: float
    point: Array
    ride: Output | None

    def center(self, frame: float) -> Array:
        return self.ride.at(LOCATION, np.array([frame]))[0] if self.ride else self.point


def streaks(result: SimResult, most: int) -> Work[dict[str, list[Streaks]]]:
    """By owner, for at most so many of its shots."""
    made = defaultdict(list)
    for source in trail_sources(result):
        some = source.spans[:: (len(source.spans) - 1) // most + 1]
        made[source.owner].append(Streaks(tails(result, source, some), source.trail.seconds, result.clock))
        yield None
    return made


def bursts(result: SimResult, most: int) -> Work[dict[str, list[Burst]]]:
    """By owner, up to so many. A destruction's goes to what deals it."""
    made: dict[str, list[Burst]] = defaultdict(list)
    for occasion, matrix in placed(occasions(result) if result.is_dressed else ()):
        dealer = occasion.event.other if occasion.is_destruction else None
        own = made[result.owner(dealer) if dealer else occasion.owner]
        if occasion.effect and len(own) < most:
            window = occasion.window(result.clock)
            radius = occasion.effect.reach * float(max_scale(matrix))
            own.append(Burst(*window, radius, matrix[:, 3], occasion.ride(matrix, result)))
        yield None
    return made
