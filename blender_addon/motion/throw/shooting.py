"""The shooting method: Newton's method corrects a launch, on the very flight that will be flown."""

import numpy as np

from ..flight.ballistics import longest_step
from ..numeric.vectors import Array, argmin_by, clamp_length, length
from ..work import Work
from .orbits import Launches

_ROUNDS = 10
# In each pair, the first is for a smooth field, and the second for one that has a crease at every facet.
_NUDGES = 1e-4, 2e-2  # The change of speed for the Jacobian's finite differences.
_ARRIVED = 1e-5, 1e-3  # How near to its goal a flight has to come.
_SINGULAR = 1e-5  # A singular value of the Jacobian counts as zero below this fraction of the largest.
_LEAST_STRIDE = 0.2  # The least fraction of a correction that is tried. Needing less, it is going nowhere.
NEAR_MISS = 0.02  # A miss by less than this fraction of a flight is due to creases, and is mended unseen.
_ALOFT = 0.8  # The middle fraction of a flight that should be clear of the ground.


def flown(launches: Launches, velocity: Array, seconds: Array) -> Array:
    """Returns the knots (B, N, 3) of flights. One with fewer steps than another repeats its last."""
    steps = np.ceil(seconds / longest_step(launches.drag)).astype(int)
    positions, _ = launches.fall(velocity, seconds / steps, steps.max())
    return positions[np.arange(len(steps))[:, None], np.minimum(np.arange(steps.max() + 1), steps[:, None])]


def refine(launches: Launches, velocity: Array, goal: Array, seconds: Array) -> Work[Array]:
    """Returns the velocities near the given ones that reach `goal` after `seconds`."""
    nudge = np.where(launches.gravity.is_irregular, _NUDGES[1], _NUDGES[0])
    arrived = np.where(launches.gravity.is_irregular, _ARRIVED[1], _ARRIVED[0])
    best = velocity.copy()
    change = np.zeros_like(best)
    error = np.full(len(best), np.inf)
    stride = np.ones(len(best))
    rows = np.arange(len(best))
    for _ in range(_ROUNDS):
        row = rows.repeat(4)
        tried = best[rows] + change[rows] * stride[rows, None]
        nudged = tried[:, None] + np.eye(4, 3, -1) * nudge[rows, None, None]
        ends = flown(launches.take(row), nudged.reshape(-1, 3), seconds[row])[:, -1].reshape(-1, 4, 3)
        miss = goal[rows] - ends[:, 0]
        jacobian = (ends[:, 1:] - ends[:, :1]).swapaxes(1, 2) / nudge[rows, None, None]
        # After a half or whole turn, all planes lead to the same place, so the Jacobian is singular.
        step = np.einsum("bij,bj->bi", np.linalg.pinv(jacobian, _SINGULAR), miss)
        step = clamp_length(step, length(tried) + length(miss) / seconds[rows])
        better = length(miss) < error[rows]
        best[rows[better]] = tried[better]
        error[rows[better]] = length(miss)[better]
        change[rows[better]] = step[better]
        stride[rows] = np.where(better, 1, stride[rows] / 2)
        if not len(rows := rows[(error[rows] > arrived[rows]) & (stride[rows] > _LEAST_STRIDE)]):
            break
        yield None
    return best


def best_of(launches: Launches, guesses: Array, goal: Array, seconds: Array) -> Work[Array]:
    """Refines `guesses` (B, K, 3), and returns the one of each row that arrives with the most clearance."""
    row = np.arange(len(seconds)).repeat(guesses.shape[1])
    tries = launches.take(row)
    seconds = seconds[row]
    velocity = yield from refine(tries, guesses.reshape(-1, 3), goal[row], seconds)
    knots = flown(tries, velocity, seconds)
    miss = length(knots[:, -1] - goal[row]) / (length(np.diff(knots, axis=1)).sum(axis=1) + NEAR_MISS)
    picks, knot = np.nonzero(length(knots - knots[:, -1:]) > 0)
    times = tries.time[picks] + knot * (seconds / np.bincount(picks, minlength=len(row)).clip(1))[picks]
    aloft = np.abs((times - tries.time[picks]) / seconds[picks] - 0.5) < _ALOFT / 2
    clearances = tries.gravity.take(picks[aloft]).clearances(knots[picks, knot][aloft], times[aloft])
    room = np.full(len(row), np.inf)
    np.minimum.at(room, picks[aloft], clearances)
    return velocity[argmin_by(row, np.where(miss < NEAR_MISS, -room, miss))]
