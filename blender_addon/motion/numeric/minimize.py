"""Finds the minima of many smooth functions at once, by the BFGS method with backtracking."""

from collections.abc import Callable

import numpy as np

from ..work import Work
from .vectors import Array, dot

_ROUNDS = 40  # The most steps for any function, before those that its variables add.
_ROUNDS_EACH = 8  # The steps that each variable adds to that limit.
_BACK_OFF = 3  # A step that makes things worse is tried again this many times shorter.

Cost = Callable[[Array, Array], tuple[Array, Array]]
"""Takes rows and their variables, and returns values and gradients. A forbidden point's value is infinite."""


def minimize(cost: Cost, guess: Array, scale: Array, tolerance: float) -> Work[Array]:
    """Returns the variables (B, N) at a local minimum near `guess`, to within `tolerance`.

    `scale` is a modest change of each variable, or 0 for a variable that must not change.
    """
    best = guess.copy()
    rows = np.arange(len(guess))
    values, gradients = cost(rows, best)
    inverse_hessian = scale[..., None] ** 2 * np.eye(guess.shape[1])
    strides = np.ones(len(guess))
    for _ in range(_ROUNDS + _ROUNDS_EACH * guess.shape[1]):
        steps = np.einsum("bij,bj->bi", inverse_hessian[rows], gradients[rows]) * -strides[rows, None]
        going = np.abs(steps).max(axis=1) > tolerance
        rows = rows[going]
        if not len(rows):
            break
        steps = steps[going]
        tried, tried_gradients = cost(rows, best[rows] + steps)
        better = tried < values[rows]
        strides[rows] = np.where(better, 1, strides[rows] / _BACK_OFF)
        moved = rows[better]
        inverse_hessian[moved] = _bfgs_update(
            inverse_hessian[moved], steps[better], tried_gradients[better] - gradients[moved]
        )
        best[moved] += steps[better]
        values[moved] = tried[better]
        gradients[moved] = tried_gradients[better]
        yield None
    return best


def _bfgs_update(inverse_hessian: Array, step: Array, change: Array) -> Array:
    """Returns the inverse Hessian H after the BFGS update, which makes H map `change` to `step`."""
    # With s = step, y = change and r = s / s.y, the update is H + (s.y + y.Hy) r r^T - Hy r^T - r (Hy)^T.
    # It is skipped where the curvature s.y is not positive, so that H stays positive definite.
    curvature = dot(step, change)
    expected = np.einsum("bij,bj->bi", inverse_hessian, change)
    along = step / np.where(curvature > 0, curvature, np.inf)[:, None]
    half = along[..., None] * (along * (curvature + dot(change, expected))[:, None] / 2 - expected)[:, None]
    return inverse_hessian + half + half.swapaxes(1, 2)
