"""The ground that each walker is about to cover, as a chain of straight legs."""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import put, take
from ...numeric.vectors import Array, cross, length, normalize, reject
from ...tolerances import TINY
from ..controller.stance import Stance
from .bodies import Bodies
from .footprints import Footprints

LEGS = 10
"""Legs in the lane of a walker that keeps to its line. Any other has one."""


class Lanes(NamedTuple):
    """A row for each leg. Each walker that is there has a first leg, though it may have no length."""

    owner: Array
    start: Array
    """How far along its lane the leg begins."""
    length: Array
    footprint: Footprints
    """The walker at the leg's start. Its way ahead is the way that it travels, also in reverse."""


def arcs(stance: Stance, rows: Array, distances: Array, curvature: Array, turn: Array, gear: Array) -> Array:
    """Returns points (N, K, 3) on arcs from the feet, which run straight once they have made a `turn`."""
    spans = np.diff(distances, axis=1, prepend=0)
    bearings = np.sign(turn)[:, None] * np.minimum(
        curvature[:, None] * (distances - spans / 2), abs(turn)[:, None]
    )
    steps = np.stack([-np.sin(bearings), np.cos(bearings)], axis=-1) * (spans * gear[:, None])[..., None]
    return stance.feet[rows, None] + np.cumsum(steps, axis=1) @ stance.axes[rows, :, :2].swapaxes(1, 2)


def lay(
    bodies: Bodies, stance: Stance, reach: Array, way: Array, gear: Array, liners: Array, points: Array
) -> Lanes:
    """Returns lanes as long as `reach`. The rows `liners` go through `points`, and the others along `way`."""
    others = np.setdiff1d(np.flatnonzero(bodies.is_there), liners)
    corners = np.concatenate([stance.feet[liners, None], points], axis=1)
    owner = np.append(others, liners.repeat(LEGS))
    feet = np.concatenate([stance.feet[others], corners[:, :-1].reshape(-1, 3)])
    chords = np.concatenate([way[others] * reach[others, None], np.diff(corners, axis=1).reshape(-1, 3)])
    up = stance.up[owner]
    chords = reject(chords, up)
    lengths = length(chords)
    passed = lengths[len(others) :].reshape(-1, LEGS)
    start = np.append(np.zeros(len(others)), np.cumsum(passed, axis=1) - passed)
    feet = stance.feet[owner] + reject(feet - stance.feet[owner], up)

    signs = gear[owner, None]
    nose = np.where(lengths[:, None] > TINY, normalize(chords) * signs, stance.ahead[owner])
    footprint = bodies.placed(owner, feet, np.stack([cross(nose, up), nose], axis=1))
    footprint.axes[:] *= signs[:, None]
    dead = np.flatnonzero(bodies.is_dead[owner])
    put(footprint, dead, take(bodies.footprints, owner[dead]))
    is_first = np.append(np.ones(len(others), bool), np.tile(np.arange(LEGS) == 0, len(liners)))
    return take(Lanes(owner, start, lengths, footprint), np.flatnonzero(is_first | (lengths > TINY)))
