"""Moves one F-curve in time, with its handles, its extrapolation and its modifiers."""

import math
from typing import Any

import numpy as np

from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys
from ..transaction import Transaction
from . import modifiers, warping
from .moves import Move, Respeed, Shift, moved
from .tracing import Curve

_LENGTH_TOLERANCE = 1e-4  # A tenth of a millimeter, which leaves room for a parent's scale.
_TOLERANCE = 1e-5  # For any other value. As an angle, this is a millimeter at the end of 100 m.
_RUN_OUT = 24  # Frames beyond the span for a key that carries a slope on. A nearer one would round it.
_HANDLE_ERROR = 2e-6  # The relative change to a handle that is only Blender's rounding.
_SMOOTH = 1e-4  # Handles whose slopes differ by less than this share are in line.


class Overtakes(PlaybakeError):
    """A shift would take keys or strips onto or past earlier ones."""


class CurveMover:
    """Moves curves within a transaction. All frames are key time.

    `played` are the old frames between which a curve that has to be traced whole must be right.
    """

    def __init__(
        self, move: Move, played: tuple[float, float], evaluate: warping.Evaluate, transaction: Transaction
    ) -> None:
        self.move = move
        self.transaction = transaction
        self._played = played
        self._evaluate = evaluate

    def by(self, frames: float) -> "CurveMover":
        """Returns a mover that shifts whole curves."""
        return CurveMover(Shift(frames), self._played, self._evaluate, self.transaction)

    def changes(self, curve: Any) -> bool:
        """Returns whether the move has anything to do to a curve."""
        is_keyed = bool(curve.keyframe_points or curve.sampled_points)
        is_endless = curve.modifiers or (is_keyed and curve.extrapolation != "CONSTANT")
        return bool(is_endless or (is_keyed and curve.range()[1] > self.move.start - KEY_GAP))

    def flattens(self, curve: Any) -> bool:
        """Returns whether a curve's modifiers have to become keys, since they cannot change their speed."""
        move = self.move
        return isinstance(move, Respeed) and any(modifiers.spans(each, move) for each in curve.modifiers)

    def apply(self, curve: Any, is_rate: bool = False) -> None:
        """Moves a curve. One that `is_rate` tells how fast something runs, and is multiplied by the speed."""
        move = self.move
        if not (self.changes(curve) or (is_rate and isinstance(move, Respeed))):
            return
        if curve.sampled_points:
            first, last = map(round, curve.range())
            self.transaction.on_failure(curve.convert_to_samples, first, last + 1)
            curve.convert_to_keyframes(first, last + 1)
        points = keys.read(curve)
        self.transaction.on_failure(keys.put, curve, points)
        if isinstance(move, Respeed) and self.flattens(curve):
            self._flatten(curve, points, move, is_rate)
            return
        if len(points) and isinstance(move, Respeed):
            if curve.extrapolation != "CONSTANT":
                points = _run_out(points, curve, move.warp.knot_values[[0, -1]])
            is_held = _is_held(points, curve, move.start)
            _settle(curve, self._respeeded(points, curve.data_path, is_held, move, is_rate), move)
        elif len(points):
            shifted = self.moved_keys(points, curve.data_path)
            is_whole = np.ptp(shifted["co"][:, 0] - points["co"][:, 0]) < KEY_GAP
            (keys.put if is_whole else keys.write)(curve, shifted)
        for modifier in curve.modifiers:
            modifiers.move(modifier, move, self.transaction)

    def moved_keys(self, points: Array, path: str) -> Array:
        """Returns the keys of a property, moved."""
        if isinstance(self.move, Respeed):
            return self._respeeded(points, path, points["interpolation"] == keys.CONSTANT, self.move)
        old = points["co"][:, 0].astype(float)
        new = self.move.moved(old)
        if ((np.diff(new) < KEY_GAP) & (np.diff(old) >= KEY_GAP)).any():
            raise Overtakes("keys")
        shifted = points.copy()
        for name in keys.POINTS:
            shifted[name][:, 0] += new - old
        return shifted

    def _respeeded(
        self, points: Array, path: str, is_held: Array, move: Respeed, is_rate: bool = False
    ) -> Array:
        warp = move.warp
        truth = self._truth(lambda frames: self._evaluate(points, frames), move, is_rate)
        cut = points
        if is_rate:
            # A step at the first key needs another key before it.
            is_step = warp.rates(warp.knots[:1])[0] != 1 and points["co"][0, 0] > move.start - KEY_GAP
            cut = warping.with_keys_on(points, np.append([move.start - 1] * int(is_step), warp.knot_values))
            is_held = cut["interpolation"] == keys.CONSTANT
        carried = warping.carried(cut, move, is_held)
        frames = carried["co"][:, 0].astype(float)
        if is_rate:
            for name in keys.POINTS:
                carried[name][:, 1] *= warp.rates(frames, ending=name == "handle_left")
        rows = cut["co"][:, 0].searchsorted(warp.at(frames) + KEY_GAP / 2) - 1
        tolerance = self._tolerance(path, truth, move)
        return warping.corrected(carried, truth, move, ~is_held[rows] | is_rate, tolerance, self._evaluate)

    def _flatten(self, curve: Any, points: Array, move: Respeed, is_rate: bool) -> None:
        """Replaces a curve's keys by ones that follow its modifiers too, and turns those off."""
        truth = self._truth(lambda frames: np.array([*map(curve.evaluate, frames.tolist())]), move, is_rate)
        frames = np.array(moved(move, *self._played))
        run = warping.retraced(points, truth, move, frames, self._tolerance(curve.data_path, truth, move))
        for modifier in curve.modifiers:
            self.transaction.set(modifier, "mute", True)
        _settle(curve, run, move)

    @staticmethod
    def _truth(old: Curve, move: Respeed, is_rate: bool) -> Curve:
        warp = move.warp
        return lambda frames: old(warp.at(frames)) * (warp.rates(frames) if is_rate else 1)

    @staticmethod
    def _tolerance(path: str, truth: Curve, move: Respeed) -> float:
        """Allows for the 32 bits in which Blender takes a frame and gives a value."""
        first, last = move.warp.knot_values[[0, -1]].tolist()
        values = truth(move.moved(np.arange(first - 1, last + 2)))
        latest = max(abs(first), *np.abs(move.warp.knots).tolist(), abs(last))
        noise = np.abs(values).max() + np.abs(np.diff(values)).max() * latest
        is_length = path.endswith("location")
        return (_LENGTH_TOLERANCE if is_length else _TOLERANCE) + float(noise * np.finfo(np.float32).eps)


