"""Plants a walker's feet, lowers its hips so that its legs reach them, and has the legs bent to suit."""

from typing import NamedTuple

import numpy as np

from ..numeric.filters import runs, smooth_below
from ..numeric.quaternions import NO_TURN
from ..numeric.spline import smoothed
from ..numeric.tables import take
from ..numeric.vectors import (
    Array,
    dot,
    groups,
    normalize,
    smoothstep,
)
from .contacts import Travel, add_steps, anchor, are_down
from .feet import BodySpace, Foot, Lock, Plan, swung
from .footholds import Terrain, find_footholds
from .knees import bend
from .layer import RigidMove
from .legs import Legs
from .skeleton import Pose

_RELEASE = 0.15  # Seconds in which feet that are left to the clips go back to those.
_POISE = 0.35  # Seconds to each side over which the hips even out a rise or a fall.
_DIP = 0.25  # Seconds to each side over which they ease into a dip that a leg needs.
# The rest are fractions of the leg's length.
_ABREAST = 0.3  # Two legs are a pair if neither hip is further ahead than this.
_SQUAT = 0.1  # The most that the hips drop for one foot while another is down.
_DEEPEST = 0.42  # The most that they ever drop for one.


class Planting(NamedTuple):
    moves: dict[int, RigidMove]
    footprints: list[Array]
    """The outline of each foothold in the world: (N, 4, 3) for each foot."""
    unreached: list[tuple[int, str]]
    """The frame, as a row, and the bone of each step that a leg is too short for."""


class Heights(NamedTuple):
    """How the body goes up and down on each frame."""

    glide: Array
    """From where the object is to a smooth line over the ground. On a stair, its solid rides the edges."""
    offsets: Array
    """By the user's polish, which the hips keep."""


def plant(
    legs: Legs, pose: Pose, body: BodySpace, travel: Travel, heights: Heights, shown: Array, terrain: Terrain
) -> Planting:
    """Returns the moves that plant some legs. `shown` is how much of those counts on each frame."""
    times = travel.times
    feet = [Foot(leg, pose, body) for leg in legs.legs]
    size = min(foot.size for foot in feet)
    is_down = np.array([are_down(travel, foot.ankles[:, 1], foot.lifts, foot.size) for foot in feet])
    places, yaws = map(np.array, zip(*(foot.wandering(terrain, times) for foot in feet), strict=True))
    sides = np.array([foot.hips[0, 0] for foot in feet])
    add_steps(travel, is_down, places, yaws, np.sign(sides - sides.mean()), size)

    glide = heights.glide
    locks = _locks(feet, is_down, glide, travel, terrain)
    is_down, is_missed = _within_reach(feet, locks, is_down, glide, travel)
    plans = [
        _carried(foot, lock, mask, glide, body, travel._replace(is_free=travel.is_free | missed), terrain)
        for foot, lock, mask, missed in zip(feet, locks, is_down, is_missed, strict=True)
    ]
    weights = _kept(travel.is_free, times) * shown
    hips = body.ups * (_hip_rises(feet, plans, is_down, heights, body, times) * weights)[:, None]
    planting = Planting(dict.fromkeys(legs.hips, RigidMove.by(hips)), [], [])
    for foot, lock, plan, missed in zip(feet, locks, plans, is_missed, strict=True):
        planting.moves.update(bend(foot, pose, _scaled(plan, shown), hips, weights))
        planting.footprints.append(foot.outlines(lock.footholds[~missed[lock.anchors]]))
        planting.unreached.extend((int(row), foot.leg.name) for row in lock.anchors if missed[row])
    return planting


