"""Blender's rotation modes, to and from quaternions, with no flips along a track."""

import math

import numpy as np

from .orient import NO_TURN, about, continuous, multiply, to_matrix
from .vectors import Array, dot, length, unit

_LOCKED = 1e-4  # The cosine below which two Euler axes coincide.


def to_quaternions(values: Array, mode: str) -> Array:
    if mode == "QUATERNION":
        return unit(values, NO_TURN)
    if mode == "AXIS_ANGLE":
        return about(unit(values[..., 1:]) * values[..., :1])
    # One quaternion about each axis.
    turns = np.zeros((3, *values.shape[:-1], 4))
    for turn, axis in zip(turns, map("XYZ".index, mode), strict=True):
        turn[..., 0], turn[..., 1 + axis] = np.cos(values[..., axis] / 2), np.sin(values[..., axis] / 2)
    return multiply(turns[2], multiply(turns[1], turns[0]))


def from_quaternions(rotations: Array, mode: str, start: Array) -> Array:
    """Values in a mode that go on smoothly from `start`, which stands for the first rotation."""
    if mode not in {"QUATERNION", "AXIS_ANGLE"}:
        return _eulers(rotations, mode, start)
    rotations = continuous(rotations)
    rotations = rotations * math.copysign(1, rotations[0] @ to_quaternions(start, mode))
    return rotations * (length(start) or 1) if mode == "QUATERNION" else _axis_angles(rotations, start)


def _held(values: Array, known: Array, first: Array) -> Array:
    """Each row that is not `known` takes the value of the one before."""
    values[0] = first
    if known.all():
        return values
    return values[np.maximum.accumulate(np.where(known, np.arange(len(values)), 0))]


def _wound(angles: Array, period: float, first: Array) -> Array:
    """Each row shifted by whole periods to lie nearest to the one before."""
    turns = np.rint((angles - np.concatenate([first[None], angles[:-1]])) / period)
    return angles - period * turns.cumsum(axis=0) if turns.any() else angles


def _axis_angles(rotations: Array, start: Array) -> Array:
    axes = _held(
        unit(rotations[:, 1:]), length(rotations[:, 1:]) > 1e-6, unit(start[1:], np.array([0.0, 1.0, 0.0]))
    )
    axes = continuous(axes)
    angles = 2 * np.arctan2(dot(rotations[:, 1:], axes), rotations[:, 0])
    return np.column_stack([_wound(angles, 2 * math.tau, start[0]), axes * (length(start[1:]) or 1)])


def _eulers(rotations: Array, order: str, start: Array) -> Array:
    i, j, k = axes = ["XYZ".index(axis) for axis in order]
    sign = 1 if (j - i) % 3 == 1 else -1  # The other orders are mirror images of XYZ.
    m, start = to_matrix(rotations), start[axes] * sign
    cosine = np.hypot(m[:, i, i], m[:, j, i])
    third = _held(np.arctan2(m[:, j, i], m[:, i, i]), cosine > _LOCKED, start[2])
    sine, cosine = np.sin(third), np.cos(third)
    first = np.arctan2(sine * m[:, i, k] - cosine * m[:, j, k], cosine * m[:, j, j] - sine * m[:, i, j])
    second = np.arctan2(-m[:, k, i], cosine * m[:, i, i] + sine * m[:, j, i])
    angles = np.array([first, second, third]).T
    if np.abs(angles[1:] - angles[:-1]).max(initial=0) > 1:
        twins = angles * (1, -1, 1) + np.pi  # The other angles for the same rotation.
        steps = np.abs((np.array([angles[1:], twins[1:]]) - angles[:-1] + np.pi) % math.tau - np.pi)
        stay, switch = steps.sum(axis=2)
        angles = np.where(np.logical_xor.accumulate(np.append(False, switch < stay))[:, None], twins, angles)
    eulers = np.empty_like(angles)
    eulers[:, axes] = _wound(angles, math.tau, start) * sign
    return eulers
