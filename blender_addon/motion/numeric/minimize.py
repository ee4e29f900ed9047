"""Finds the minima of many smooth functions at once, by the BFGS method."""

from collections.abc import Callable

import numpy as np

from ..work import Work
from .vectors import Array, dot

_ROUNDS, _ROUNDS_EACH = 40, 8  # At most: for any function, and more for each of its variables.
_BACK_OFF = 3  # A step that makes things worse is tried again so many times shorter.

Cost = Callable[[Array, Array], tuple[Array, Array]]
"""Given some rows and their variables, the values and gradients. A forbidden value is infinite."""


def minimize(cost: Cost, guess: Array, scale: Array, tolerance: float) -> Work[Array]:
    """`scale` is a modest change of each variable in `guess` (B, N), or 0 for one that must stay."""
    best, rows = guess.copy(), np.arange(len(guess))
    values, slopes = cost(rows, best)
    give, strides = scale[..., None] ** 2 * np.eye(guess.shape[1]), np.ones(len(guess))
    for _ in range(_ROUNDS + _ROUNDS_EACH * guess.shape[1]):
        steps = np.einsum("bij,bj->bi", give[rows], slopes[rows]) * -strides[rows, None]
        going = np.abs(steps).max(axis=1) > tolerance
        if not len(rows := rows[going]):
            break
        steps = steps[going]
        tried, tried_slopes = cost(rows, best[rows] + steps)
        better = tried < values[rows]
        strides[rows] = np.where(better, 1, strides[rows] / _BACK_OFF)
        moved = rows[better]
        give[moved] = _learned(give[moved], steps[better], tried_slopes[better] - slopes[moved])
        best[moved] += steps[better]
        values[moved], slopes[moved] = tried[better], tried_slopes[better]
        yield None
    return best


def _learned(give: Array, step: Array, change: Array) -> Array:
    """The inverse Hessian, mended so that it explains a step's change of gradient."""
    bend, expected = dot(step, change), np.einsum("bij,bj->bi", give, change)
    along = step / np.where(bend > 0, bend, np.inf)[:, None]
    half = along[..., None] * (along * (bend + dot(change, expected))[:, None] / 2 - expected)[:, None]
    return give + half + half.swapaxes(1, 2)
