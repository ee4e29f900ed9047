"""Moves one F-curve in time, with its handles, its extrapolation and its modifiers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from ..animation import keys
from ..transaction import Transaction
from . import modifiers, warping
from .handles import write_pinned
from .moves import Move, Respeed, new_frames
from .tracing import Curve

_LENGTH_TOLERANCE = 1e-4  # A tenth of a millimeter.
_TOLERANCE = 1e-5  # For any other value. As an angle, this is a millimeter at the end of 100 m.
_RUN_OUT = 24  # Frames beyond the span for a key that carries a slope on. A nearer one would round it.
_LATE = 0.9  # The share of a segment at which a whole number has changed, and a switch has not yet.


class Overtakes(PlaybakeError):
    """A shift would take keys or strips onto or past earlier ones."""


@dataclass(frozen=True)
class CurveMover:
    """Moves curves within a transaction. All frames are key time."""

    move: Move
    played: tuple[float, float]
    """The old frames between which a curve that has to be traced whole must be right."""
    evaluate: warping.Evaluate
    transaction: Transaction
    scale: float = 1.0
    """The most that a parent enlarges a location."""

    def changes(self, curve: Any) -> bool:
        """Returns whether the move has anything to do to a curve."""
        is_keyed = bool(curve.keyframe_points or curve.sampled_points)
        is_endless = curve.modifiers or (is_keyed and curve.extrapolation != "CONSTANT")
        return bool(is_endless or (is_keyed and curve.range()[1] > self.move.start - KEY_GAP))

    def flattens(self, curve: Any) -> bool:
        """Returns whether a curve's modifiers have to become keys, since they cannot change their speed."""
        move = self.move
        return isinstance(move, Respeed) and any(modifiers.spans(each, move) for each in curve.modifiers)

    def leaves_running(self, curve: Any) -> bool:
        """Returns whether a shift begins in the middle of a motion that has no keys there to move."""
        move = self.move
        if isinstance(move, Respeed) or move.start == -math.inf:
            return False
        is_past_keys = bool(curve.keyframe_points) and curve.range()[1] < move.start - KEY_GAP
        runs_on = is_past_keys and curve.evaluate(move.start) != curve.evaluate(move.start + 1)
        return runs_on or any(modifiers.runs_through(each, move) for each in curve.modifiers)

    def apply(self, curve: Any, is_rate: bool = False) -> None:
        """Moves a curve. One that `is_rate` tells how fast something runs, and is multiplied by the speed."""
        move = self.move
        if not (self.changes(curve) or (is_rate and isinstance(move, Respeed))):
            return
        if self.leaves_running(curve) and any(modifier.type == "CYCLES" for modifier in curve.modifiers):
            return  # Moving some of its keys would change every lap.
        if curve.sampled_points:
            first, last = map(round, curve.range())
            self.transaction.on_failure(curve.convert_to_samples, first, last + 1)
            curve.convert_to_keyframes(first, last + 1)
        points = keys.read(curve)
        self.transaction.on_failure(curve.id_data.update_tag)
        self.transaction.on_failure(keys.put, curve, points)
        curve.id_data.update_tag()
        if isinstance(move, Respeed) and self.flattens(curve):
            self._flatten(curve, points, move, is_rate)
            return
        if len(points) and isinstance(move, Respeed):
            if curve.extrapolation != "CONSTANT":
                points = _with_run_outs(points, curve, move.warp.knot_values[[0, -1]])
            is_held = _is_held(points, curve, move.start)
            respeeded = self._respeeded(points, curve.data_path, is_held, move, is_rate)
            write_pinned(curve, respeeded, move.warp.knots)
        elif len(points):
            shifted = self.moved_keys(points, curve.data_path)
            is_whole = np.ptp(shifted["co"][:, 0] - points["co"][:, 0]) < KEY_GAP
            (keys.put if is_whole else keys.write)(curve, shifted)
        for modifier in curve.modifiers:
            modifiers.move_modifier(modifier, move, self.transaction)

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
        truth = self._truth(lambda frames: self.evaluate(points, frames), move, is_rate)
        cut = points
        if is_rate:
            # A step at the first key needs another key before it.
            is_step = warp.rates(warp.knots[:1])[0] != 1 and points["co"][0, 0] > move.start - KEY_GAP
            cut = warping.with_keys_on(
                points, np.append([move.start - 1] if is_step else [], warp.knot_values)
            )
            is_held = cut["interpolation"] == keys.CONSTANT
        carried = warping.carried(cut, move, is_held)
        frames = carried["co"][:, 0].astype(float)
        if is_rate:
            for name in keys.POINTS:
                carried[name][:, 1] *= warp.rates(frames, ending=name == "handle_left")
        rows = cut["co"][:, 0].searchsorted(warp.at(frames) + KEY_GAP / 2) - 1
        tolerance = self._tolerance(path, truth, move)
        return warping.corrected(carried, truth, move, ~is_held[rows] | is_rate, tolerance, self.evaluate)

    def _flatten(self, curve: Any, points: Array, move: Respeed, is_rate: bool) -> None:
        """Replaces a curve's keys by ones that follow its modifiers too, and turns those off."""
        truth = self._truth(lambda frames: np.array([*map(curve.evaluate, frames.tolist())]), move, is_rate)
        frames = np.array(new_frames(move, *self.played))
        run = warping.retraced(points, truth, move, frames, self._tolerance(curve.data_path, truth, move))
        for modifier in curve.modifiers:
            self.transaction.set(modifier, "mute", True)
        write_pinned(curve, run, move.warp.knots)

    @staticmethod
    def _truth(old: Curve, move: Respeed, is_rate: bool) -> Curve:
        warp = move.warp
        return lambda frames: old(warp.at(frames)) * (warp.rates(frames) if is_rate else 1)

    def _tolerance(self, path: str, truth: Curve, move: Respeed) -> float:
        """Allows for the 32 bits in which Blender takes a frame and gives a value."""
        first, last = move.warp.knot_values[[0, -1]].tolist()
        values = truth(move.moved(np.arange(first - 1, last + 2)))
        latest = max(abs(first), *np.abs(move.warp.knots).tolist(), abs(last))
        noise = np.abs(values).max() + np.abs(np.diff(values)).max() * latest
        is_length = path.endswith("location")
        return (_LENGTH_TOLERANCE / max(self.scale, 1) if is_length else _TOLERANCE) + float(
            noise * np.finfo(np.float32).eps
        )


