"""Plants a walker's feet, lowers its hips so that its legs reach them, and bends the legs to suit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..numeric.filters import runs, smooth_below
from ..numeric.quaternions import NO_TURN, from_rotation_vector, multiply, rotate, rotation_between
from ..numeric.spline import smoothed
from ..numeric.tables import take
from ..numeric.vectors import (
    Array,
    clamp_length,
    dot,
    groups,
    length,
    normalize,
    reject,
    smoothstep,
    transform_vector,
)
from ..tolerances import TINY
from .contacts import Travel, add_steps, anchor, are_down
from .feet import Body, Foot, Lock, Plan, bridged
from .footholds import Terrain, find_footholds
from .layer import Move
from .legs import Legs
from .skeleton import Pose

_RELEASE = 0.15  # Seconds in which feet that are left to the clips go back to those.
_POISE = 0.35  # Seconds to each side over which the hips even out a rise or a fall.
_DIP = 0.25  # Seconds to each side over which they ease into a dip that a leg needs.
_KNEE_TWIST = 0.6  # The part of a foot's twist that its knee takes.
# The rest are fractions of the leg's length.
_ABREAST = 0.3  # Two legs are a pair if neither hip is further ahead than this.
_SQUAT = 0.1  # The most that the hips drop for one foot while another is down.
_DEEPEST = 0.42  # The most that they ever drop for one.
_STRAIGHT = 0.03  # A knee that is nearer than this to a straight line shows no way to bend.


class Planting(NamedTuple):
    moves: dict[int, Move]
    footprints: Array
    """The outline of each foothold in the world: (N, 4, 3)."""
    unreached: list[tuple[int, str]]
    """The frame, as a row, and the bone of each step that a leg is too short for."""


class Heights(NamedTuple):
    """How the body goes up and down on each frame."""

    glide: Array
    """From where the object is to a smooth line over the ground. On a stair, its solid rides the edges."""
    offsets: Array
    """By the user's polish, which the hips keep."""


