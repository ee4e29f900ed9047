"""Balls that stay in contact: how far each can go, and how it is pushed out of what it has sunk into."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, argmin_by, dot, length, normalize, solve_positive
from ..tolerances import TINY
from .triangles import nearest_to_origin

PLANES = 3
"""So many contacts hold a ball still."""
_SUBSETS = np.array(list(product((0.0, 1.0), repeat=PLANES)))
_ADVANCES = 4  # The first is exact for a face. An edge takes more, and stopping short does no harm.
_TWINS = 1e-10  # Added to each equation, so that two planes that are the same can be solved for.
_CLEAR = 1e-5  # Of its radius. A ball that is pushed out of a face may still be so far in, by rounding.


class Touches(NamedTuple):
    """For each ball, some planes. The normal of one that is not needed is zero, and its `pair` -1."""

    normal: Array
    pair: Array
    push: Array
    """The least move that takes it out of them all."""
    depth: Array
    """How far it is in anything after that."""


def least_push(normals: Array, needs: Array) -> Array:
    """The shortest vectors that have at least `needs` (B, 3) along each of some `normals` (B, 3, 3)."""
    push = normals[:, 0] * np.maximum(needs[:, :1], 0)
    if not len(rows := np.flatnonzero((needs - dot(normals, push[:, None]) > TINY).any(axis=1))):
        return push
    # Some of the planes hold it. Each choice is solved, and the right one neither pulls nor leaves any unmet.
    held, needs = normals[rows, None] * _SUBSETS[..., None], needs[rows, None]
    matrices = held @ held.swapaxes(2, 3) + np.eye(PLANES) * (_TWINS + (length(held) == 0))[..., None]
    forces = solve_positive(matrices, (needs * _SUBSETS)[..., None])
    pushes = (held * forces).sum(axis=2)
    unmet = needs - dot(normals[rows, None], pushes[:, :, None])
    errors = np.maximum(unmet, -forces[..., 0]).max(axis=2).clip(0) + _TWINS**0.5 * length(pushes)
    push[rows] = pushes[np.arange(len(rows)), errors.argmin(axis=1)]
    return push


def touches(ball: Array, corners: Array, radii: Array) -> Touches:
    """`corners` are those of triangles, from the center of the `ball` that each is near.

    The deepest is dealt with first. That clears its neighbors in a floor, whose edges would else trip a ball.
    """
    count, offsets = len(radii), nearest_to_origin(corners)
    normals, needs = np.zeros((count, PLANES, 3)), np.zeros((count, PLANES))
    found, push, depth = np.full((count, PLANES), -1), np.zeros((count, 3)), np.zeros(count)
    away, sunk = normalize(-offsets), radii[ball] - length(offsets)
    wanted, pairs = sunk.copy(), np.flatnonzero(sunk > 0)
    for plane in range(PLANES + 1):
        deepest = pairs[argmin_by(ball[pairs], -sunk[pairs])]
        if plane == PLANES or not len(rows := ball[deepest]):
            depth[ball[deepest]] = sunk[deepest]
            break
        normals[rows, plane], needs[rows, plane], found[rows, plane] = away[deepest], wanted[deepest], deepest
        push[rows] = least_push(normals[rows], needs[rows])
        # One that is out of the plane through a triangle's nearest point is out of that triangle.
        pushed, clear = push.take(ball, 0), _CLEAR * radii[ball]
        if len(pairs := np.flatnonzero(wanted - dot(away, pushed) > clear)):
            offsets = nearest_to_origin(corners[pairs] - pushed[pairs, None])
            away[pairs], sunk[pairs] = normalize(-offsets), radii[ball[pairs]] - length(offsets)
            wanted[pairs] = sunk[pairs] + dot(away[pairs], pushed[pairs])
            pairs = pairs[sunk[pairs] > clear[pairs]]
    return Touches(normals, found, push, depth)


def free_fraction(ball: Array, before: Array, after: Array, radii: Array, skins: Array) -> Array:
    """How much of a straight move each can make before it is more than its skin deep in anything.

    A triangle lies wholly behind the plane through its nearest point, so it is safe to go as far as that.
    """
    moves, fractions, pairs = after - before, np.zeros(len(ball)), np.arange(len(ball))
    for advance in range(_ADVANCES):
        offsets = nearest_to_origin(before[pairs] + moves[pairs] * fractions[pairs, None, None])
        gaps, toward = length(offsets), normalize(offsets)[:, None]
        if not advance:
            cores = np.minimum(radii[ball], gaps) - skins[ball]
        room = (
            dot(before[pairs], toward)
            + dot(moves[pairs], toward) * fractions[pairs, None]
            - cores[pairs, None]
        )
        fractions[pairs] += (room.clip(0) / np.maximum(-dot(moves[pairs], toward), TINY**2)).min(axis=1)
        if not len(pairs := pairs[fractions[pairs] < 1]):
            break
    free = np.ones(len(radii))
    np.minimum.at(free, ball, fractions)
    return free
