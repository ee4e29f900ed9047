"""Corrects a launch by Newton's method, on the very flight that will be flown."""

import numpy as np

from ..flight.ballistics import ticks
from ..numeric.vectors import Array, argmin_by, clamp_length, length
from ..work import Work
from .orbits import Launches

_ROUNDS = 10
# The change of speed by which it takes its slopes, and how near it has to come. Each is for a smooth field,
# and for one that has a crease at every facet.
_NUDGES, _ARRIVED = (1e-4, 2e-2), (1e-5, 1e-3)
_SLOPELESS = 1e-5  # Of the steepest slope.
_LEAST_STRIDE = 0.2  # Of a correction. One that has to be cut down further is going nowhere.
NEAR_MISS = 0.02
"""Of a flight's length. A miss by less is put down to the creases, and nobody sees it mended."""
_ALOFT = 0.8  # The middle part of a flight that should be clear of the ground.


def flown(launches: Launches, velocity: Array, seconds: Array) -> Array:
    """The knots (B, N, 3) of some flights. One with fewer steps than another stays on its last."""
    steps = np.ceil(seconds / ticks(launches.drag)).astype(int)
    positions, _ = launches.fall(velocity, seconds / steps, steps.max())
    return positions[np.arange(len(steps))[:, None], np.minimum(np.arange(steps.max() + 1), steps[:, None])]


def refine(launches: Launches, velocity: Array, goal: Array, seconds: Array) -> Work[Array]:
    count, kind = len(seconds), launches.gravity.is_irregular.astype(int)
    nudge, arrived = np.take(_NUDGES, kind), np.take(_ARRIVED, kind)
    best, error, change, stride = (
        velocity.copy(),
        np.full(count, np.inf),
        np.zeros((count, 3)),
        np.ones(count),
    )
    rows = np.arange(count)
    for _ in range(_ROUNDS):
        row, tried = rows.repeat(4), best[rows] + change[rows] * stride[rows, None]
        nudged = tried[:, None] + np.eye(4, 3, -1) * nudge[rows, None, None]
        ends = flown(launches.take(row), nudged.reshape(-1, 3), seconds[row])[:, -1].reshape(-1, 4, 3)
        miss = goal[rows] - ends[:, 0]
        better = length(miss) < error[rows]
        slopes = (ends[:, 1:] - ends[:, :1]).swapaxes(1, 2) / nudge[rows, None, None]
        # After a half or whole turn, all planes lead to the same place, so one direction has no slope.
        step = np.einsum("bij,bj->bi", np.linalg.pinv(slopes, _SLOPELESS), miss)
        step = clamp_length(step, length(tried) + length(miss) / seconds[rows])
        picks = rows[better]
        best[picks], error[picks], change[picks] = tried[better], length(miss)[better], step[better]
        stride[rows] = np.where(better, 1, stride[rows] / 2)
        if not len(rows := rows[(error[rows] > arrived[rows]) & (stride[rows] > _LEAST_STRIDE)]):
            break
        yield None
    return best


def best_of(launches: Launches, guesses: Array, goal: Array, seconds: Array) -> Work[Array]:
    """From several `guesses` (B, K, 3) each: of those that arrive, the one that keeps clearest."""
    row = np.arange(len(seconds)).repeat(guesses.shape[1])
    many, seconds = launches.take(row), seconds[row]
    velocity = yield from refine(many, guesses.reshape(-1, 3), goal[row], seconds)
    knots = flown(many, velocity, seconds)
    miss = length(knots[:, -1] - goal[row]) / (length(np.diff(knots, axis=1)).sum(axis=1) + NEAR_MISS)
    picks, knot = np.nonzero(length(knots - knots[:, -1:]) > 0)
    times = many.time[picks] + knot * (seconds / np.bincount(picks, minlength=len(row)).clip(1))[picks]
    aloft = np.abs((times - many.time[picks]) / seconds[picks] - 0.5) < _ALOFT / 2
    room = np.full(len(row), np.inf)
    np.minimum.at(
        room,
        picks[aloft],
        many.gravity.take(picks[aloft]).clearances(knots[picks, knot][aloft], times[aloft]),
    )
    return velocity[argmin_by(row, np.where(miss < NEAR_MISS, -room, miss))]