def _is_held(points: Array, curve: Any, since: float) -> Array:
    """Returns for each key whether its value holds. A switch or a menu does, whatever its keys say."""
    is_held = points["interpolation"] == keys.CONSTANT
    frames, values = points["co"].astype(float).T
    changing = np.flatnonzero(~is_held[:-1] & (np.diff(values) != 0) & (frames[1:] > since))
    if len(changing) and not (values % 1).any():
        row = changing[0]
        is_held |= curve.evaluate(float(np.interp(0.9, [0, 1], frames[row : row + 2]))) == values[row]
    return is_held


def _run_out(points: Array, curve: Any, span: Array) -> Array:
    """Returns the keys with one more at each end where the move would change their linear extrapolation."""
    points = points.copy()
    for end, side in (0, -1), (-1, 1):
        outer = points[:2] if side < 0 else points[::-1][:2]
        clearances = side * (outer["co"][:, 0] - span[end])
        kinds = set(outer["interpolation"][: 1 + (side > 0)].tolist())
        # A straight key goes on along the line from its neighbor, and any other along its handle.
        least = 0 if kinds == {keys.BEZIER} else _RUN_OUT if kinds == {keys.LINEAR} else math.inf
        if clearances[0] > least or clearances[-1] > 0:
            continue
        frame, value = points["co"][end].tolist()
        far = round(frame + side * (_RUN_OUT + max(-float(clearances[0]), 0)))
        if (reached := curve.evaluate(far)) != value:
            key = keys.generated([far], [reached], keys.LINEAR)
            key["type"] = keys.BREAKDOWN
            if side > 0:
                points["interpolation"][-1] = keys.LINEAR
            points = np.concatenate([key, points][::-side])
    return points


def _settle(curve: Any, points: Array, move: Respeed) -> None:
    """Writes keys, and pins each handle that Blender would work out otherwise.

    Those next to the span are pinned first, since that mostly leaves the automatic ones beyond as they were.
    """
    frames = points["co"][:, 0]
    first, last = frames.searchsorted(move.warp.knots[[0, -1]] + (-KEY_GAP, KEY_GAP))
    rows = np.arange(len(points))
    is_smooth = _is_smooth(points)
    _pin(
        points, (points["type"] == keys.BREAKDOWN) & is_smooth & (rows >= first) & (rows < last), keys.ALIGNED
    )
    for reach in 0, 1, len(points):
        is_near = _drifting(curve, points) & (rows >= first - reach) & (rows < last + reach)
        _pin(points, is_near, np.where(is_smooth, keys.ALIGNED, keys.FREE)[is_near])
    while (is_loose := _drifting(curve, points)).any():
        _pin(points, is_loose, keys.FREE)
    # Handles that shape nothing are left to Blender.
    settled = keys.read(curve)
    for name, matters in _handles(curve, points):
        points[name][~matters] = settled[name][~matters]
    keys.put(curve, points)


def _pin(points: Array, mask: Array, kind: Array | int) -> None:
    points["handle_left_type"][mask] = points["handle_right_type"][mask] = kind


def _handles(curve: Any, points: Array) -> list[tuple[str, Array]]:
    """Returns the name of each handle, with a mask of the keys on which it shapes the curve."""
    is_curved = points["interpolation"] == keys.BEZIER
    first, last = (points["interpolation"][[0, -1]] >= keys.BEZIER) & (curve.extrapolation != "CONSTANT")
    return [
        ("handle_left", np.append(first, is_curved[:-1])),
        ("handle_right", np.append(is_curved[:-1], last)),
    ]


def _drifting(curve: Any, points: Array) -> Array:
    """Writes keys, and returns a mask of those with a handle that matters and that Blender has moved."""
    keys.write(curve, points)
    if len(settled := keys.read(curve)) != len(points):
        raise PlaybakeError("keys would come too close together for Blender: choose a lower Speed")
    drifts = [
        matters
        & (np.abs(settled[name] - points[name]) > _HANDLE_ERROR * (1 + np.abs(points[name]))).any(axis=1)
        for name, matters in _handles(curve, points)
    ]
    is_free = (points["handle_left_type"] == keys.FREE) & (points["handle_right_type"] == keys.FREE)
    return np.logical_or(*drifts) & ~is_free


def _is_smooth(points: Array) -> Array:
    left = points["co"].astype(float) - points["handle_left"]
    right = points["handle_right"] - points["co"].astype(float)
    first, second = left[:, 1] * right[:, 0], right[:, 1] * left[:, 0]
    is_long = (left[:, 0] > 0) & (right[:, 0] > 0)
    return is_long & (np.abs(first - second) <= _SMOOTH * np.abs(first))
