"""Moves the modifiers of an F-curve in time. They can be shifted, but cannot change their speed."""

import math
from typing import Any

from numpy.polynomial import Polynomial

from ...motion.tolerances import KEY_GAP
from ..transaction import Transaction
from .moves import Move, Respeed, Shift, new_frames

_OFFSETS = {"NOISE": "offset", "STEPPED": "frame_offset"}


def _range(modifier: Any) -> tuple[float, float]:
    is_restricted = modifier.use_restricted_range and modifier.type != "STEPPED"
    return (modifier.frame_start, modifier.frame_end) if is_restricted else (-math.inf, math.inf)


def _is_timeless(modifier: Any) -> bool:
    return bool(
        modifier.mute or (modifier.type == "LIMITS" and not (modifier.use_min_x or modifier.use_max_x))
    )


def spans(modifier: Any, move: Respeed) -> bool:
    """Returns whether a modifier goes by the frame within the span whose speed changes."""
    if _is_timeless(modifier):
        return False
    since, until = _range(modifier)
    return modifier.type == "CYCLES" or (since < move.warp.knot_values[-1] and until > move.start)


def runs_through(modifier: Any, shift: Shift) -> bool:
    """Returns whether a modifier runs through the start of a shift, and so cannot follow it."""
    since, until = _range(modifier)
    return not _is_timeless(modifier) and since < shift.start - KEY_GAP and until > shift.start


def move_modifier(modifier: Any, move: Move, transaction: Transaction) -> None:
    """Moves a modifier's frames. Its phase moves as the start of its range does."""
    since, _ = _range(modifier)
    if since > -math.inf:
        frames = new_frames(move, since)[0] - since
    else:
        frames = move.frames if isinstance(move, Shift) and move.start == -math.inf else 0.0
    if since > -math.inf or modifier.type == "STEPPED":
        _move_range(modifier, "frame_start", "frame_end", move, transaction)
    if modifier.type == "LIMITS":
        _move_range(modifier, "min_x", "max_x", move, transaction)
    for point in getattr(modifier, "control_points", ()):
        transaction.set(point, "frame", new_frames(move, point.frame)[0])
    if name := _OFFSETS.get(modifier.type, ""):
        transaction.set(modifier, name, getattr(modifier, name) + frames)
    elif modifier.type == "FNGENERATOR":
        transaction.set(modifier, "phase_offset", modifier.phase_offset - modifier.phase_multiplier * frames)
    elif modifier.type == "GENERATOR" and frames:
        terms = list(modifier.coefficients)
        transaction.on_failure(setattr, modifier, "coefficients", terms[:])
        if modifier.mode == "POLYNOMIAL":
            later = Polynomial(terms)(Polynomial([-frames, 1])).coef.tolist()
            terms[: len(later)] = later
        else:
            terms[1::2] = [b - a * frames for a, b in zip(terms[::2], terms[1::2], strict=True)]
        modifier.coefficients = terms


def _move_range(modifier: Any, start: str, end: str, move: Move, transaction: Transaction) -> None:
    frames = new_frames(move, getattr(modifier, start), getattr(modifier, end))
    transaction.set_range(modifier, start, end, frames)
