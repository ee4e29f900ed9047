"""Filters for evenly spaced samples. They look as far ahead as back, so nothing lags."""

import numpy as np

from .vectors import Array


def running_mean(values: Array, half: int, axis: int = 0) -> Array:
    """Returns the mean over `half` samples to either side. The values hold beyond their ends."""
    rows = np.moveaxis(values, axis, 0)
    sums = np.cumsum(np.concatenate([rows[:1].repeat(half + 1, 0), rows, rows[-1:].repeat(half, 0)]), axis=0)
    return np.moveaxis((sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1), 0, axis)


def running_max(values: Array, half: int) -> Array:
    """Returns the greatest within `half` samples to either side, by a window that doubles."""
    reach = 0
    rows = np.arange(len(values))
    while (step := min(reach + 1, half - reach)) > 0:
        sides = (values.take(rows + shift, axis=0, mode="clip") for shift in (-step, step))
        values = np.maximum(values, np.maximum(*sides))
        reach += step
    return values


def rate_limited(values: Array, allowed: Array) -> Array:
    """Returns values that change no faster along the last axis than the rising `allowed` does.

    They are midway between the nearest such curves above and below, so a step becomes a ramp about itself.
    """

    def below(curve: Array) -> Array:
        rising = np.minimum.accumulate(curve - allowed, axis=-1) + allowed
        falling = np.minimum.accumulate((curve + allowed)[..., ::-1], axis=-1)[..., ::-1] - allowed
        return np.minimum(rising, falling)

    return (below(values) - below(-values)) / 2


def bridged(angles: Array, is_known: Array) -> Array:
    """Returns angles with no jump of a whole turn. Those that are not known lie between their neighbors."""
    known = np.flatnonzero(is_known)
    if not len(known):
        return np.zeros(len(angles))
    return np.interp(np.arange(len(angles)), known, np.unwrap(angles[known]))
