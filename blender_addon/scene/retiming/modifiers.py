"""Moves the modifiers of an F-curve in time. They can be shifted, but cannot change their speed."""

import math
from typing import Any

from numpy.polynomial import Polynomial

from ..transaction import Transaction
from .moves import Move, Respeed, moved

_OFFSETS = {"NOISE": "offset", "STEPPED": "frame_offset"}
_BOUNDS = {"STEPPED": ("frame_start", "frame_end"), "LIMITS": ("min_x", "max_x")}


def _range(modifier: Any) -> tuple[float, float]:
    is_restricted = modifier.use_restricted_range and modifier.type != "STEPPED"
    return (modifier.frame_start, modifier.frame_end) if is_restricted else (-math.inf, math.inf)


def spans(modifier: Any, move: Respeed) -> bool:
    """Returns whether a modifier goes by the frame within the span whose speed changes."""
    is_timeless = modifier.type == "LIMITS" and not (modifier.use_min_x or modifier.use_max_x)
    if modifier.mute or is_timeless:
        return False
    since, until = _range(modifier)
    return modifier.type == "CYCLES" or (since < move.warp.knot_values[-1] and until > move.start)


def move(modifier: Any, move_: Move, transaction: Transaction) -> None:
    """Moves a modifier's frames. Its phase moves as the start of its range does."""
    since, _ = _range(modifier)
    if since > -math.inf:
        frames = moved(move_, since)[0] - since
    else:
        frames = 0.0 if isinstance(move_, Respeed) or move_.start > -math.inf else move_.frames
    names = _BOUNDS.get(modifier.type, ()) + (("frame_start", "frame_end") if since > -math.inf else ())
    bounds = dict(zip(names, moved(move_, *(getattr(modifier, name) for name in names)), strict=True))
    for name, frame in 2 * list(bounds.items()):  # The ends of a range clamp each other.
        transaction.set(modifier, name, frame)
    for point in getattr(modifier, "control_points", ()):
        transaction.set(point, "frame", moved(move_, point.frame)[0])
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
