"""How walkers would move if nothing stopped them: carried by the ground, walking in arcs, and falling."""

import numpy as np

from ...collision.triangles import carried, gradient
from ...collision.world import World
from ...core.gravity import Gravity
from ...numeric.quaternions import damp_fraction, from_rotation_vector, rotate, rotation_between
from ...numeric.vectors import UP, Array, angle, dot, length, normalize, reject
from ...tolerances import TINY
from .slide import DesiredMove
from .stance import Stance
from .surroundings import Space
from .upright import upright


def ride(world: World, stance: Stance, gravity: Gravity, until: Array) -> Space:
    """Returns where the ground takes each walker. An airborne walker drifts on as its ground last moved."""
    feet = stance.feet + stance.drift * np.where(stance.is_airborne, until - stance.time, 0)[:, None]
    rows = np.flatnonzero(stance.is_standing)
    rows = rows[world.moves[stance.floor[rows]]]
    if not len(rows) and not gravity.planetary.any():
        return Space(feet, stance.axes, until)
    ahead = stance.ahead.copy()
    if len(rows):
        facet = stance.floor[rows], stance.facet[rows]
        before, after = (world.corners(*facet, time[rows]) for time in (stance.time, until))
        nose = carried(before, after, feet[rows] + ahead[rows])
        feet[rows] = carried(before, after, feet[rows])
        ahead[rows] = nose - feet[rows]
    ups = np.where(gravity.by_center[:, None], gravity.ups(feet, until), stance.up)
    return Space(feet, upright(ahead, ups), until)


def walk(stance: Stance, axes: Array, stride: Array, turn: Array, aside: Array) -> DesiredMove:
    """Returns the chord of an arc that is `stride` long on each walker's ground, plus a move to the right."""
    standing = stance.is_standing
    slope = np.where(standing[:, None], gradient(np.einsum("ni,nij->nj", stance.normal, axes)), 0)
    half_turn = turn / 2
    sine = np.sin(half_turn)
    cosine = np.cos(half_turn)
    climb = cosine * slope[:, 1] - sine * slope[:, 0]
    shortening = np.sinc(half_turn / np.pi)
    chord = stride * shortening / np.hypot(1, climb)
    move = np.empty((len(turn), 3))
    move[:, 0] = aside - sine * chord
    move[:, 1] = cosine * chord
    move[:, 2] = climb * chord + aside * slope[:, 0]
    return DesiredMove(move, turn, standing, slope)


def fly(desired: DesiredMove, aloft: Array, height: Array, gravity: Gravity, space: Space) -> DesiredMove:
    """Returns the moves with the walkers in the mask `aloft` gaining `height`, free of the ground."""
    move = np.column_stack([desired.move[:, :2], height])
    if gravity.by_center.any():  # On a planet, to go level is to go round it.
        to_feet = UP * length(space.feet - gravity.centers(space.time))[:, None]
        rounded = normalize(to_feet + move * (1 - UP)) * (to_feet + move)[:, 2:] - to_feet
        move = np.where(gravity.by_center[:, None], rounded, move)
    move = np.where(aloft[:, None], move, desired.move)
    slope = np.where(aloft[:, None], 0, desired.slope)
    return DesiredMove(move, desired.turn, desired.grounded & ~aloft, slope)


def level_drift(drift: Array, was_up: Array, up: Array) -> Array:
    """Returns the level part of a velocity, taken round a planet to where up is another direction."""
    if not drift.any():
        return drift
    drift = reject(drift, was_up)
    return normalize(reject(drift, up)) * length(drift)[:, None]


def lean(top: Array, up: Array, rate: Array, seconds: Array) -> Array:
    """Returns `top`, turned toward `up` at an exponential rate."""
    if np.abs(top - up).max() < TINY:
        return top
    turn = angle(top, up) * damp_fraction(rate, seconds)
    axis = normalize(rotation_between(top, up)[:, 1:])
    return normalize(rotate(from_rotation_vector(axis * turn[:, None]), top))


def touch_down(
    was: Stance, landed: Stance, rise: Array, drop: Array, strength: Array
) -> tuple[Stance, Array]:
    """Returns each stance at the moment of landing, and the seconds until then.

    The walkers start at `was` with the speed `rise`, fall by `drop`, and are `landed` when the span ends.
    """
    whole = landed.time - was.time
    strength = np.maximum(strength, TINY)
    speed = np.sqrt(rise * rise + 2 * strength * np.maximum(drop, 0))
    seconds = np.minimum((rise + speed) / strength, whole)
    touching = was.toward(landed, seconds / whole)
    feet = touching.feet + landed.up * dot(landed.feet - touching.feet, landed.up)[:, None]
    return touching._replace(feet=feet), seconds
