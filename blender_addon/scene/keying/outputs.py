"""Converts a simulation's outputs to overlays: poses in the world become an object's own channels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...motion.core.output import LOCATION, ROTATION, STEPPED, Output
from ...motion.core.time_map import TimeMap
from ...motion.numeric.quaternions import NO_TURN, REVERSE, from_matrix, local_turns, multiply
from ...motion.numeric.rotation_modes import from_turns, to_quaternions
from ...motion.numeric.vectors import Array, inverse, transform_point
from ...motion.tolerances import KEY_GAP
from ..animation.channels import bone_path, rotation_path
from ..animation.keys import CONSTANT, LINEAR
from .overlay import Overlay, UserKeys

_TURN_LEAD = 1.0  # Frames before its start. An object that appears already turned turns in the first half.


class PoseTarget(NamedTuple):
    """An output with a pose, and the object or bone that is to play it."""

    output: Output
    rotation_mode: str
    user_keys: UserKeys
    bone: str | None = None
    parent: Array | None = None
    """The matrix of the parent's space on each key."""
    axes: Array | None = None
    """The actor's nose and top in the world, at the start."""
    delta_location: Array | None = None
    delta_rotation: Array | None = None
    start_rotation: Array | None = None
    """A bone's local rotation at the start, which a walk cycle can make differ from the user's."""

    @property
    def rotation_path(self) -> str:
        return bone_path(self.bone, rotation_path(self.rotation_mode))


def keyable(output: Output, clock: TimeMap, until: float = -math.inf) -> Output:
    """Returns an output with no two keys so close that Blender would merge them, held to the frame `until`.

    A key between frames wins over a whole frame, and the last is followed by a whole frame for exporters.
    """
    frames = output.frames
    gap = np.clip(clock.from_key_time(KEY_GAP), KEY_GAP, 0.5)
    crowded = np.flatnonzero(frames[1:] - frames[:-1] < gap)
    if not len(crowded) and until <= frames[-1]:
        return output
    keep = np.ones(len(frames), bool)
    for row in crowded:
        keep[row if row and frames[row + 1] % 1 else row + 1] = False
    rows = np.flatnonzero(keep)
    last = frames[rows[-1]]
    held = np.arange(math.floor(last + gap) + 1, max(until, math.ceil(last + gap) if last % 1 else last) + 1)
    frames = np.append(frames[rows], held)
    rows = np.append(rows, np.full(len(held), len(keep) - 1))
    return replace(output, frames=frames, values={path: keyed[rows] for path, keyed in output.values.items()})


def property_overlays(output: Output, bone: str | None) -> list[Overlay]:
    """Returns the overlays for all of an output but its pose. Those values need no converting."""
    window = -np.inf, float(output.frames[0])
    overlays = []
    for path, values in output.values.items():
        if path not in {LOCATION, ROTATION}:
            mode = CONSTANT if path in STEPPED else LINEAR
            overlays.append(Overlay(bone_path(bone, path), output.frames, values, slice(0, 1), window, mode))
    return overlays


def held_overlay(path: str, frame: float, user_keys: UserKeys) -> Overlay:
    """Returns the overlay that freezes a property from a frame on."""
    window = -np.inf, frame
    frames, values = user_keys(path, window)
    return Overlay(path, frames, values, slice(0, len(frames)), window, CONSTANT)


def pose_overlays(targets: Sequence[PoseTarget]) -> list[list[Overlay]]:
    """Returns the overlays that play each target's output. Rotations convert faster in one batch."""
    befores = [
        target.user_keys(target.rotation_path, (-np.inf, _turn_start(target.output))) for target in targets
    ]
    starts = [values[-1] for _, values in befores]
    turns = list(map(_local_turns, targets, starts))
    rotations = from_turns(turns, [target.rotation_mode for target in targets], starts)
    return list(map(_overlays, targets, befores, rotations))


def _overlays(target: PoseTarget, rotations_before: tuple[Array, Array], rotations: Array) -> list[Overlay]:
    output = target.output
    frames = output.frames
    overlays = []
    if LOCATION in output.values:
        path = bone_path(target.bone, "location")
        before = target.user_keys(path, (-np.inf, float(frames[0])))
        overlays.append(_take_over(path, before, frames, _local_locations(target)))
    if output.unturned is not None:
        frames = np.append([_turn_start(output), frames[0] - _TURN_LEAD / 2], frames)
    overlays.append(_take_over(target.rotation_path, rotations_before, frames, rotations))
    return overlays + property_overlays(output, target.bone)


def _turn_start(output: Output) -> float:
    """Returns the last frame on which an object has the user's rotation."""
    return float(output.frames[0]) - (0 if output.unturned is None else _TURN_LEAD)


def _take_over(path: str, before: tuple[Array, Array], frames: Array, values: Array) -> Overlay:
    """Returns an overlay of the user's keys and then the bake's. The user's last is the bake's first."""
    user_frames, user_values = before
    window = -np.inf, float(frames[0])
    if len(user_frames) > 1:
        frames = np.concatenate((user_frames, frames[1:]))
    values = np.concatenate((user_values, values[1:]))
    return Overlay(path, frames, values, slice(0, len(user_frames)), window, LINEAR, launches=True)


def _local_locations(target: PoseTarget) -> Array:
    locations = target.output.values[LOCATION]
    if target.parent is not None:
        locations = transform_point(inverse(target.parent), locations)
    return locations if target.delta_location is None else locations - target.delta_location


def _local_turns(target: PoseTarget, start: Array) -> Array:
    """Returns quaternions that turn the user's rotation at the `start` to that of each key."""
    output = target.output
    first = output.values[ROTATION][0] if output.unturned is None else output.unturned
    turns = multiply(output.values[ROTATION], first * REVERSE)
    if target.parent is not None and target.axes is not None:
        turns = from_matrix(local_turns(turns, target.parent, target.axes))
    if target.delta_rotation is not None:
        turns = multiply(target.delta_rotation * REVERSE, multiply(turns, target.delta_rotation))
    if target.start_rotation is not None:
        offset = multiply(target.start_rotation, to_quaternions(start, target.rotation_mode) * REVERSE)
        turns = multiply(turns, offset * np.copysign(1, offset[0]))
    if output.unturned is not None:  # Two keys come before the start: one unturned, and one turned.
        turns = np.array([NO_TURN, turns[0], *turns])
    return turns