def _is_held(points: Array, curve: Any, since: float) -> Array:
    """Returns for each key whether its value holds. A switch or a menu does, whatever its keys say."""
    is_held = points["interpolation"] == keys.CONSTANT
    frames, values = points["co"].astype(float).T
    changing = np.flatnonzero(~is_held[:-1] & (np.diff(values) != 0) & (frames[1:] > since))
    if len(changing) and not (values % 1).any():
        row = changing[0]
        is_held |= curve.evaluate(float(np.interp(_LATE, [0, 1], frames[row : row + 2]))) == values[row]
    return is_held


def _with_run_outs(points: Array, curve: Any, span: Array) -> Array:
    """Returns the keys with one more at each end where the move would change their linear extrapolation.

    A straight key goes on along the line from its neighbor, and any other along its handle.
    """
    points = points.copy()
    frames = points["co"][:, 0].astype(float)
    kinds = points["interpolation"]
    before = _run_out(curve, frames[:2], {kinds[0]}, span[0], -1)
    after = _run_out(curve, frames[::-1][:2], set(kinds[-2:]), span[1], 1)
    if len(after):
        kinds[-1] = keys.LINEAR
    return np.concatenate([before, points, after])


def _run_out(curve: Any, outermost: Array, kinds: set[int], edge: float, side: int) -> Array:
    """Returns a key beyond the `edge` of the span, or none if the two `outermost` keys keep their slope."""
    clearances = side * (outermost - edge)
    enough = 0 if kinds == {keys.BEZIER} else _RUN_OUT if kinds == {keys.LINEAR} else math.inf
    frame = round(outermost[0] + side * (_RUN_OUT + max(-clearances[0], 0)))
    value = curve.evaluate(frame)
    if clearances[0] > enough or clearances[-1] > 0 or value == curve.evaluate(outermost[0]):
        return keys.NO_KEYS
    key = keys.generated([frame], [value], keys.LINEAR)
    key["type"] = keys.BREAKDOWN
    return key
