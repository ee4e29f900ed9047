"""What walkers come to stand on at the end of a move: the highest thing under the whole foot.

On unbroken ground that is the point under the origin, since a foot lies along a slope.
"""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import put, take
from ...numeric.vectors import UP, Array, length, normalize
from .cast import first_of
from .slide import Slide, Wish, breaks_off
from .surroundings import Support, Surroundings

_BEND = 0.1  # A change of gradient within a foot that is only the lie of the land.
_BEVELS = 0.02, 0.4, 1.0  # Where a tread is looked for, as fractions of the widest bevel that is too steep.


class Footing(NamedTuple):
    support: Support
    plumb: Array
    """Whether that is straight under the feet, and not an edge beside them."""

    @classmethod
    def none(cls, count: int) -> "Footing":
        return cls(Support.none(count), np.zeros(count, bool))


def settle(around: Surroundings, wish: Wish, slid: Slide, stepping: bool = False) -> Footing:
    """One that was on the ground goes down with it by a step and a slope. One in the air has to be there."""
    solids, move, walker = around.solids, slid.move, around.triangles.walker
    sticks = wish.grounded | slid.lifted
    falls = ~sticks & (wish.move[:, 2] <= 0)
    depth = (solids.step + length(move[:, :2]) * solids.grade) * sticks + solids.slack * (sticks | falls)
    is_ground = _ground_at(around, move)
    plumb = around.under(move, is_ground)
    gap, footing = move[:, 2] - plumb.height, Footing.none(len(around))
    rows = np.flatnonzero(gap <= depth)
    put(footing.support, rows, take(plumb, rows))
    footing.plumb[rows] = True
    if (aloft := (sticks | falls) & (gap > solids.slack)).any():
        low = move - UP * np.minimum(gap, depth + solids.slack)[:, None]
        obstacles = around.is_obstacle & ~is_ground & aloft[walker]
        _rest_on_obstacles(around, footing, slid, low, obstacles, sticks, stepping)
        drops = aloft & (falls | breaks_off(solids, wish, move[:, :2], plumb))
        _rest_on_ground(
            around, footing, slid, low, is_ground & drops[walker], np.where(falls, plumb.height, -np.inf)
        )
    return footing


def _ground_at(around: Surroundings, move: Array) -> Array:
    """The triangles that were ground at the start of a move, or that it has got above."""
    if not (others := around.is_flat & ~around.is_ground).any():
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
    """Their top edges bear a foot. Their steep faces bear one that walks down them, or steps up a bevel."""
    if not len(pairs := around.in_way(slid.move, low, mask)):
        return
    cast = around.frozen(pairs, slid.move, slid.turn)
    hits = first_of(cast.impacts(low, slid.turn))
    rows = hits.walker
    steep = hits.normal[:, 2] < around.solids.steepest[rows]
    if stepping and steep.any():
        points, normals = np.zeros((2, len(around), 3))
        points[rows], normals[rows] = hits.point, hits.normal
        sticks = has_tread(around, points, normals)
    bears = ~steep | sticks[rows]
    put(footing, rows[~bears], Footing.none(len(rows[~bears])))
    heights = slid.move[rows, 2] + (low - slid.move)[rows, 2] * hits.fraction + around.solids.slack[rows]
    normals = np.tile(UP, (len(rows[bears]), 1))
    edges = Support.highest(len(around), cast.triangles.facets(hits.pair[bears]), heights[bears], normals)
    _prefer(around, footing, edges)


def _rest_on_ground(
    around: Surroundings, footing: Footing, slid: Slide, low: Array, mask: Array, beneath: Array
) -> None:
    """Ground that ends before the feet still bears the rest of the foot, as if it went on.

    One that falls on a slope touches it with its rim first, and goes on to what is `beneath` its feet.
    """
    solids, start = around.solids, np.maximum(slid.move, [-np.inf, -np.inf, 0])
    planes, least = around.planes_at(slid.move), np.maximum(low[:, 2], beneath + solids.reach[:, 0] * _BEND)
    if not len(pairs := around.in_way(start, low, mask & (planes >= least[around.triangles.walker]))):
        return
    cast = around.frozen(pairs, start, slid.turn)
    cast.active &= cast.free
    hits, walker = cast.impacts(low, slid.turn), cast.triangles.walker
    fraction, points = np.where(cast.free, np.nan, 0), cast.nearest.copy()
    fraction[hits.pair], points[hits.pair] = hits.fraction, hits.point
    heights = start[walker, 2] + (low - start)[walker, 2] * fraction + solids.slack[walker]
    heights = np.minimum(heights, planes[pairs])
    sheer = points[:, 2] - beneath[walker] > length((points - start[walker])[:, :2]) * solids.grade[walker]
    bears = np.flatnonzero((heights >= low[walker, 2]) & sheer)
    facets, normals = cast.triangles.facets(bears), cast.triangles.normal[bears]
    _prefer(around, footing, Support.highest(len(around), facets, heights[bears], normals))


def _prefer(around: Surroundings, footing: Footing, other: Support) -> None:
    rows = np.flatnonzero(other.height > footing.support.height + around.solids.slack)
    put(footing, rows, Footing.none(len(rows))._replace(support=take(other, rows)))


def has_tread(around: Surroundings, points: Array, normals: Array) -> Array:
    """Whether a steep face that each has met leads to ground within a step, as the side of a kerb does."""
    solids, found = around.solids, np.zeros(len(around), bool)
    widest = solids.step / np.maximum(solids.grade, 1)  # A gentler face than 45° is no bevel, but a slope.
    inward, highest = normalize(normals * (UP - 1)) * widest[:, None], solids.step + solids.slack
    low = around.is_flat & (around.triangles.after[..., 2].min(axis=1) <= highest[around.triangles.walker])
    low &= around.triangles.after[..., 2].max(axis=1) > solids.slack[around.triangles.walker]
    for fraction in _BEVELS if low.any() else ():
        height = around.under(points + inward * fraction, low).height
        found |= (points[:, 2] - solids.slack <= height) & (height <= highest)
    return found
