"""Collision for balls that stay in contact: conservative advancement, and then depenetration.

`free_fraction` limits a move so that no ball sinks deep, and `touches` pushes each ball back out.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array, argmin_by, dot, length, normalize, solve_positive
from ..tolerances import TINY
from .triangles import nearest_to_origin

PLANES = 3
"""The most contact planes of one ball. Three are enough to hold it still."""
_SUBSETS = np.array(list(product((0.0, 1.0), repeat=PLANES)))
_ADVANCES = 4  # One advance is exact for a face. An edge takes more, and stopping short does no harm.
_TWINS = 1e-10  # Added to the diagonal, so that a system with two equal planes can be solved.
_CLEAR = 1e-5  # As a fraction of its radius: how far in a face rounding may leave a ball that was pushed out.


class Touches(NamedTuple):
    """The contact planes of each ball. An unused plane has a zero `normal`, and the `pair` -1."""

    normal: Array
    pair: Array
    push: Array
    """The shortest move that takes the ball out of all its planes."""
    depth: Array
    """How deep the ball still is in anything after the push."""


def least_push(normals: Array, needs: Array) -> Array:
    """Returns the shortest vectors that go at least `needs` (B, 3) along each of the `normals` (B, 3, 3).

    This is a small quadratic program. Its answer is N^T f for the planes N that bind, where N N^T f = needs.
    Every subset of the planes is solved. The right one has no negative force f, and leaves no need unmet.
    """
    push = normals[:, 0] * np.maximum(needs[:, :1], 0)
    rows = np.flatnonzero((needs - dot(normals, push[:, None]) > TINY).any(axis=1))
    if not len(rows):
        return push
    held = normals[rows, None] * _SUBSETS[..., None]
    needs = needs[rows, None]
    matrices = (
        held @ held.swapaxes(2, 3)
        + np.eye(PLANES) * np.where(length(held) == 0, 1 + _TWINS, _TWINS)[..., None]
    )
    forces = solve_positive(matrices, (needs * _SUBSETS)[..., None])
    pushes = (held * forces).sum(axis=2)
    unmet = needs - dot(normals[rows, None], pushes[:, :, None])
    errors = np.maximum(unmet, -forces[..., 0]).max(axis=2).clip(0) + _TWINS**0.5 * length(pushes)
    push[rows] = pushes[np.arange(len(rows)), errors.argmin(axis=1)]
    return push


def touches(ball: Array, corners: Array, radii: Array) -> Touches:
    """Pushes balls out of triangles. Each triangle's `corners` are measured from the center of its `ball`.

    The deepest triangle goes first. That clears its neighbors in a floor, whose edges would trip a ball.
    """
    count = len(radii)
    offsets = nearest_to_origin(corners)
    normals = np.zeros((count, PLANES, 3))
    needs = np.zeros((count, PLANES))
    found = np.full((count, PLANES), -1)
    push = np.zeros((count, 3))
    depth = np.zeros(count)
    away = normalize(-offsets)
    sunk = radii[ball] - length(offsets)
    wanted = sunk.copy()
    pairs = np.flatnonzero(sunk > 0)
    for plane in range(PLANES + 1):
        deepest = pairs[argmin_by(ball[pairs], -sunk[pairs])]
        rows = ball[deepest]
        if plane == PLANES or not len(rows):
            depth[rows] = sunk[deepest]
            break
        normals[rows, plane] = away[deepest]
        needs[rows, plane] = wanted[deepest]
        found[rows, plane] = deepest
        push[rows] = least_push(normals[rows], needs[rows])
        # A ball that is clear of the plane through a triangle's nearest point is clear of the triangle.
        pushed = push.take(ball, 0)
        clear = _CLEAR * radii[ball]
        if len(pairs := np.flatnonzero(wanted - dot(away, pushed) > clear)):
            offsets = nearest_to_origin(corners[pairs] - pushed[pairs, None])
            away[pairs] = normalize(-offsets)
            sunk[pairs] = radii[ball[pairs]] - length(offsets)
            wanted[pairs] = sunk[pairs] + dot(away[pairs], pushed[pairs])
            pairs = pairs[sunk[pairs] > clear[pairs]]
    return Touches(normals, found, push, depth)


def free_fraction(ball: Array, before: Array, after: Array, radii: Array, skins: Array) -> Array:
    """Returns how much of a straight move each ball can make before it sinks deeper than its skin.

    `before` and `after` are triangles' corners from the center of their `ball`, at the two ends of the move.
    A triangle lies wholly behind the plane through its nearest point, so it is safe to advance to that plane.
    """
    moves = after - before
    fractions = np.zeros(len(ball))
    pairs = np.arange(len(ball))
    for advance in range(_ADVANCES):
        offsets = nearest_to_origin(before[pairs] + moves[pairs] * fractions[pairs, None, None])
        gaps = length(offsets)
        toward = normalize(offsets)[:, None]
        if not advance:
            cores = np.minimum(radii[ball], gaps) - skins[ball]
        room = (
            dot(before[pairs], toward)
            + dot(moves[pairs], toward) * fractions[pairs, None]
            - cores[pairs, None]
        )
        fractions[pairs] += (room.clip(0) / np.maximum(-dot(moves[pairs], toward), TINY**2)).min(axis=1)
        pairs = pairs[fractions[pairs] < 1]
        if not len(pairs):
            break
    free = np.ones(len(radii))
    np.minimum.at(free, ball, fractions)
    return free
