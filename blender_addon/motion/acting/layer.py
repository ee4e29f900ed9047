"""Turns the wanted motion of some bones into the values that a Combine strip adds to their channels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..numeric.quaternions import NO_TURN, REVERSE, from_matrix, multiply, rotate
from ..numeric.rotation_modes import from_quaternions
from ..numeric.vectors import Array, angle, compose, inverse, transform_vector
from .skeleton import Pose, Skeleton, Trait

_NOTHING = 2e-4  # In radians, or in the bone's length. A smaller change is only rounding.
_WIDEST = 0.1  # The cosine of half the widest turn that a quaternion with a W of 1 is made for.


class RigidMove(NamedTuple):
    """A rigid motion on each frame: a turn about the origin, and then a shift."""

    turn: Array
    shift: Array

    @classmethod
    def taking(cls, point: Array, place: Array, turn: Array) -> "RigidMove":
        """Returns the move that turns about a point, and takes that to a place."""
        return cls(turn, place - rotate(turn, point))

    @classmethod
    def by(cls, shift: Array) -> "RigidMove":
        return cls(np.tile(NO_TURN, (len(shift), 1)), shift)

    def of(self, points: Array) -> Array:
        return rotate(self.turn, points) + self.shift


def inherited(skeleton: Skeleton, moves: Mapping[int, RigidMove], bone: int) -> tuple[RigidMove | None, bool]:
    """Returns the move that a bone gets from those that lead it, and whether it takes the turn of that."""
    line = skeleton.led_by(bone)
    row = next((row for row in range(1, len(line)) if line[row] in moves), 0)
    return moves[line[row]] if row else None, not any(skeleton.has(each, Trait.HINGED) for each in line[:row])


def channels(
    skeleton: Skeleton, pose: Pose, space: Array, moves: Mapping[int, RigidMove]
) -> dict[str, Array]:
    """Returns the values by a bone's name and a property. `space` is the rig's, in that of the `pose`."""
    values = {}
    for bone in sorted(moves):
        is_knee = all(skeleton.has(each, Trait.SOLVED) for each in (bone, skeleton.parents[bone]))
        if skeleton.has(bone, Trait.HELD) and not is_knee:
            continue
        name = skeleton.names[bone]
        matrix = pose[bone]
        move = moves[bone]
        above, turns_along = inherited(skeleton, moves, bone)
        above = above or RigidMove.by(np.zeros(move.shift.shape))
        parent = pose.get(skeleton.parents[bone], space)
        own_space = compose(parent, skeleton.offsets[bone])

        if not skeleton.has(bone, Trait.CONNECTED):
            shift = rotate(above.turn * REVERSE, move.of(matrix[..., 3]) - above.of(matrix[..., 3]))
            shift = transform_vector(
                inverse(parent if skeleton.has(bone, Trait.IN_PARENT_AXES) else own_space), shift
            )
            if np.abs(shift).max() > _NOTHING * skeleton.lengths[bone]:
                values[f"{name}.location"] = shift

        turn = multiply(above.turn * REVERSE, move.turn) if turns_along else move.turn.copy()
        if (
            is_knee
        ):  # Its own keys may have it nearly straight, and from beyond that IK would bend it backward.
            thighs, shins = matrix[..., 3] - parent[..., 3], matrix[..., 1]
            turn[angle(thighs, rotate(turn, shins)) < angle(thighs, shins)] = NO_TURN
        if np.abs(turn[:, 1:]).max() > _NOTHING:
            rotation = from_matrix(matrix)
            turn = np.column_stack([turn[:, 0], rotate(rotation * REVERSE, turn[:, 1:])])
            if (mode := skeleton.modes[bone]) == "QUATERNION":
                # Blender takes a quaternion of any length, and a W that stays 1 needs no keys.
                sizes = np.copysign(np.maximum(np.abs(turn[:, :1]), _WIDEST), turn[:, :1])
                values[f"{name}.rotation_quaternion"] = turn / sizes
            else:
                old = multiply(from_matrix(own_space) * REVERSE, rotation)
                before = from_quaternions(old, mode, np.zeros(3))
                values[f"{name}.rotation_euler"] = (
                    from_quaternions(multiply(old, turn), mode, before[0]) - before
                )
    return values
