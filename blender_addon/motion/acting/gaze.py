"""Turns a head and its neck toward what they look at, within a natural range and with no sudden move."""

import math
from collections.abc import Mapping

import numpy as np

from ..numeric.filters import rate_limited
from ..numeric.quaternions import from_rotation_vector, multiply
from ..numeric.spline import smoothed
from ..numeric.vectors import UP, Array, length, smoothstep, transform_point, transform_vector
from .head import Head
from .layer import RigidMove, inherited
from .skeleton import Pose, Skeleton

_RANGE = np.radians([75, 50])  # The widest yaw and pitch from the body's nose.
# Between these two yaws the head gives up what is behind it.
_LOSING = math.radians(110)
_LOST = math.radians(160)
_RATE = math.radians(200)  # The fastest that a head turns, in each second.
_EASE = 0.25  # Seconds to each side over which a turn is rounded.
_ONSET = 0.5  # Seconds in which the head finds its object at the start.
_OWN = 0.5  # A clip's own turns of the head that are quicker than these seconds, such as a nod, are kept.
_HEAD_SHARE = 0.55  # The part of a turn that is made at the head itself. The neck makes the rest.


def look(
    skeleton: Skeleton, head: Head, pose: Pose, moves: Mapping[int, RigidMove], points: Array, times: Array
) -> tuple[dict[int, RigidMove], Array]:
    """Returns the moves of a head that other `moves` carry, and where its eyes are.

    `points` are what it looks at, in the body's frame, or NaN where that is nothing.
    """
    carried = inherited(skeleton, moves, head.chain[0])[0] or RigidMove.by(np.zeros(points.shape))
    matrices = pose[head.chain[-1]]
    eyes = carried.of(transform_point(matrices, head.eyes))
    wanted = _angles(np.nan_to_num(points - eyes))
    interest = smoothstep((_LOST - np.abs(wanted[:, 0])) / (_LOST - _LOSING))
    interest[np.isnan(points[:, 0])] = 0
    own = _angles(transform_vector(matrices, head.gaze))
    turns = (wanted.clip(-_RANGE, _RANGE) - smoothed(times, own, _OWN)) * interest[:, None]
    turns = smoothed(times, rate_limited(turns.T, times * _RATE).T, _EASE)
    turns *= smoothstep((times - times[0]) / _ONSET)[:, None]

    rights = np.column_stack([np.cos(own[:, 0]), np.sin(own[:, 0]), np.zeros(len(own))])
    shares = [*np.linspace(0, 1 - _HEAD_SHARE, len(head.chain))[1:], 1]
    turned = {}
    for bone, share in zip(head.chain, shares, strict=True):
        yaw, pitch = (turns * share).T[..., None]
        joints = pose[bone][..., 3]
        turn = multiply(from_rotation_vector(UP * yaw), from_rotation_vector(rights * pitch))
        turned[bone] = carried = RigidMove.taking(joints, carried.of(joints), turn)
    return turned, eyes


def _angles(directions: Array) -> Array:
    """Returns the yaw to the left and the pitch of each direction."""
    yaws = np.arctan2(-directions[:, 0], directions[:, 1])
    return np.column_stack([yaws, np.arctan2(directions[:, 2], length(directions[:, :2]))])
