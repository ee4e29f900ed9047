"""The ground that each walker is about to cover, as a chain of straight legs."""

from typing import NamedTuple

import numpy as np

from ...numeric.tables import put, take
from ...numeric.vectors import Array, cross, length, normalize, reject
from ...tolerances import TINY
from ..controller.stance import Stance
from ..settings import TICK
from .bodies import Bodies, Intent
from .footprints import Footprints

_LEGS = 10  # In a liner's lane. That of a walker on foot has one.
_FORESIGHT = 1.5  # Seconds of its pace, beyond its braking distance, that a lane is long.
_LEAST = 6  # Half lengths that a liner's lane has beside that, so that it spans a whole crossing.


class Course(NamedTuple):
    """How each walker is about to move, before it brakes for anyone."""

    way: Array
    """The direction that its nose turns to."""
    pace: Array
    gear: Array
    """-1 in reverse, and else 1."""
    strays: Array
    """Whether it leaves the way to its goal."""


class Lanes(NamedTuple):
    """A row for each leg. Each walker that is there has a first leg, though it may have no length."""

    owner: Array
    start: Array
    """How far along its lane the leg begins."""
    length: Array
    footprint: Footprints
    """The walker at the leg's start. Its way ahead is the way that it travels, also in reverse."""


def lay(bodies: Bodies, stance: Stance, intent: Intent, course: Course, is_liner: Array) -> Lanes:
    speed = np.maximum(course.pace, np.abs(bodies.speed))
    reach = bodies.braking_distance(speed) + _FORESIGHT * speed
    reach += np.where(is_liner, _LEAST, 1) * bodies.half_size[:, 1]
    reach = np.where(intent.halts & ~course.strays, np.minimum(reach, intent.left), reach)
    reach = np.where((speed > TINY) & ~bodies.is_dead, reach, 0)
    is_bent = is_liner & (reach > 0)
    liners, others = (np.flatnonzero(bodies.is_there & each) for each in (is_bent, ~is_bent))

    distances = np.outer(reach[liners], np.arange(1, _LEGS + 1) / _LEGS)
    points = _arcs(bodies, stance, intent, course, liners, distances)
    if len(picks := np.flatnonzero((intent.on_path & ~course.strays)[liners])):
        points[picks] = intent.path(liners[picks], distances[picks])
    corners = np.concatenate([stance.feet[liners, None], points], axis=1)
    owner = np.append(others, liners.repeat(_LEGS))
    feet = np.concatenate([stance.feet[others], corners[:, :-1].reshape(-1, 3)])
    straight = (course.way * (reach * course.gear)[:, None])[others]
    up = stance.up[owner]
    chords = reject(np.concatenate([straight, np.diff(corners, axis=1).reshape(-1, 3)]), up)
    lengths = length(chords)
    passed = lengths[len(others) :].reshape(-1, _LEGS)
    start = np.append(np.zeros(len(others)), np.cumsum(passed, axis=1) - passed)
    feet = stance.feet[owner] + reject(feet - stance.feet[owner], up)

    gears = course.gear[owner, None]
    nose = np.where(lengths[:, None] > TINY, normalize(chords) * gears, stance.ahead[owner])
    footprint = bodies.placed(owner, feet, np.stack([cross(nose, up), nose], axis=1))
    footprint.axes[:] *= gears[:, None]
    dead = np.flatnonzero(bodies.is_dead[owner])
    put(footprint, dead, take(bodies.footprints, owner[dead]))
    is_first = np.append(np.ones(len(others), bool), np.tile(np.arange(_LEGS) == 0, len(liners)))
    return take(Lanes(owner, start, lengths, footprint), np.flatnonzero(is_first | (lengths > TINY)))


def _arcs(
    bodies: Bodies, stance: Stance, intent: Intent, course: Course, rows: Array, distances: Array
) -> Array:
    """Returns points (N, K, 3) on arcs. They run straight on once they face the way, unless driven."""
    is_driven = ~np.isnan(intent.keyed_turn)
    keyed = np.minimum(np.abs(intent.keyed_turn) / np.maximum(course.pace * TICK, TINY), bodies.curvature)
    gentle = np.minimum(bodies.braking / np.maximum(bodies.speed**2, TINY), bodies.curvature)
    curvature = np.select([is_driven, course.strays], [keyed, gentle], bodies.curvature)[rows, None]
    turn = np.where(is_driven, np.sign(intent.keyed_turn) * np.pi, stance.bearings(course.way))[rows, None]
    spans = np.diff(distances, axis=1, prepend=0)
    bearings = np.sign(turn) * np.minimum(curvature * (distances - spans / 2), np.abs(turn))
    steps = (
        np.stack([-np.sin(bearings), np.cos(bearings)], axis=-1)
        * (spans * course.gear[rows, None])[..., None]
    )
    return stance.feet[rows, None] + np.cumsum(steps, axis=1) @ stance.axes[rows, :, :2].swapaxes(1, 2)
