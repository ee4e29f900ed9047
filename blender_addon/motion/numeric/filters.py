"""Filters for evenly spaced samples. They look as far ahead as back, so nothing lags."""

import numpy as np

from ..tolerances import TINY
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


def needed_rows(times: Array, values: Array, tolerance: float) -> Array:
    """Returns a mask of the values in each column that straight lines need, to stay within a tolerance.

    This halves each span until its chord is near enough, for all columns at once.
    """
    count = len(times)
    rows = np.arange(count)
    needed = np.zeros(values.shape, bool)
    needed[[0, -1]] = True
    is_split = np.ones((1, values.shape[1]), bool)
    span = 1 << (count - 1).bit_length()
    while span > 1:
        firsts = rows[::span]
        before = rows - rows % span
        after = np.minimum(before + span, count - 1)
        fractions = (times - times[before]) / np.maximum(times[after] - times[before], TINY)
        chords = values[before] + (values[after] - values[before]) * fractions[:, None]
        is_split = is_split[: len(firsts)] & (
            np.maximum.reduceat(np.abs(values - chords), firsts) > tolerance
        )
        span //= 2
        middles = rows[span :: 2 * span]
        needed[middles] |= is_split[: len(middles)]
        is_split = is_split.repeat(2, axis=0)
    return needed


def runs(mask: Array) -> list[list[int]]:
    """Returns the first row of each run of true values, and the row after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist()


def smooth_below(times: Array, values: Array, seconds: float) -> Array:
    """Returns a smooth curve that is nowhere above some values. A dip is eased over some `seconds`."""
    half = 6
    even = np.arange(times[0], times[-1] + seconds, seconds / (4 * half))
    lowest = -running_max(-np.interp(even, times, values), 2 * half)
    return np.minimum(np.interp(times, even, running_mean(running_mean(lowest, half), half)), values)


def upper_hull(times: Array, values: Array) -> Array:
    """Returns the lowest concave curve that is nowhere below some values, by Andrew's monotone chain."""
    hull: list[tuple[float, float]] = []
    for time, value in zip(times.tolist(), values.tolist(), strict=True):
        while len(hull) > 1:
            (early, first), (late, second) = hull[-2:]
            if (second - first) * (time - early) > (value - first) * (late - early):
                break
            hull.pop()
        hull.append((time, value))
    knots, heights = np.transpose(hull)
    return np.interp(times, knots, heights)
