"""What makes a rig's clips play well together: on the spot, in step, and blending the short way round."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.vectors import Array
from ..transaction import Transaction
from . import channels, curves, keys
from .actions import Channel, Clip, frame_range

_PHASES = 32  # At which a cycle is sampled.
_TRAVELS = 0.05  # Of a rig's size. A root that ends a cycle less far from its start is only swaying.

Samples = dict[Channel, Array]


class Fitting(NamedTuple):
    """A clip, and the changes that it is played with."""

    clip: Clip
    drifts: tuple[tuple[Channel, float], ...] = ()
    """What is taken off some curves over its length."""
    flips: frozenset[str] = frozenset()
    """The quaternions that are negated."""
    places_rig: bool = False

    def played(self, transaction: Transaction) -> Clip:
        """The clip, or a copy. That has no keys that would place the rig itself, as those from FBX do."""
        return transaction.once(_changed, self) if self.drifts or self.flips or self.places_rig else self.clip


def _changed(fitting: Fitting, transaction: Transaction) -> Clip:
    clip, drifts = fitting.clip, dict(fitting.drifts)
    kept = (curve for curve in clip.curves if not curve.data_path.startswith(channels.TRANSFORMS))
    made = curves.clip_from(kept, f"{clip.action.name} Playbake", transaction)
    action: Any = made.action
    action.playbake.is_generated = action.use_frame_range = True
    first, last = action.frame_start, action.frame_end = frame_range(clip)
    for channel, curve in made.by_channel().items():
        if channel in drifts or channel[0] in fitting.flips:
            points = keys.read(curve)
            for frames, values in (points[name].T for name in ("co", "handle_left", "handle_right")):
                values -= drifts.get(channel, 0) * (frames - first) / (last - first)
                values *= -1 if channel[0] in fitting.flips else 1
            points["handle_left_type"] = points["handle_right_type"] = keys.FREE
            keys.write(curve, points)
    return made


def sample(clip: Clip) -> Samples:
    frames = np.linspace(*frame_range(clip), _PHASES + 1).tolist()
    posing = {channel: c for channel, c in clip.by_channel().items() if channel[0].startswith("pose.bones")}
    return {channel: np.array([*map(curve.evaluate, frames)]) for channel, curve in posing.items()}


def travel(clip: Clip, rig: Any, ahead: Array) -> tuple[float, tuple[tuple[Channel, float], ...]]:
    """How far a clip's root motion goes along `ahead`, in the rig's space, and the drifts that undo that."""
    found, (first, last), bones = clip.by_channel(), frame_range(clip), rig.data.bones
    gains, most = {}, 0.0
    for bone in bones:
        path = channels.bone_path(bone.name, "location")
        shift = [c.evaluate(last) - c.evaluate(first) if (c := found.get((path, i))) else 0 for i in range(3)]
        if any(shift) and not bone.use_connect:
            way = ahead @ np.array(bone.matrix_local.to_3x3())
            gains[path] = way, (gain := float(way @ shift))
            is_root = bone.children and 4 * (len(bone.children_recursive) + 1) > len(bones)
            most = max(most, gain, key=abs) if is_root else most
    size = (
        np.ptp([end[:] for bone in bones for end in (bone.head_local, bone.tail_local)], axis=0).max()
        if most
        else 0
    )
    if abs(most) <= _TRAVELS * size:
        return 0.0, ()
    # Feet that are no children of the root travel by themselves.
    moved = ((path, way * gain) for path, (way, gain) in gains.items() if gain / most > 0.5)
    return most, tuple(
        ((path, axis), float(each)) for path, shift in moved for axis, each in enumerate(shift) if each
    )


def flips(own: Samples, other: Samples) -> frozenset[str]:
    """The quaternions of one clip that are on the far side from those of another."""
    dots: dict[str, float] = defaultdict(float)
    for channel in own.keys() & other.keys():
        if channel[0].endswith("rotation_quaternion"):
            dots[channel[0]] += own[channel].mean() * other[channel].mean()
    return frozenset(path for path, dot in dots.items() if dot < 0)


def phase_of(run: Samples, walk: Samples, flipped: frozenset[str]) -> float:
    """How far through a run it is most like a walk at its start."""
    likeness = np.zeros(_PHASES)
    for channel in sorted(run.keys() & walk.keys()):
        first, second = (np.fft.rfft(each[channel][:-1] - each[channel][:-1].mean()) for each in (run, walk))
        likeness += np.fft.irfft(first * second.conj(), _PHASES) * (-1 if channel[0] in flipped else 1)
    return float(likeness.argmax()) / _PHASES
