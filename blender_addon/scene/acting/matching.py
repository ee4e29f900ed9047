"""Compares a rig's clips with the rig and with each other, to find the changes that each is played with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...motion.numeric.vectors import ZERO, Array, length, normalize, reject
from ..animation import channels
from ..animation.actions import Channel, Clip, frame_range
from ..animation.curves import sampled
from .fitting import RootMotion, converted

PHASES = 32  # Samples in a cycle.
_MIN_TRAVEL = 0.05  # A fraction of the rig's size. A root that moves less in a cycle is only swaying.
_MIN_OFFSET = 0.2  # The same for the place of a root that does not travel. A nearer one is only leaning.
_MOST_CYCLES = 16  # The most cycles that are looked for in one clip.
_REPEATS = 0.85  # The share of a clip's motion that must repeat. Captured cycles are never quite alike.
_AT_REST = 1e-5

Samples = dict[Channel, Array]
Modes = tuple[tuple[str, str], ...]


def foreign_modes(clip: Clip, rig: Any) -> Modes:
    """Returns the rotations that a clip keys in another mode than their bones have, each with the bone's."""
    paths = dict.fromkeys(curve.data_path for curve in clip.curves)
    found = {}
    for path in paths:
        if bone := channels.rotated_bone(rig, path):
            owner = path.rpartition(".")[0]
            own = channels.rotation_path(bone.rotation_mode), "rotation_mode"
            if not any(f"{owner}.{name}" in paths for name in own):
                found[owner] = path, bone.rotation_mode
    return tuple(found.values())


def sample(clip: Clip, modes: Modes, count: int = PHASES) -> Samples:
    """Returns the values of a clip's bone channels at even phases, from its first frame to its last."""
    frames = np.linspace(*frame_range(clip), count + 1)
    moments = frames.tolist()
    foreign = dict(modes)
    samples = {
        channel: np.array([*map(curve.evaluate, moments)])
        for channel, curve in clip.by_channel().items()
        if channel[0].startswith("pose.bones") and channel[0] not in foreign
    }
    for new_path, values in (converted(clip, path, mode, frames) for path, mode in modes):
        samples |= {(new_path, index): column for index, column in enumerate(values.T)}
    return samples


def root_motion(clip: Clip, rig: Any, up: Array, loops: bool) -> tuple[float, tuple[RootMotion, ...]]:
    """Returns how far a clip travels in the rig's space, and the motion to take out of it.

    A clip that `loops` is brought to play on the spot. Any other only starts there.
    """
    bones = rig.data.bones
    frames = np.linspace(*frame_range(clip), PHASES + 1)
    size = np.ptp([end[:] for bone in bones for end in (bone.head_local, bone.tail_local)], axis=0).max()
    paths = {curve.data_path for curve in clip.curves}
    axes, shifts, places, roots = {}, {}, {}, []
    for bone in bones:
        if (path := channels.bone_path(bone.name, "location")) in paths and not bone.use_connect:
            axes[path] = np.array(bone.matrix_local.to_3x3()) if bone.use_local_location else np.eye(3)
            track = sampled(clip, path, frames) @ axes[path].T
            shifts[path] = track[-1] - track[0] if loops else ZERO
            places[path] = reject(track.mean(axis=0) - shifts[path] / 2 if loops else track[0], up)
            # A root is a bone that carries over a quarter of the rig.
            if bone.children and 4 * (len(bone.children_recursive) + 1) > len(bones):
                roots.append(path)
    travel = _longest([reject(shifts[path], up) for path in roots], _MIN_TRAVEL * size)
    offset = _longest([places[path] for path in roots], (_MIN_TRAVEL if travel.any() else _MIN_OFFSET) * size)
    found = []
    for path, matrix in axes.items():  # Feet that are not children of the root travel by themselves.
        drifts = shifts[path] @ matrix if _goes_along(shifts[path], travel) else ZERO
        offsets = offset @ matrix if _goes_along(places[path], offset) else ZERO
        found += [RootMotion((path, axis), float(offsets[axis]), float(drifts[axis])) for axis in range(3)]
    return float(length(travel)), tuple(each for each in found if each.offset or each.drift)


def _longest(vectors: list[Array], least: float) -> Array:
    """Returns the longest of some vectors, or zero if none is longer than `least`."""
    return max([ZERO, *(each for each in vectors if length(each) > least)], key=np.linalg.norm)


def _goes_along(own: Array, root: Array) -> bool:
    return bool(own @ normalize(root) > length(root) / 2)


def flips(samples: Samples, others: Mapping[Channel, float]) -> frozenset[str]:
    """Returns the paths of the quaternions that a clip has in the other hemisphere than some mean values."""
    dots: dict[str, float] = defaultdict(float)
    for channel in samples.keys() & others.keys():
        if channel[0].endswith("rotation_quaternion"):
            dots[channel[0]] += samples[channel].mean() * others[channel]
    return frozenset(path for path, dot in dots.items() if dot < 0)


def moved(samples: Samples, rig: Any) -> Iterator[tuple[Channel, float]]:
    """Yields the channels that a clip takes away from rest, each with its value at rest."""
    for (path, index), values in samples.items():
        rest = channels.rest_value(rig, path, index)
        if rest is not None and np.abs(values - rest).max() > _AT_REST:
            yield (path, index), rest


def _spectra(samples: Iterable[Array]) -> Array:
    """Returns the harmonics of each channel, less any steady travel."""
    values = np.array([*samples])
    values -= np.linspace(values[:, 0], values[:, -1], values.shape[1]).T
    return np.fft.rfft(values[:, :-1] - values[:, :-1].mean(axis=1, keepdims=True))


def cycle_count(clip: Clip, modes: Modes) -> int:
    """Returns how many cycles a clip holds: the most by which the harmonics of its motion are spaced."""
    samples = sample(clip, modes, 4 * PHASES)
    if not samples:
        return 1
    # A location counts by its share of the greatest, since it has a unit and a rotation has none.
    is_place = np.array([path.endswith("location") for path, _ in samples])
    powers = np.abs(_spectra(samples.values())) ** 2
    shares = [
        each.sum(axis=0) / each.sum()
        for each in (powers[is_place], powers[~is_place])
        if each.sum() > _AT_REST
    ]
    # The hips bob twice in a cycle, so a spacing has to hold for the locations and for the rotations.
    fitting = (
        n for n in range(2, _MOST_CYCLES + 1) if shares and all(s[::n].sum() > _REPEATS for s in shares)
    )
    return max(fitting, default=1)


def phase_of(run: Samples, walk: Samples, flipped: frozenset[str]) -> float:
    """Returns the phase of a run, from 0 to 1, that matches a walk's start, by circular cross-correlation.

    Each clip has `PHASES` samples for each of its cycles.
    """
    shared = sorted(run.keys() & walk.keys())
    if not shared:
        return 0.0
    spectra = (_spectra(clip[channel] for channel in shared) for clip in (run, walk))
    first, second = (each[:, :: (each.shape[1] - 1) // (PHASES // 2)] for each in spectra)
    signs = np.array([-1 if path in flipped else 1 for path, _ in shared])
    return float(np.fft.irfft(signs @ (first * second.conj()), PHASES).argmax()) / PHASES
