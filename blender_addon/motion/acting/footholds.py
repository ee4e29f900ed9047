"""The ground as feet meet it, and the best place for a foot near to where its clip puts it."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..collision.world import Masks, World
from ..numeric.quaternions import basis
from ..numeric.vectors import ASKEW, Array, affine, compose, dot, inverse, length, normalize, reject

_HALF = 3  # Samples from the middle of a sole to either end.
_LEEWAY = 5  # Samples by which a foot may be moved along itself.
_LINE = np.arange(-(_HALF + _LEEWAY + 1), _HALF + _LEEWAY + 2)
# The three samples of the line that tell whether the ground is a plane.
_GLANCE = np.array([-_HALF - 1, 0, _HALF + 1]) - _LINE[0]
_STEEPEST = 0.5  # The cosine of the steepest ground that a sole lies on.
_HAIR = 1e-4  # Rays are this far off their points, so that none runs down an edge.
# The rest are fractions of the leg's length.
_SMALLEST = 0.15  # The least room that a foot takes, however small it is.
_SPAN = 0.75  # Ground is looked for this far above and below the body's own level.
_PLANAR = 0.002
_HOLLOW = 0.15  # A gap under the sole that is deeper than this is no worse.
_EASY = 0.35  # A step up or down that is higher than this is avoided.
# What each unit of these costs, beside a unit of the mean gap under the sole.
_BLOCKED_COST = 0.6
_SHIFT_COST = 0.08
_CHANGE_COST = 0.4
_HEIGHT_COST = 0.4


class Soundings(NamedTuple):
    """The ground at some points. Where there is none, the height is minus infinity and the collider -1."""

    heights: Array
    normals: Array
    colliders: Array


class Terrain(NamedTuple):
    """The world as one walker's feet meet it. `masks` has its filter in every row."""

    world: World
    masks: Masks

    def sound(self, points: Array, ups: Array, times: Array, span: float) -> Soundings:
        """Returns the ground within a span above or below points (N, K, 3). Each row has one up and time."""
        count, width = points.shape[:2]
        ups = ups.repeat(width, axis=0)
        middles = points.reshape(-1, 3) + ASKEW * (_HAIR * span)
        masks = self.masks.take(np.zeros(len(ups), int))
        hits = self.world.ray_cast(middles + ups * span, middles - ups * span, times.repeat(width), masks)
        heights = span * (1 - 2 * hits.fraction)
        rises = dot(hits.normal, ups)[:, None]
        normals = np.where(np.abs(rises) > _STEEPEST, hits.normal * np.sign(rises), ups)
        return Soundings(
            heights.reshape(count, width),
            normals.reshape(count, width, 3),
            hits.collider.reshape(count, width),
        )

    def carry(self, colliders: Array, since: Array, until: Array, matrices: Array) -> Array:
        """Returns where some matrices go if they are fixed to colliders. With the collider -1, one stays."""
        rows = np.flatnonzero(colliders >= 0)
        rows = rows[self.world.moves[colliders[rows]]]
        if len(rows):
            before, after = (self.world.matrices(colliders[rows], times[rows]) for times in (since, until))
            matrices = matrices.copy()
            matrices[rows] = compose(after, compose(inverse(before), matrices[rows]))
        return matrices


class Footholds(NamedTuple):
    """`matrices` are at the middle of each sole, with Y along it and Z off the ground."""

    matrices: Array
    colliders: Array


def find_footholds(terrain: Terrain, wanted: Array, times: Array, sole: float, size: float) -> Footholds:
    """Returns the footholds for soles of one length, on a leg of some `size`. `wanted` are level matrices.

    A foot may move along itself, to lie on one tread of a stair, with room at its heel and its toe.
    """
    if not len(wanted):
        return Footholds(wanted, np.zeros(0, int))
    _, aheads, ups, middles = np.moveaxis(wanted, -1, 0)
    along = _LINE * max(sole, _SMALLEST * size) / (2 * _HALF)
    heights, normals, colliders = _profiles(
        terrain, middles[:, None] + aheads[:, None] * along[:, None], ups, times, size
    )
    heights = np.maximum(heights, -2 * _SPAN * size)

    # Each window is one place for the sole, with a sample of room at either end.
    width = 2 * _HALF + 3
    normals = normalize(sliding_window_view(normals, width, axis=1)[..., 1:-1].sum(axis=-1))
    slopes = -dot(normals, aheads[:, None]) / dot(normals, ups[:, None])
    shifts = along[_HALF + 1 : -_HALF - 1]
    bumps = sliding_window_view(heights, width, axis=1) - slopes[..., None] * along[_LEEWAY:-_LEEWAY]
    levels = bumps[..., 1:-1].max(axis=-1)
    gaps = np.minimum(levels[..., None] - bumps[..., 1:-1], _HOLLOW * size).mean(axis=-1)
    blocked = np.clip(bumps[..., [0, -1]].max(axis=-1) - levels, 0, _HOLLOW * size)
    costs = gaps + _BLOCKED_COST * blocked + _SHIFT_COST * np.abs(shifts)
    costs += _HEIGHT_COST * np.maximum(np.abs(levels) - _EASY * size, 0)
    best = costs.argmin(axis=1)
    # A foot that falls between two treads takes the same side as the last one did, or its walker would limp.
    changes = _CHANGE_COST * np.maximum(np.abs(shifts - shifts[:, None]) - _HOLLOW * size, 0)
    for last, row in pairwise(times.argsort(kind="stable").tolist() if (best != _LEEWAY).any() else ()):
        best[row] = (costs[row] + changes[best[last]]).argmin()

    rows = np.arange(len(best))
    bearers = colliders[rows, best + 1 + bumps[rows, best, 1:-1].argmax(axis=-1)]
    places = middles + aheads * shifts[best, None] + ups * levels[rows, best, None]
    tops = normals[rows, best]
    found = affine(basis(reject(aheads, tops), tops), places)
    return Footholds(np.where((bearers >= 0)[:, None, None], found, wanted), bearers)


def _profiles(terrain: Terrain, points: Array, ups: Array, times: Array, size: float) -> Soundings:
    """Returns the ground along lines of points. Where three of them find one plane, that stands for all."""
    heights, normals, colliders = terrain.sound(points[:, _GLANCE], ups, times, _SPAN * size)
    known = np.maximum(heights, -2 * _SPAN * size)
    normal = normals[:, 1:2]
    plane = known[:, 1:2] - dot(points - points[:, _GLANCE[1:2]], normal) / dot(normal, ups[:, None])
    errors = np.abs(plane[:, _GLANCE] - known) + length(normals - normal) * size
    found = Soundings(plane, normal.repeat(len(_LINE), axis=1), colliders[:, 1:2].repeat(len(_LINE), axis=1))
    if len(rows := np.flatnonzero((errors > _PLANAR * size).any(axis=1) | (colliders < 0).any(axis=1))):
        for column, values in zip(
            found, terrain.sound(points[rows], ups[rows], times[rows], _SPAN * size), strict=True
        ):
            column[rows] = values
    return found
