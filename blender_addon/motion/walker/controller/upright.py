"""Which way is up, and which is onward, for walkers on planets of any shape and on several."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...core.gravity import Gravity
from ...core.planets import Crust
from ...core.shapes import Shapes
from ...numeric.quaternions import basis, from_rotation_vector, rotate, rotation_between
from ...numeric.vectors import Array, angle, cross, dot, length, normalize, reject
from .solid import Solids
from .stance import Stance

WIDEST_TURN = np.radians(25)
"""Of the way up in one tick. Only a change of planet or side turns it further."""
_ARC = np.radians([0, 60, 105, 150, 195, 240, 285])  # From the way up. No corner is on the level.
_MOST_TILT, _STEEPEST = np.radians(60), np.radians(78)
_FROM_AFAR = 2  # How soon, as it rises, the way to the nearest point takes over from the lie of the land.
_OVERTURNED = -0.5  # The cosine of a turn beyond which it rolls over, and keeps its heading.


def upright(ahead: Array, up: Array) -> Array:
    return basis(normalize(reject(ahead, up), ahead), up)


def ways_over(
    gravity: Gravity, stance: Stance, goals: Array, shapes: Shapes
) -> Iterator[tuple[Array, Array]]:
    """Rows of those on a planet that pulls by its surface, and their level ways to some goals."""
    for crust, rows in gravity.crusts():
        feet, up, ahead, times = stance.feet[rows], stance.up[rows], stance.ahead[rows], stance.time[rows]
        spot, center = crust.nearest(goals[rows], times)[0], gravity.take(rows).centers(times)
        way = chord = spot - crust.nearest(feet, times)[0]
        # The straight way would end over a goal on the far face of a cube, so it goes round the center.
        if shapes.holds_center(gravity.planet(rows[0]).name):
            way = (
                cross(cross(feet - center, spot - center), up)
                * np.copysign(1, dot(up, feet - center))[:, None]
            )
        yield rows, normalize(reject(way, up), ahead) * length(chord)[:, None]


class Upright:
    """`solids` are the walkers', but those that lean round an edge can climb by so much more."""

    def __init__(self, gravity: Gravity, solids: Solids) -> None:
        self._gravity, self._slope = gravity, np.arctan(solids.grade)
        self.solids = solids._replace(steepest=solids.steepest.copy(), grade=solids.grade.copy())
        self._waist, self._span = solids.middle[:, 2], np.maximum(solids.reach[:, 0], solids.middle[:, 2])

    def axes(self, rows: Array, feet: Array, axes: Array, times: Array) -> Array:
        """Those of walkers that have moved to some `feet`."""
        gravity = self._gravity.take(rows)
        was = axes[..., 2]
        ups = np.where(gravity.planetary[:, None], gravity.ups(feet, times), was)
        if not gravity.is_irregular.any():
            return upright(axes[..., 1], ups)
        for crust, picks in gravity.crusts():
            own = rows[picks]
            wanted, bend = self._lie_of_land(crust, own, feet[picks], axes[picks], times[picks])
            turn = np.minimum(angle(was[picks], wanted), WIDEST_TURN * 0.9)
            ups[picks] = rotate(
                from_rotation_vector(normalize(cross(was[picks], wanted)) * turn[:, None]), was[picks]
            )
            slope = np.maximum(np.minimum(self._slope[own] + bend, _STEEPEST), self._slope[own])
            self.solids.steepest[own], self.solids.grade[own] = np.cos(slope), np.tan(slope)
        return upright(rotate(rotation_between(was, ups), axes[..., 1]), ups)

    def _lie_of_land(
        self, crust: Crust, rows: Array, feet: Array, axes: Array, times: Array
    ) -> tuple[Array, Array]:
        """The way up, and how much the ground bends.

        The normal of the nearest face would flip at an edge. So four arcs are swung down round the nearest
        point, and up is halfway between where they meet the surface.
        """
        anchor, span = crust.nearest(feet, times)[0], self._span[rows, None]
        up = normalize(feet + axes[..., 2] * self._waist[rows, None] - anchor, axes[..., 2])
        level = upright(axes[..., 1], up).swapaxes(1, 2)[:, :2]
        sides, row = np.concatenate([level, -level], axis=1).reshape(-1, 3), np.arange(len(rows)).repeat(4)
        angles, arcs = np.full(len(row), np.nan), np.arange(len(row))
        for first, last in pairwise(_ARC):
            own = row[arcs]
            ends = (
                anchor[own] + (up[own] * np.cos(a) + sides[arcs] * np.sin(a)) * span[own]
                for a in (first, last)
            )
            met = crust.crossings(next(ends), next(ends), times[own]) - anchor[own]
            angles[arcs] = np.arctan2(dot(met, sides[arcs]), dot(met, up[own])) % (2 * np.pi)
            if not len(arcs := arcs[np.isnan(angles[arcs])]):
                break
        ahead, behind = angles.reshape(-1, 2, 2).swapaxes(0, 1)
        tilts, bends = np.nan_to_num([ahead - behind, ahead + behind - np.pi]) / 2
        up = normalize(up + (level * np.tan(tilts.clip(-_MOST_TILT, _MOST_TILT))[..., None]).sum(axis=1))
        return normalize(up * span + (feet - anchor) * _FROM_AFAR), np.abs(bends).max(axis=1)

    def cross_over(self, rows: Array, stance: Stance) -> Stance:
        """Turns over, about their middles, those whose middles have come nearer to another planet or side.

        So do those under the scene's gravity, if that turns far. If it turns a little, they only lean.
        """
        is_even = ~self._gravity.planetary[rows] & self._gravity.even.turns
        if not len(picks := np.flatnonzero(self._gravity.is_irregular[rows] | is_even)):
            return stance
        own, was, times = rows[picks], stance.up[picks], stance.time[picks]
        middle = stance.feet[picks] + was * self._waist[own, None]
        there = self._gravity.take(own).at(middle, times)
        up = there.ups(middle, times)
        turns = (there.home != self._gravity.home[own]) | ((stance.floor[picks] < 0) & (dot(up, was) < 0))
        turns |= is_even[picks] & (angle(up, was) > WIDEST_TURN)
        leans = is_even[picks] & ~turns
        stance.axes[picks[leans]] = upright(stance.ahead[picks[leans]], up[leans])
        picks, own, was, up, middle = (each[turns] for each in (picks, own, was, up, middle))
        self._gravity.home[own], self._gravity.side[own] = there.home[turns], there.side[turns]
        ahead, velocity = stance.ahead[picks], was * stance.rise[picks, None] + stance.drift[picks]
        ahead = np.where(dot(up, was)[:, None] < _OVERTURNED, ahead, rotate(rotation_between(was, up), ahead))
        stance.axes[picks], stance.top[picks] = upright(ahead, up), up
        stance.feet[picks], stance.floor[picks] = middle - up * self._waist[own, None], -1
        stance.rise[picks], stance.drift[picks] = dot(velocity, up), reject(velocity, up)
        return stance
