"""Bends a leg from its hip to its foot, by two-bone inverse kinematics in the plane that its knee is in."""

import numpy as np

from ..numeric.quaternions import from_rotation_vector, multiply, rotate, rotation_between
from ..numeric.vectors import Array, clamp_length, dot, length, normalize, reject, transform_vector
from ..tolerances import TINY
from .feet import Foot, Plan
from .layer import RigidMove
from .skeleton import Pose

_KNEE_TWIST = 0.6  # The part of a foot's twist that its knee takes.
_LEAST_ALONG = 0.05  # The least cosine between a thigh with a pole and the line from its hip to its ankle.
_NEAR = 0.03  # A fraction of the leg's length, within which a knee is on a line, or a target at the ankle.


def bend(foot: Foot, pose: Pose, plan: Plan, hips: Array, weights: Array) -> dict[int, RigidMove]:
    """Returns the moves of a leg's bones and controls, for a planned foot and a shift of the `hips`.

    Where the `weights` are 0, the leg keeps the flaws that its clip has.
    """
    leg = foot.leg
    hip = foot.hips + hips
    ankle = hip + clamp_length(foot.ankles + plan.shifts - hip, foot.reach)
    if leg.poles and leg.lower:
        ankle += normalize(ankle - hip) * (_overfolding(foot, length(ankle - hip)) * weights)[:, None]
    axis = normalize(foot.ankles - foot.hips)
    twists = 2 * _KNEE_TWIST * np.arctan2(dot(plan.turns[:, 1:], axis), plan.turns[:, 0])
    twist = from_rotation_vector(axis * twists[:, None])
    # A blend of two clips can part a loose foot from its shin, and this joins them again.
    end = ankle + (foot.shin_ends - foot.ankles) * (1 - weights[:, None])
    upper, lower = _segments(foot, pose, hip, end, twist, weights)
    moves = dict.fromkeys(leg.upper + leg.handles[0], upper) | dict.fromkeys(
        leg.lower + leg.handles[1], lower
    )

    if leg.foot is not None:
        moves[leg.foot] = RigidMove.taking(foot.ankles, ankle, plan.turns)
    for bone in leg.handles[2]:
        # A clip may hold a target that belongs at the ankle out of the leg's reach.
        gaps = pose[bone][..., 3] - foot.ankles
        beyond = gaps * weights[:, None] if np.median(length(gaps)) < _NEAR * foot.size else 0
        moves[bone] = RigidMove.taking(foot.ankles + beyond, ankle, plan.turns)
    aiming = RigidMove.taking(foot.hips, hip, multiply(rotation_between(axis, ankle - hip), twist))
    for pole in leg.poles:
        moves[pole] = RigidMove.by(aiming.of(pose[pole][..., 3]) - pose[pole][..., 3])
    return moves


def _overfolding(foot: Foot, spans: Array) -> Array:
    """Returns by how much a leg is too folded for a pole.

    Blender's IK turns the knee backward once the thigh is at right angles to the line from hip to ankle.
    """
    thigh, shin = length(foot.knees - foot.hips), length(foot.shin_ends - foot.knees)
    along = _LEAST_ALONG * thigh
    least = along + np.sqrt(np.maximum(shin**2 - thigh**2 + along**2, 0))
    return np.maximum(least - spans, 0)


def _segments(
    foot: Foot, pose: Pose, hip: Array, end: Array, twist: Array, weights: Array
) -> tuple[RigidMove, RigidMove]:
    """Returns the moves of the thigh and the shin. A leg of one piece slides along itself."""
    was = normalize(foot.shin_ends - foot.hips)
    line = normalize(end - hip)
    swing = multiply(rotation_between(rotate(twist, was), line), twist)
    if not foot.leg.lower:
        whole = RigidMove.taking(foot.shin_ends, end, swing)
        return whole, whole
    thigh = foot.knees - foot.hips
    shin = foot.shin_ends - foot.knees
    # A straight knee shows no way to bend, so it takes the one that it has in the walk.
    kneecap = normalize(reject(transform_vector(pose[foot.leg.upper[0]], foot.leg.kneecap), was))
    outward = reject(thigh, was)
    outward += kneecap * (np.maximum(_NEAR * foot.size - dot(outward, kneecap), 0) * weights)[:, None]

    # The law of cosines gives how far along the line the knee is.
    span = np.maximum(length(end - hip), TINY)
    along = ((dot(thigh, thigh) - dot(shin, shin) + span**2) / (2 * span)).clip(-length(thigh), length(thigh))
    aside = np.sqrt(np.maximum(dot(thigh, thigh) - along**2, 0))
    knee = hip + line * along[:, None] + rotate(swing, normalize(outward)) * aside[:, None]
    return (
        RigidMove.taking(foot.hips, hip, multiply(rotation_between(rotate(swing, thigh), knee - hip), swing)),
        RigidMove.taking(
            foot.knees, knee, multiply(rotation_between(rotate(swing, shin), end - knee), swing)
        ),
    )
