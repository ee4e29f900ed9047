"""Converts Blender's rotation modes to and from quaternions, with no flips along a track."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..tolerances import TINY
from .quaternions import AXES, NO_TURN, continuous, from_rotation_vector, multiply, to_matrix
from .vectors import Array, dot, length, normalize

_KEYS_AT_ONCE = 16_000  # Keys in one conversion: few enough to stay in the processor's cache.
_LOCKED = 1e-4  # The cosine below which two Euler axes coincide.
_NO_AXIS = 1e-6  # The sine of half a turn so slight that its axis is noise in 32-bit keys.


def to_quaternions(values: Array, mode: str) -> Array:
    if mode == "QUATERNION":
        return normalize(values, NO_TURN)
    if mode == "AXIS_ANGLE":
        return from_rotation_vector(normalize(values[..., 1:]) * values[..., :1])
    # One quaternion about each axis.
    turns = np.zeros((3, *values.shape[:-1], 4))
    for turn, axis in zip(turns, map("XYZ".index, mode), strict=True):
        turn[..., 0] = np.cos(values[..., axis] / 2)
        turn[..., 1 + axis] = np.sin(values[..., axis] / 2)
    return multiply(turns[2], multiply(turns[1], turns[0]))


def from_quaternions(rotations: Array, mode: str, start: Array) -> Array:
    """Returns values in `mode` that go on smoothly from `start`, which stands for the first rotation.

    Time runs along the first axis, so several tracks can stand side by side.
    """
    if mode not in {"QUATERNION", "AXIS_ANGLE"}:
        return _eulers(rotations, mode, start)
    rotations = continuous(rotations)
    rotations = rotations * np.copysign(1, dot(rotations[0], to_quaternions(start, mode)))[..., None]
    return rotations * _size(start) if mode == "QUATERNION" else _axis_angles(rotations, start)


def _size(start: Array) -> Array:
    """Returns the length that the user gave a quaternion or an axis. Blender allows any, so it is kept."""
    size = length(start)[..., None]
    return np.where(size > 0, size, 1)


def _held(values: Array, known: Array, first: Array) -> Array:
    """Returns the values with each that is not `known` replaced by the last known one, or by `first`."""
    values[0] = first
    if known.all():
        return values
    rows = np.maximum.accumulate(np.where(known.T, np.arange(len(values)), 0).T)
    return np.take_along_axis(values, rows, axis=0)


def _wound(angles: Array, period: float, first: Array) -> Array:
    """Returns the angles unwrapped: each row is shifted by whole periods to lie nearest to the one before."""
    turns = np.rint(np.diff(angles, axis=0, prepend=first[None]) / period)
    return angles - period * turns.cumsum(axis=0) if turns.any() else angles


def _axis_angles(rotations: Array, start: Array) -> Array:
    vectors = rotations[..., 1:]
    axes = continuous(
        _held(normalize(vectors), length(vectors)[..., None] > _NO_AXIS, normalize(start[..., 1:], AXES["Y"]))
    )
    angles = 2 * np.arctan2(dot(vectors, axes), rotations[..., 0])[..., None]
    return np.concatenate(
        [_wound(angles, 2 * math.tau, start[..., :1]), axes * _size(start[..., 1:])], axis=-1
    )


def _eulers(rotations: Array, order: str, start: Array) -> Array:
    """Returns Euler angles. In gimbal lock, the third angle keeps its last value."""
    i, j, k = map("XYZ".index, order)
    sign = 1 if (j - i) % 3 == 1 else -1  # The other orders are mirror images of XYZ.
    m = np.moveaxis(to_matrix(rotations), (-2, -1), (0, 1))
    free = m[i, i] ** 2 + m[j, i] ** 2 > _LOCKED**2
    third = _held(np.arctan2(m[j, i], m[i, i]), free, start[..., k] * sign)
    sine = np.sin(third)
    cosine = np.cos(third)
    angles = np.empty((*third.shape, 3))
    angles[..., i] = np.arctan2(sine * m[i, k] - cosine * m[j, k], cosine * m[j, j] - sine * m[i, j])
    angles[..., j] = np.arctan2(-m[k, i], cosine * m[i, i] + sine * m[j, i])
    angles[..., k] = third
    # Every rotation has two sets of Euler angles. The other set can be nearer only where an angle leaps.
    leaps = length(np.diff(angles, axis=0)) > 1
    if leaps.any():
        mirror = np.where(np.arange(3) == j, -1, 1)
        before = angles[:-1][leaps]
        after = angles[1:][leaps]
        stay, switch = (
            np.abs((option - before + np.pi) % math.tau - np.pi).sum(axis=1)
            for option in (after, after * mirror + np.pi)
        )
        leaps[leaps] = switch < stay
        twinned = np.logical_xor.accumulate(leaps)
        angles[1:][twinned] = angles[1:][twinned] * mirror + np.pi
    return _wound(angles * sign, math.tau, start)


def from_turns(turns: Sequence[Array], modes: Sequence[str], starts: Sequence[Array]) -> list[Array]:
    """Returns, for each track of turns, the values in its mode that begin at its start.

    Tracks with the same mode and a similar length are converted together.
    """
    found: dict[int, Array] = {}
    alike: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, track in enumerate(turns):
        if np.abs(track[:, 1:]).max() < TINY:
            found[index] = starts[index][None].repeat(len(track), axis=0)
        else:
            alike[modes[index], len(track).bit_length()].append(index)
    for (mode, bits), indices in alike.items():
        batches = min((len(indices) << bits) // _KEYS_AT_ONCE + 1, len(indices))
        for batch in np.array_split(indices, batches):
            values = _side_by_side([turns[i] for i in batch], mode, np.array([starts[i] for i in batch]))
            found.update(zip(batch.tolist(), values, strict=True))
    return [found[index] for index in range(len(turns))]


def _side_by_side(tracks: Sequence[Array], mode: str, starts: Array) -> list[Array]:
    """Converts tracks of turns in one table, in which the shorter tracks hold their last rotations."""
    table = np.empty((max(map(len, tracks)), len(tracks), 4))
    for column, track, first in zip(table.swapaxes(0, 1), tracks, to_quaternions(starts, mode), strict=True):
        column[: len(track)] = multiply(track, first)
        column[len(track) :] = column[len(track) - 1]
    columns = from_quaternions(table, mode, starts).swapaxes(0, 1)
    return [column[: len(track)] for column, track in zip(columns, tracks, strict=True)]
