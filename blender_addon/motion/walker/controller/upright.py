"""The directions up and onward for walkers on planets of any shape and on several."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...core.gravity import Gravity
from ...core.planets import PlanetSurface
from ...core.shapes import Shapes
from ...numeric.quaternions import basis, from_rotation_vector, rotate, rotation_between
from ...numeric.tables import take
from ...numeric.vectors import Array, angle, cross, dot, length, normalize, reject
from .solid import Solids
from .stance import Stance
from .stateful import Stateful

WIDEST_TURN = np.radians(25)
"""The most that up turns in one tick. Only a change of planet or side turns it further."""
_ARC = np.radians([0, 60, 105, 150, 195, 240, 285])  # The corners of a probing arc, from up. None is level.
_MOST_TILT = np.radians(60)  # The most that the ground's shape tilts up from the line to the nearest point.
_STEEPEST = np.radians(78)  # The most that bending ground raises a walker's Max Slope to.
_FROM_AFAR = 2  # The weight of a walker's height, by which the line to the nearest point takes over as up.
_OVERTURNED = -0.5  # The cosine of a turn beyond which a walker rolls over, and keeps its heading.


def upright(ahead: Array, up: Array) -> Array:
    return basis(normalize(reject(ahead, up), ahead), up)


def offsets_over_surface(
    gravity: Gravity, stance: Stance, goals: Array, shapes: Shapes
) -> Iterator[tuple[Array, Array]]:
    """Yields the rows of the walkers on each planet that pulls by its surface, and level offsets to goals."""
    for surface, rows in gravity.surfaces():
        here = take(stance, rows)
        spot = surface.nearest(goals[rows], here.time)[0]
        direction = chord = spot - surface.nearest(here.feet, here.time)[0]
        # A straight line would end over a goal on the far face of a cube, so a walker goes round the center.
        if shapes.holds_center(gravity.planet(rows[0]).name):
            center = gravity.take(rows).centers(here.time)
            side = np.copysign(1, dot(here.up, here.feet - center))
            direction = cross(cross(here.feet - center, spot - center), here.up) * side[:, None]
        yield rows, normalize(reject(direction, here.up), here.ahead) * length(chord)[:, None]


class Upright(Stateful):
    """Keeps walkers upright. In its `solids`, a walker that leans round an edge can climb steeper slopes."""

    STATE = "solids", "_gravity.home", "_gravity.side"

    def __init__(self, gravity: Gravity, solids: Solids) -> None:
        self._gravity = gravity
        self._slope = np.arctan(solids.grade)
        self._waist = solids.middle[:, 2]
        self._arc_radius = np.maximum(solids.reach[:, 0], self._waist)
        self.solids = solids._replace(steepest=solids.steepest.copy(), grade=solids.grade.copy())

    def hand_over(self, old: int, new: int) -> None:
        """Has a row stay on the planet that the row before it has come to."""
        if self._gravity.planetary[old] and self._gravity.planetary[new]:
            self._gravity.home[new] = self._gravity.home[old]
            self._gravity.side[new] = self._gravity.side[old]

    def axes(self, rows: Array, feet: Array, axes: Array, times: Array) -> Array:
        """Returns the axes of the given walkers, once they have moved to `feet`."""
        gravity = self._gravity.take(rows)
        was = axes[..., 2]
        ups = np.where(gravity.planetary[:, None], gravity.ups(feet, times), was)
        if not gravity.is_irregular.any():
            return upright(axes[..., 1], ups)
        for surface, picks in gravity.surfaces():
            walkers = rows[picks]
            wanted, bend = self._smooth_up(surface, walkers, feet[picks], axes[picks], times[picks])
            turn = np.minimum(angle(was[picks], wanted), WIDEST_TURN * 0.9)
            axis = normalize(cross(was[picks], wanted))
            ups[picks] = rotate(from_rotation_vector(axis * turn[:, None]), was[picks])
            slope = np.maximum(np.minimum(self._slope[walkers] + bend, _STEEPEST), self._slope[walkers])
            self.solids.steepest[walkers] = np.cos(slope)
            self.solids.grade[walkers] = np.tan(slope)
        return upright(rotate(rotation_between(was, ups), axes[..., 1]), ups)

    def _smooth_up(
        self, surface: PlanetSurface, rows: Array, feet: Array, axes: Array, times: Array
    ) -> tuple[Array, Array]:
        """Returns the direction up, and the angle by which the ground bends.

        The normal of the nearest face would flip at an edge. So four arcs are swung down round the nearest
        point, and up is halfway between where they meet the surface.
        """
        anchor = surface.nearest(feet, times)[0]
        radius = self._arc_radius[rows, None]
        up = normalize(feet + axes[..., 2] * self._waist[rows, None] - anchor, axes[..., 2])
        level = upright(axes[..., 1], up).swapaxes(1, 2)[:, :2]
        sides = np.concatenate([level, -level], axis=1).reshape(-1, 3)
        angles = np.full(len(sides), np.nan)
        arcs = np.arange(len(sides))
        for corners in pairwise(_ARC):
            row = arcs // 4
            start, end = (
                anchor[row] + (up[row] * np.cos(corner) + sides[arcs] * np.sin(corner)) * radius[row]
                for corner in corners
            )
            met = surface.crossings(start, end, times[row]) - anchor[row]
            angles[arcs] = np.arctan2(dot(met, sides[arcs]), dot(met, up[row])) % (2 * np.pi)
            arcs = arcs[np.isnan(angles[arcs])]
            if not len(arcs):
                break
        ahead, behind = angles.reshape(-1, 2, 2).swapaxes(0, 1)
        tilts, bends = np.nan_to_num([ahead - behind, ahead + behind - np.pi]) / 2
        up = normalize(up + (level * np.tan(tilts.clip(-_MOST_TILT, _MOST_TILT))[..., None]).sum(axis=1))
        return normalize(up * radius + (feet - anchor) * _FROM_AFAR), np.abs(bends).max(axis=1)

    def turn_over(self, rows: Array, stance: Stance) -> Stance:
        """Returns the stance with walkers turned over, about their middles, to a nearer planet or side.

        Walkers under the scene's gravity turn over too, if that turns far. If it turns a little, they lean.
        """
        follows_scene = ~self._gravity.planetary[rows] & self._gravity.uniform.turns
        picks = np.flatnonzero(self._gravity.is_irregular[rows] | follows_scene)
        if not len(picks):
            return stance
        stance = take(stance, np.arange(len(rows)))
        walkers = rows[picks]
        was = stance.up[picks]
        middle = stance.feet[picks] + was * self._waist[walkers, None]
        there = self._gravity.take(walkers).at(middle, stance.time[picks])
        up = there.ups(middle, stance.time[picks])
        turns = (there.home != self._gravity.home[walkers]) | (stance.is_airborne[picks] & (dot(up, was) < 0))
        turns |= follows_scene[picks] & (angle(up, was) > WIDEST_TURN)
        leans = follows_scene[picks] & ~turns
        stance.axes[picks[leans]] = upright(stance.ahead[picks[leans]], up[leans])

        picks, walkers, was, up, middle = (column[turns] for column in (picks, walkers, was, up, middle))
        self._gravity.home[walkers] = there.home[turns]
        self._gravity.side[walkers] = there.side[turns]
        ahead = stance.ahead[picks]
        ahead = np.where(dot(up, was)[:, None] < _OVERTURNED, ahead, rotate(rotation_between(was, up), ahead))
        velocity = was * stance.rise[picks, None] + stance.drift[picks]
        stance.axes[picks] = upright(ahead, up)
        stance.top[picks] = up
        stance.feet[picks] = middle - up * self._waist[walkers, None]
        stance.floor[picks] = -1
        stance.rise[picks] = dot(velocity, up)
        stance.drift[picks] = reject(velocity, up)
        return stance
