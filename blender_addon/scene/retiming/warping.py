"""Takes keys through a warp, so that their curve has the same value at the same moment.

Where the speed is steady, keys and handles only move. In a ramp a straight segment becomes a parabola, and
any other gets as many more keys as it needs.
"""

from collections.abc import Callable

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys
from .moves import Respeed
from .tracing import Curve, probes, traced

Evaluate = Callable[[Array, Array], Array]
"""Has Blender evaluate some keys on some frames."""


def carried(points: Array, move: Respeed, is_held: Array) -> Array:
    """Returns the keys on their new frames, with more at the warp's knots. This is exact for straight keys.

    `is_held` tells for each key whether its value holds until the next, so that there is nothing to cut.
    """
    points, is_held = _cut(points, move.warp.knot_values, is_held)
    old = points["co"].astype(float)
    new = move.moved(old[:, 0])
    leaving = move.warp.rates(new)
    arriving = move.warp.rates(new, ending=True)
    is_ramp = (leaving[:-1] != arriving[1:]) & (np.diff(old[:, 1]) != 0)
    rows = np.flatnonzero(is_ramp & (points["interpolation"] == keys.LINEAR)[:-1] & ~is_held[:-1])
    right = points["handle_right"] - old
    left = points["handle_left"] - old
    right[rows] = np.diff(old, axis=0)[rows] / 3
    left[rows + 1] = -right[rows]
    points["interpolation"][rows] = keys.BEZIER
    points["handle_right_type"][rows] = points["handle_left_type"][rows + 1] = keys.FREE

    # A handle keeps its share of its segment's length, and its slope changes with the speed.
    gaps = np.diff(old[:, 0])
    ratios = np.divide(np.diff(new), gaps, out=np.ones(len(gaps)), where=gaps > 0)
    points["co"][:, 0] = new
    points["period"][:-1] *= ratios
    for name, reach, ratio, rate in (
        ("handle_right", right, np.append(ratios, 1 / leaving[-1]), leaving),
        ("handle_left", left, np.append(1 / arriving[0], ratios), arriving),
    ):
        points[name] = np.column_stack([new + reach[:, 0] * ratio, old[:, 1] + reach[:, 1] * ratio * rate])
    return points


def _cut(points: Array, knots: Array, is_held: Array) -> tuple[Array, Array]:
    """Returns the keys with one on each knot that a straight or Bézier segment spans, and which are held."""
    frames = points["co"][:, 0].astype(float)
    knots = knots[(knots > frames[0]) & (knots < frames[-1]) & (keys.gaps(knots, frames) >= KEY_GAP)]
    rows = frames.searchsorted(knots) - 1
    kinds = np.where(is_held, keys.CONSTANT, points["interpolation"])[rows]
    is_straight = (kinds == keys.LINEAR) & (np.diff(points["co"][:, 1])[rows] != 0)
    straight = knots[is_straight]
    added = keys.generated(straight, np.interp(straight, frames, points["co"][:, 1]), keys.LINEAR)
    cut = np.insert(points, rows[is_straight] + 1, added)
    for knot in knots[(kinds == keys.BEZIER) & ~_is_flat(points)[rows]].tolist():
        cut = keys.split(cut, knot)
    return _typed(cut, points), is_held[frames.searchsorted(cut["co"][:, 0], "right") - 1]


def _is_flat(points: Array) -> Array:
    """Returns for each Bézier segment whether its value never changes."""
    values = points["co"][:, 1]
    controls = [values[:-1], points["handle_right"][:-1, 1], points["handle_left"][1:, 1], values[1:]]
    return np.ptp(controls, axis=0) == 0


def _typed(points: Array, before: Array) -> Array:
    """Returns keys, of which those that are new since `before` are breakdowns, unless they are a bake's."""
    frames = before["co"][:, 0]
    is_new = ~np.isin(points["co"][:, 0], frames)
    after = frames.searchsorted(points["co"][is_new, 0])
    is_baked = (before["type"].take([after - 1, after], mode="clip") == keys.GENERATED).any(axis=0)
    points["type"][is_new] = np.where(is_baked, keys.GENERATED, keys.BREAKDOWN)
    return points


def with_keys_on(points: Array, frames: Array) -> Array:
    """Returns the keys with one on each of some frames. An easing preset is left whole."""
    cut = points.copy()
    for frame in frames.tolist():
        row = cut["co"][:, 0].searchsorted(frame)
        if row in {0, len(cut)} or cut["interpolation"][row - 1] <= keys.BEZIER:
            cut = keys.split(cut, frame)
    return _typed(cut, points)


def corrected(
    points: Array, truth: Curve, move: Respeed, is_free: Array, tolerance: float, evaluate: Evaluate
) -> Array:
    """Returns carried keys, with more in each segment of the warp's span that strays from the `truth`.

    `is_free` tells for each key whether its segment may be changed.
    """
    frames = points["co"][:, 0].astype(float)
    knots = move.warp.knots
    rows = np.flatnonzero((frames[1:] >= knots[0]) & (frames[:-1] <= knots[-1]) & is_free[:-1])
    if not len(rows):
        return points
    moments = [probes(frames[row], frames[row + 1]) for row in rows]
    every = np.concatenate(moments)
    firsts = np.cumsum([0, *map(len, moments[:-1])])
    errors = np.maximum.reduceat(np.abs(evaluate(points, every) - truth(every)), firsts)
    mended = points.copy()
    for row in reversed(rows[errors > tolerance].tolist()):
        ends = frames[row : row + 2]
        inside = knots[(knots > ends[0] + KEY_GAP) & (knots < ends[1] - KEY_GAP)]
        run = traced(truth, np.union1d(ends, inside), tolerance)
        mended["interpolation"][row] = run["interpolation"][0]
        for name, own, end in ("handle_right", row, 0), ("handle_left", row + 1, -1):
            if run[f"{name}_type"][end] == keys.FREE:
                mended[name][own] = run[name][end]
                mended[f"{name}_type"][own] = keys.FREE
        mended = np.insert(mended, row + 1, run[1:-1])
    return _typed(mended, points)


def retraced(points: Array, truth: Curve, move: Respeed, frames: Array, tolerance: float) -> Array:
    """Returns new keys for all of a curve between two `frames`, with one wherever an old key goes."""
    before = points.copy()
    before["co"][:, 0] = move.moved(points["co"][:, 0].astype(float))
    knots = np.unique([*frames, *move.warp.knots, *before["co"][:, 0]])
    run = traced(truth, knots[np.diff(knots, prepend=-np.inf) > KEY_GAP], tolerance)
    run["type"] = np.where(np.isin(run["co"][:, 0], before["co"][:, 0]), keys.KEYFRAME, keys.BREAKDOWN)
    return run
