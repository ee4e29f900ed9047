"""The kinds of line and label that the viewport draws."""

from enum import Enum
from typing import NamedTuple

from ...motion.core.cues import WRECK
from ...motion.numeric.vectors import Array


class Ink(Enum):
    """A kind of line: its color, and its width in pixels at an interface scale of 1. Later is on top."""

    SHOT = (0.5, 0.7, 1.0), 1.0
    PLAN = (0.6, 0.7, 0.75), 1.0
    WAY = (0.55, 1.0, 0.6), 1.2
    FOOTPRINT = (1.0, 0.85, 0.6), 1.2
    PATH = (0.2, 0.8, 1.0), 2.0
    ACTIVE = (0.65, 0.95, 1.0), 3.5
    FIRST_CUE = (0.75, 0.55, 1.0), 3.0
    SECOND_CUE = (0.2, 1.0, 0.75), 3.0
    THIRD_CUE = (1.0, 0.9, 0.45), 3.0
    WRECK = (0.62, 0.5, 0.45), 3.0
    TICK = (0.8, 0.95, 1.0), 5.5
    MARK = (0.55, 1.0, 0.6), 2.5
    TRAIL = (0.92, 0.92, 0.92), 9.0
    EFFECT = (1.0, 0.8, 0.2), 2.0
    NOSE = (1.0, 1.0, 1.0), 2.0
    CONTACT = (1.0, 0.55, 0.1), 2.5
    OUTLINE = (1.0, 0.7, 0.35), 1.2
    MISS = (1.0, 0.3, 0.75), 2.5
    RANGE = (1.0, 0.15, 0.1), 1.5
    CONE = (1.0, 0.9, 0.1), 1.5
    SIGHT = (0.2, 1.0, 0.3), 1.2
    SEEN = (0.2, 1.0, 0.3), 2.5
    UNSEEN = (1.0, 0.3, 0.25), 2.0


_CUE_INKS = Ink.FIRST_CUE, Ink.SECOND_CUE, Ink.THIRD_CUE


def phase_ink(cue: int, first: Ink = Ink.PATH) -> Ink:
    """The shade of the phase that a cue begins. Three take turns."""
    return Ink.WRECK if cue == WRECK else _CUE_INKS[(cue - 1) % len(_CUE_INKS)] if cue else first


class Label(NamedTuple):
    point: Array
    text: str
    ink: Ink