def plant(
    legs: Legs, pose: Pose, body: Body, travel: Travel, heights: Heights, shown: Array, terrain: Terrain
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
    ceilings = np.where(
        is_down, [foot.ceiling(lock.plan) for foot, lock in zip(feet, locks, strict=True)], np.nan
    )
    # A foot lifts early or lands late rather than have the body squat, most readily while another bears it.
    is_relieved = ceilings < np.minimum(glide - _SQUAT * size, np.fmax.reduce(ceilings))
    is_far = ceilings < glide - _DEEPEST * size
    plans, footprints, unreached = [], [], []
    for row, (foot, lock) in enumerate(zip(feet, locks, strict=True)):
        is_missed = is_far[row, lock.anchors]
        unreached += [(int(frame), foot.leg.name) for frame in lock.anchors[is_missed]]
        footprints.append(foot.outlines(lock.footholds[~is_missed]))
        is_free = travel.is_free.copy()
        for (first, stop), frame, missed in zip(runs(is_down[row]), lock.anchors, is_missed, strict=True):
            is_free[first:stop] = missed
            is_relieved[row, frame] = False
            if not travel.gears[first:stop].all():  # A walker that stands on two levels has to squat.
                is_relieved[row, first:stop] = False
        is_down[row] &= ~(is_far[row] | is_relieved[row] | is_free)
        plans.append(
            _carried(foot, lock, is_down[row], glide, body, travel._replace(is_free=is_free), terrain)
        )
    ceilings = np.where(is_down, [foot.ceiling(plan) for foot, plan in zip(feet, plans, strict=True)], np.inf)

    weights = _kept(travel.is_free, times) * shown
    floors = np.mean([dot(plan.shifts, body.ups) for plan in plans], axis=0) - glide
    wanted = glide + smoothed(times, floors[:, None], _POISE)[:, 0] + heights.offsets
    rises = wanted + smooth_below(times, np.minimum(np.min(ceilings, axis=0) - wanted, 0), _DIP)
    hips = body.ups * (rises * weights)[:, None]
    moves = dict.fromkeys(legs.hips, Move.by(hips))
    for foot, plan in zip(feet, plans, strict=True):
        moves |= _bent(foot, pose, _scaled(plan, shown), hips, weights)
    return Planting(moves, np.concatenate(footprints), sorted(unreached))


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
        holds = find_footholds(terrain, wanted, travel.times[frames], feet[pair[0]].sole, feet[pair[0]].size)
        for row in pair.tolist():
            own = take(holds, np.flatnonzero(owners == row))
            locks[row] = feet[row].locked(is_down[row], anchors[row], own, glide, travel, terrain)
    return [locks[row] for row in range(len(feet))]


def _carried(
    foot: Foot, lock: Lock, is_down: Array, glide: Array, body: Body, travel: Travel, terrain: Terrain
) -> Plan:
    """Returns a foot's plan on all frames, given that on those for which it is down."""
    gliding = body.ups * glide[:, None]
    offsets = bridged(np.hstack([lock.plan.shifts - gliding, lock.plan.turns]), is_down, travel.times)
    plan = _scaled(Plan(offsets[:, :3] + gliding, offsets[:, 3:]), _kept(travel.is_free, travel.times))
    rises = foot.clearing(plan, is_down, np.where(is_down, lock.colliders, -1), travel, terrain)
    return plan._replace(shifts=plan.shifts + body.ups * rises[:, None])


def _bent(foot: Foot, pose: Pose, plan: Plan, hips: Array, weights: Array) -> dict[int, Move]:
    """Returns the moves of a leg's bones, by two-bone inverse kinematics in the plane that its knee bends in."""
    leg = foot.leg
    hip = foot.hips + hips
    ankle = hip + clamp_length(foot.ankles + plan.shifts - hip, foot.reach)
    # A blend of two clips can part a loose foot from its shin, and this joins them again.
    end = ankle + (foot.shin_ends - foot.ankles) * (1 - weights[:, None])
    was, line = normalize(foot.shin_ends - foot.hips), normalize(end - hip)
    axis = normalize(foot.ankles - foot.hips)
    twists = 2 * _KNEE_TWIST * np.arctan2(dot(plan.turns[:, 1:], axis), plan.turns[:, 0])
    twist = from_rotation_vector(axis * twists[:, None])
    swing = multiply(rotation_between(rotate(twist, was), line), twist)
    upper = lower = Move.taking(foot.shin_ends, end, swing)
    if leg.lower:
        thigh, shin = foot.knees - foot.hips, foot.shin_ends - foot.knees
        bend = reject(thigh, was)
        kneecap = normalize(reject(transform_vector(pose[leg.upper[0]], leg.kneecap), was))
        bend += (
            kneecap * np.maximum(_STRAIGHT * foot.size - dot(bend, kneecap), 0)[:, None] * weights[:, None]
        )
        span = np.maximum(length(end - hip), TINY)
        along = ((dot(thigh, thigh) - dot(shin, shin) + span**2) / (2 * span)).clip(
            -length(thigh), length(thigh)
        )
        out = np.sqrt(np.maximum(dot(thigh, thigh) - along**2, 0))
        knee = hip + line * along[:, None] + rotate(swing, normalize(bend)) * out[:, None]
        upper = Move.taking(
            foot.hips, hip, multiply(rotation_between(rotate(swing, thigh), knee - hip), swing)
        )
        lower = Move.taking(
            foot.knees, knee, multiply(rotation_between(rotate(swing, shin), end - knee), swing)
        )
    sole = Move.taking(foot.ankles, ankle, plan.turns)
    groups: Sequence[Sequence[int]] = leg.upper, leg.lower, () if leg.foot is None else [leg.foot]
    moves = {
        bone: move
        for move, own, handles in zip((upper, lower, sole), groups, leg.handles, strict=True)
        for bone in (*own, *handles)
    }
    for bone in leg.handles[2]:  # A clip may hold a target at the ankle out of the leg's reach.
        if np.median(length(pose[bone][..., 3] - foot.ankles)) < _STRAIGHT * foot.size:
            beyond = (pose[bone][..., 3] - foot.ankles) * weights[:, None]
            moves[bone] = Move.taking(foot.ankles + beyond, ankle, plan.turns)
    aiming = Move.taking(
        foot.hips, hip, multiply(rotation_between(foot.ankles - foot.hips, ankle - hip), twist)
    )
    return moves | {pole: Move.by(aiming.of(pose[pole][..., 3]) - pose[pole][..., 3]) for pole in leg.poles}