def _within_reach(
    feet: list[Foot], locks: list[Lock], is_down: Array, glide: Array, travel: Travel
) -> tuple[Array, Array]:
    """Returns the frames on which each foot can stay down, and those of the contacts that it never reaches.

    A foot lifts early or lands late rather than twist its leg or have the body squat.
    """
    size = min(foot.size for foot in feet)
    ceilings = np.where(
        is_down, [foot.ceiling(lock.plan) for foot, lock in zip(feet, locks, strict=True)], np.nan
    )
    is_far = ceilings < glide - _DEEPEST * size
    is_strained = ceilings < np.minimum(glide - _SQUAT * size, np.fmax.reduce(ceilings))
    is_missed = np.zeros(is_down.shape, bool)
    for row, lock in enumerate(locks):
        for (first, stop), frame in zip(runs(is_down[row]), lock.anchors, strict=True):
            is_missed[row, first:stop] = is_far[row, frame]
            if not travel.gears[first:stop].all():  # A walker that stands on two levels has to squat.
                is_strained[row, first:stop] = False
        is_strained[row] |= lock.is_twisted & (travel.gears != 0)
        is_strained[row, lock.anchors] = False
    return is_down & ~(is_far | is_strained | is_missed), is_missed


def _hip_rises(
    feet: list[Foot], plans: list[Plan], is_down: Array, heights: Heights, body: BodySpace, times: Array
) -> Array:
    """Returns how far the hips rise. They go with the feet, and dip where a leg is too short."""
    ceilings = np.where(is_down, [foot.ceiling(plan) for foot, plan in zip(feet, plans, strict=True)], np.inf)
    floors = np.mean([dot(plan.shifts, body.ups) for plan in plans], axis=0) - heights.glide
    wanted = heights.glide + smoothed(times, floors[:, None], _POISE)[:, 0] + heights.offsets
    return wanted + smooth_below(times, np.minimum(ceilings.min(axis=0) - wanted, 0), _DIP)


def _kept(is_free: Array, times: Array) -> Array:
    """Returns 1 outside the frames that are left to the clips, and eases to 0 inside them."""
    bound = times[~is_free]
    if not len(bound):
        return np.zeros(len(times))
    near = bound.take(bound.searchsorted(times) + np.array([[-1], [0]]), mode="clip")
    return smoothstep(1 - np.abs(near - times).min(axis=0) / _RELEASE)


def _scaled(plan: Plan, weights: Array) -> Plan:
    return Plan(
        plan.shifts * weights[:, None], normalize(NO_TURN + (plan.turns - NO_TURN) * weights[:, None])
    )


def _locks(feet: list[Foot], is_down: Array, glide: Array, travel: Travel, terrain: Terrain) -> list[Lock]:
    """Returns each foot locked to its footholds. A left and a right foot choose theirs together."""
    anchors = [np.array([anchor(travel, *contact) for contact in runs(mask)], int) for mask in is_down]
    aheads = np.array([foot.hips[:, 1].mean() / foot.size for foot in feet])
    locks = {}
    for _, pair in groups((np.abs(aheads - aheads[:, None]) < _ABREAST).argmax(axis=1)):
        frames = np.concatenate([anchors[row] for row in pair])
        owners = pair.repeat([len(anchors[row]) for row in pair])
        wanted = np.concatenate([feet[row].wanted(anchors[row], glide) for row in pair])
        first = feet[int(pair[0])]
        holds = find_footholds(terrain, wanted, travel.times[frames], first.sole, first.size)
        for row in pair.tolist():
            own = take(holds, np.flatnonzero(owners == row))
            locks[row] = feet[row].locked(is_down[row], anchors[row], own, glide, travel, terrain)
    return [locks[row] for row in range(len(feet))]


def _carried(
    foot: Foot, lock: Lock, is_down: Array, glide: Array, body: BodySpace, travel: Travel, terrain: Terrain
) -> Plan:
    """Returns a foot's plan on all frames, given that on those for which it is down."""
    gliding = body.ups * glide[:, None]
    offsets = swung(np.hstack([lock.plan.shifts - gliding, lock.plan.turns]), is_down, travel.times)
    plan = _scaled(Plan(offsets[:, :3] + gliding, offsets[:, 3:]), _kept(travel.is_free, travel.times))
    rises = foot.clearing(plan, is_down, np.where(is_down, lock.colliders, -1), travel, terrain)
    return plan._replace(shifts=plan.shifts + body.ups * rises[:, None])
