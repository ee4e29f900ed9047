"""Fits a rig's clips to each other: removes root motion, aligns quaternion signs, and matches phases."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.vectors import Array
from ..transaction import Transaction
from . import channels, curves, keys
from .actions import Channel, Clip, frame_range

_PHASES = 32  # Samples in a cycle.
_MIN_TRAVEL = 0.05  # A fraction of the rig's size. A root that moves less in a cycle is only swaying.

Samples = dict[Channel, Array]


class Fitting(NamedTuple):
    """A clip, and the changes that it is played with."""

    clip: Clip
    drifts: tuple[tuple[Channel, float], ...] = ()
    """The root motion to subtract from each channel, spread evenly over the clip."""
    flips: frozenset[str] = frozenset()
    """The paths of the quaternions to negate."""
    places_rig: bool = False
    """Whether the clip keys the rig's own transform, as clips from FBX do. Those keys are dropped."""

    def played(self, transaction: Transaction) -> Clip:
        """Returns the clip to play: the original, or a copy with the changes."""
        return (
            transaction.once(_fitted_copy, self)
            if self.drifts or self.flips or self.places_rig
            else self.clip
        )


def _fitted_copy(fitting: Fitting, transaction: Transaction) -> Clip:
    clip = fitting.clip
    drifts = dict(fitting.drifts)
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
                if channel[0] in fitting.flips:
                    values *= -1
            points["handle_left_type"] = points["handle_right_type"] = keys.FREE
            keys.write(curve, points)
    return made


def sample(clip: Clip) -> Samples:
    """Returns the values of a clip's bone channels at even phases, from its first frame to its last."""
    frames = np.linspace(*frame_range(clip), _PHASES + 1).tolist()
    posing = {channel: c for channel, c in clip.by_channel().items() if channel[0].startswith("pose.bones")}
    return {channel: np.array([*map(curve.evaluate, frames)]) for channel, curve in posing.items()}


def travel(clip: Clip, rig: Any, ahead: Array) -> tuple[float, tuple[tuple[Channel, float], ...]]:
    """Returns how far a clip's root motion goes along `ahead` in the rig's space, and its `drifts`."""
    by_channel = clip.by_channel()
    first, last = frame_range(clip)
    bones = rig.data.bones
    advances = {}
    distance = 0.0
    for bone in bones:
        path = channels.bone_path(bone.name, "location")
        axes = (by_channel.get((path, axis)) for axis in range(3))
        shift = [curve.evaluate(last) - curve.evaluate(first) if curve else 0 for curve in axes]
        if any(shift) and not bone.use_connect:
            direction = ahead @ np.array(bone.matrix_local.to_3x3())
            advance = float(direction @ shift)
            advances[path] = direction, advance
            # A root is a bone that carries over a quarter of the rig.
            if bone.children and 4 * (len(bone.children_recursive) + 1) > len(bones):
                distance = max(distance, advance, key=abs)
    ends = (end[:] for bone in bones for end in (bone.head_local, bone.tail_local))
    if not distance or abs(distance) <= _MIN_TRAVEL * np.ptp(list(ends), axis=0).max():
        return 0.0, ()
    return distance, tuple(
        ((path, axis), float(drift))
        for path, (direction, advance) in advances.items()
        if advance / distance > 0.5  # Feet that are not children of the root travel by themselves.
        for axis, drift in enumerate(direction * advance)
        if drift
    )


def flips(samples: Samples, other: Samples) -> frozenset[str]:
    """Returns the paths of the quaternions that two clips have in opposite hemispheres."""
    dots: dict[str, float] = defaultdict(float)
    for channel in samples.keys() & other.keys():
        if channel[0].endswith("rotation_quaternion"):
            dots[channel[0]] += samples[channel].mean() * other[channel].mean()
    return frozenset(path for path, dot in dots.items() if dot < 0)


def phase_of(run: Samples, walk: Samples, flipped: frozenset[str]) -> float:
    """Returns the phase of a run, from 0 to 1, that matches a walk's start, by circular cross-correlation."""
    correlation = np.zeros(_PHASES)
    for channel in sorted(run.keys() & walk.keys()):
        first, second = (np.fft.rfft(clip[channel][:-1] - clip[channel][:-1].mean()) for clip in (run, walk))
        correlation += np.fft.irfft(first * second.conj(), _PHASES) * (-1 if channel[0] in flipped else 1)
    return float(correlation.argmax()) / _PHASES
