"""Blender's rotation modes, to and from quaternions, with no flips along a track."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..tolerances import TINY
from .quaternions import AXES, NO_TURN, continuous, from_rotation_vector, multiply, to_matrix
from .vectors import Array, dot, length, normalize

_KEYS_AT_ONCE = 16_000  # Few enough to stay in the processor's cache.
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
        turn[..., 0], turn[..., 1 + axis] = np.cos(values[..., axis] / 2), np.sin(values[..., axis] / 2)
    return multiply(turns[2], multiply(turns[1], turns[0]))


def from_quaternions(rotations: Array, mode: str, start: Array) -> Array:
    """Values in a mode that go on smoothly from `start`, which stands for the first rotation.

    Time runs along the first axis, so several tracks can stand side by side.
    """
    if mode not in {"QUATERNION", "AXIS_ANGLE"}:
        return _eulers(rotations, mode, start)
    rotations = continuous(rotations)
    rotations = rotations * np.copysign(1, dot(rotations[0], to_quaternions(start, mode)))[..., None]
    return rotations * _size(start) if mode == "QUATERNION" else _axis_angles(rotations, start)


def _size(start: Array) -> Array:
    """Blender lets quaternions and axes have any length, so they keep the one that the user gave them."""
    return np.where(size := length(start)[..., None], size, 1)


def _held(values: Array, known: Array, first: Array) -> Array:
    """Each value that is not `known` takes that of the row before."""
    values[0] = first
    if known.all():
        return values
    rows = np.maximum.accumulate((known.T * np.arange(len(values))).T)
    return np.take_along_axis(values, rows, axis=0)


def _wound(angles: Array, period: float, first: Array) -> Array:
    """Each row shifted by whole periods to lie nearest to the one before."""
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
    i, j, k = map("XYZ".index, order)
    sign = 1 if (j - i) % 3 == 1 else -1  # The other orders are mirror images of XYZ.
    m = np.moveaxis(to_matrix(rotations), (-2, -1), (0, 1))
    free = m[i, i] ** 2 + m[j, i] ** 2 > _LOCKED**2
    third = _held(np.arctan2(m[j, i], m[i, i]), free, start[..., k] * sign)
    sine, cosine = np.sin(third), np.cos(third)
    angles = np.empty((*third.shape, 3))
    angles[..., i] = np.arctan2(sine * m[i, k] - cosine * m[j, k], cosine * m[j, j] - sine * m[i, j])
    angles[..., j], angles[..., k] = np.arctan2(-m[k, i], cosine * m[i, i] + sine * m[j, i]), third
    # Only where an angle leaps can the other angles for the same rotation be the nearer ones.
    if (leaps := length(np.diff(angles, axis=0)) > 1).any():
        mirror = np.where(np.arange(3) == j, -1, 1)
        before, after = angles[:-1][leaps], angles[1:][leaps]
        stay, switch = (
            np.abs((each - before + np.pi) % math.tau - np.pi).sum(axis=1)
            for each in (after, after * mirror + np.pi)
        )
        leaps[leaps] = switch < stay
        twinned = np.logical_xor.accumulate(leaps)
        angles[1:][twinned] = angles[1:][twinned] * mirror + np.pi
    return _wound(angles * sign, math.tau, start)


def from_turns(turns: Sequence[Array], modes: Sequence[str], starts: Sequence[Array]) -> list[Array]:
    """For each track of turns, values in its mode that begin at its start. Like ones convert together."""
    found: dict[int, Array] = {}
    alike: dict[tuple[str, int], list[int]] = defaultdict(list)
    for index, each in enumerate(turns):
        if np.abs(each[:, 1:]).max() < TINY:
            found[index] = starts[index][None].repeat(len(each), axis=0)
        else:
            alike[modes[index], len(each).bit_length()].append(index)
    for (mode, bits), every in alike.items():
        for some in np.array_split(every, min((len(every) << bits) // _KEYS_AT_ONCE + 1, len(every))):
            start = np.array([starts[index] for index in some])
            table = np.empty((max(len(turns[index]) for index in some), len(some), 4))
            for column, index, first in zip(
                table.swapaxes(0, 1), some, to_quaternions(start, mode), strict=True
            ):
                count = len(turns[index])
                column[:count] = multiply(turns[index], first)
                column[count:] = column[count - 1]
            values = from_quaternions(table, mode, start).swapaxes(0, 1)
            found.update(
                (index, each[: len(turns[index])]) for index, each in zip(some.tolist(), values, strict=True)
            )
    return [found[index] for index in range(len(turns))]
