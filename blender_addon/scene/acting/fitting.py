"""The changes with which a user's clip is played, on a copy that leaves the clip as it is."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.rotation_modes import from_quaternions, to_quaternions
from ...motion.numeric.vectors import Array
from ..animation import channels, curves, keys
from ..animation.actions import SLOTTED, Channel, Clip, frame_range
from ..transaction import Transaction

_CONVERTED_KEYS = 2  # Keys in each frame of a rotation that is converted to another mode.


class RootMotion(NamedTuple):
    """The motion to subtract from one channel: its value at the clip's start, and its gain over the clip."""

    channel: Channel
    offset: float
    drift: float


class Fitting(NamedTuple):
    """A clip, and the changes that it is played with."""

    clip: Clip
    root_motion: tuple[RootMotion, ...] = ()
    flips: frozenset[str] = frozenset()
    """The paths of the quaternions to negate."""
    left_out: tuple[str, ...] = ()
    """The prefixes of the paths to drop, such as the rig's own transform, which clips from FBX key."""
    modes: tuple[tuple[str, str], ...] = ()
    """Each rotation's path that its bone does not use, with the mode that the bone has."""
    rests: tuple[tuple[Channel, float], ...] = ()
    """The channels that only the rig's other clips key, with the values at which this one holds them."""

    @property
    def is_changed(self) -> bool:
        return self != Fitting(self.clip)

    def played(self, transaction: Transaction) -> Clip:
        """Returns the clip to play: the original, or a copy with the changes."""
        return transaction.once(_fitted_copy, self) if self.is_changed else self.clip


def converted(clip: Clip, path: str, mode: str, frames: Array) -> tuple[str, Array]:
    """Returns the path that a rotation has in another mode, and its values there on some frames."""
    new_path = f"{path.rpartition('.')[0]}.{channels.rotation_path(mode)}"
    rotations = to_quaternions(curves.sampled(clip, path, frames), channels.usual_mode(path))
    return new_path, from_quaternions(rotations, mode, np.array(channels.default(new_path)))


def _fitted_copy(fitting: Fitting, transaction: Transaction) -> Clip:
    clip = fitting.clip
    made = clip.copy(transaction, f"{clip.action.name} Playbake")
    action: Any = made.action
    action.playbake.is_generated = action.use_frame_range = True
    first, last = action.frame_start, action.frame_end = frame_range(clip)
    for slot in [slot for slot in action.slots if slot.identifier != clip.slot] if SLOTTED else ():
        action.slots.remove(slot)

    frames = np.linspace(first, last, math.ceil(last - first) * _CONVERTED_KEYS + 1)
    for path, mode in fitting.modes:
        new_path, values = converted(clip, path, mode, frames)
        added = [made.curves.new(new_path, index=index) for index in range(values.shape[1])]
        keys.fill(added, frames, values, keys.LINEAR)
    root_motion = {each.channel: each for each in fitting.root_motion}
    for channel, curve in made.by_channel().items():
        if channel in root_motion or channel[0] in fitting.flips:
            points = keys.read(curve)
            _, offset, drift = root_motion.get(channel, (channel, 0.0, 0.0))
            for times, values in (points[name].T for name in keys.POINTS):
                values -= offset + drift * (times - first) / (last - first)
                values *= -1 if channel[0] in fitting.flips else 1
            points["handle_left_type"] = points["handle_right_type"] = keys.FREE
            keys.write(curve, points)
    for (path, index), value in fitting.rests:
        curve = made.curves.find(path, index=index) or made.curves.new(path, index=index)
        curve.keyframe_points.insert(first, value)
    dropped = (*fitting.left_out, *dict(fitting.modes))
    for curve in [curve for curve in made.curves if curve.data_path.startswith(dropped)]:
        made.curves.remove(curve)
    return made
