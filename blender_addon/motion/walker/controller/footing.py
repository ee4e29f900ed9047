"""Finds what walkers stand on at the end of a move: the highest thing under the whole foot.

On unbroken ground that is the point under the origin, since a foot lies along a slope.
"""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import put, take
from ...numeric.vectors import UP, Array, length, normalize
from .slide import DesiredMove, Slide, breaks_off
from .surroundings import Support, Surroundings

_BEND = 0.1  # A change of gradient within a foot that is only uneven ground, and no edge.
_BEVELS = 0.02, 0.4, 1.0  # Where a tread is looked for, as fractions of the widest bevel that is too steep.


class Footing(NamedTuple):
    support: Support
    plumb: Array
    """Whether the support is straight under the feet, and not an edge beside them."""

    def clear(self, rows: Array) -> None:
        """Leaves the given walkers with nothing to stand on."""
        if len(rows):
            put(self.support, rows, Support.none(len(rows)))
            self.plumb[rows] = False


def settle(around: Surroundings, desired: DesiredMove, slid: Slide, stepping: bool = False) -> Footing:
    """Returns what bears each walker after a slide.

    A walker that was on the ground snaps down to it by a step and a slope. An airborne one has to reach it.
    """
    solids = around.solids
    move = slid.move
    sticks = desired.grounded | slid.lifted
    falls = ~sticks & (desired.move[:, 2] <= 0)
    snap = solids.step + length(move[:, :2]) * solids.grade + solids.slack
    depth = np.where(sticks, snap, np.where(falls, solids.slack, 0))
    is_ground = _ground_at(around, move)
    plumb = around.under(move, is_ground)
    gap = move[:, 2] - plumb.height

    footing = Footing(take(plumb, np.arange(len(around))), gap <= depth)
    footing.clear(np.flatnonzero(~footing.plumb))
    hovers = (sticks | falls) & (gap > solids.slack)
    if hovers.any():
        walker = around.triangles.walker
        low = move - UP * np.minimum(gap, depth + solids.slack)[:, None]
        obstacles = around.is_obstacle & ~is_ground & hovers[walker]
        _rest_on_obstacles(around, footing, slid, low, obstacles, sticks, stepping)
        drops = hovers & (falls | breaks_off(solids, desired, move[:, :2], plumb))
        beneath = np.where(falls, plumb.height, -np.inf)
        _rest_on_ledges(around, footing, slid, low, is_ground & drops[walker], beneath)
    return footing


def _ground_at(around: Surroundings, move: Array) -> Array:
    """Returns which triangles were ground at the start of a move, or are flat and below its end."""
    others = around.is_flat & ~around.is_ground
    if not others.any():
        return around.is_ground
    feet = (move[:, 2] + around.solids.slack)[around.triangles.walker]
    return around.is_ground | (others & (around.planes_at(move) <= feet))


def _rest_on_obstacles(
    around: Surroundings,
    footing: Footing,
    slid: Slide,
    low: Array,
    mask: Array,
    sticks: Array,
    stepping: bool,
) -> None:
    """Stands walkers on the obstacles that they meet on the way down to `low`.

    A top edge bears any foot. A steep face bears a walker that goes down it, or that steps up a bevel.
    """
    if not len(pairs := around.overlapping(slid.move, low, mask)):
        return
    cast = around.cast_at_instant(pairs, slid.move, slid.turn)
    hits = cast.sweep(low, slid.turn).earliest()
    rows = hits.walker
    steep = hits.normal[:, 2] < around.solids.steepest[rows]
    if stepping and steep.any():
        points, normals = np.zeros((2, len(around), 3))
        points[rows] = hits.point
        normals[rows] = hits.normal
        sticks = has_tread(around, points, normals)
    bears = ~steep | sticks[rows]
    footing.clear(rows[~bears])
    heights = slid.move[rows, 2] + (low - slid.move)[rows, 2] * hits.fraction + around.solids.slack[rows]
    normals = UP[None].repeat(np.count_nonzero(bears), 0)
    edges = Support.highest(len(around), cast.triangles.facets(hits.pair[bears]), heights[bears], normals)
    _prefer_higher(around, footing, edges)


def _rest_on_ledges(
    around: Surroundings, footing: Footing, slid: Slide, low: Array, mask: Array, beneath: Array
) -> None:
    """Stands walkers on ground that ends before their feet, but still bears the rest of the foot.

    A walker that falls on a slope touches with its rim first, and goes on to what is `beneath` its feet.
    """
    solids = around.solids
    start = np.maximum(slid.move, [-np.inf, -np.inf, 0])
    planes = around.planes_at(slid.move)
    least = np.maximum(low[:, 2], beneath + solids.reach[:, 0] * _BEND)
    least = np.maximum(least, footing.support.height + solids.slack)  # A lower ledge would not be preferred.
    if not len(pairs := around.overlapping(start, low, mask & (planes >= least[around.triangles.walker]))):
        return
    cast = around.cast_at_instant(pairs, start, slid.turn)
    cast.can_meet &= cast.starts_apart
    hits = cast.sweep(low, slid.turn)
    walker = cast.triangles.walker
    fraction = np.where(cast.starts_apart, np.nan, 0)
    fraction[hits.pair] = hits.fraction
    points = cast.nearest.copy()
    points[hits.pair] = hits.point
    heights = start[walker, 2] + (low - start)[walker, 2] * fraction + solids.slack[walker]
    heights = np.minimum(heights, planes[pairs])
    sheer = points[:, 2] - beneath[walker] > length((points - start[walker])[:, :2]) * solids.grade[walker]
    bears = np.flatnonzero((heights >= low[walker, 2]) & sheer)
    normals = cast.triangles.normal[bears]
    ledges = Support.highest(len(around), cast.triangles.facets(bears), heights[bears], normals)
    _prefer_higher(around, footing, ledges)


def _prefer_higher(around: Surroundings, footing: Footing, other: Support) -> None:
    if len(rows := np.flatnonzero(other.height > footing.support.height + around.solids.slack)):
        put(footing.support, rows, take(other, rows))
        footing.plumb[rows] = False


def has_tread(around: Surroundings, points: Array, normals: Array) -> Array:
    """Returns whether the steep face at each point leads to ground within a step, as a kerb does."""
    solids = around.solids
    walker = around.triangles.walker
    widest = solids.step / np.maximum(solids.grade, 1)  # A gentler face than 45° is no bevel, but a slope.
    inward = normalize(normals * (UP - 1)) * widest[:, None]
    highest = solids.step + solids.slack
    levels = around.triangles.after[..., 2]
    treads = around.is_flat & (levels.min(axis=1) <= highest[walker])
    treads &= levels.max(axis=1) > solids.slack[walker]
    found = np.zeros(len(around), bool)
    for fraction in _BEVELS if treads.any() else ():
        height = around.under(points + inward * fraction, treads).height
        found |= (points[:, 2] - solids.slack <= height) & (height <= highest)
    return found
