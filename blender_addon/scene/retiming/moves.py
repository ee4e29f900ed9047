"""The two ways in which a timeline moves. Each says where an old frame goes."""

import math
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from ...motion.numeric.vectors import Array
from ...motion.numeric.warp import Warp
from ...motion.tolerances import KEY_GAP


class Shift(NamedTuple):
    """All from the frame `start` on moves by so many `frames`."""

    frames: float
    start: float = -math.inf

    def moved(self, frames: Array) -> Array:
        return frames + np.where(frames > self.start - KEY_GAP, self.frames, 0)

    def scaled(self, factor: float) -> "Shift":
        return Shift(self.frames * factor, self.start * factor)


class Respeed(NamedTuple):
    """A span plays at another speed. The `warp` leads from new frames to old ones."""

    warp: Warp

    @classmethod
    def of_span(cls, start: int, length: int, speed: float, ramp: int) -> Self:
        """Takes the span's new length. The speed ramps straight from 1 and back, within the span."""
        knots = np.array([0, ramp, length - ramp, length], float) + start
        rates = np.array([[1, speed], [speed, speed], [speed, 1]])
        return cls(Warp.of_rates(np.unique(knots), rates[np.diff(knots) > 0], 1.0, 1.0))

    @property
    def start(self) -> float:
        return float(self.warp.knot_values[0])

    def moved(self, frames: Array) -> Array:
        """A frame that only its 32 bits keep from a whole one goes there."""
        exact = self.warp.inverse(frames)
        whole = np.rint(exact)
        with np.errstate(invalid="ignore"):  # An infinite frame is near no other.
            is_whole = np.abs(self.warp.at(whole) - frames) <= np.abs(np.spacing(frames.astype(np.float32)))
        return np.where(is_whole, whole, exact)

    def scaled(self, factor: float) -> "Respeed":
        return Respeed(self.warp.scaled(factor))


Move: TypeAlias = Shift | Respeed


def new_frames(move: Move, *frames: float) -> list[float]:
    return move.moved(np.array(frames, float)).tolist()


def new_whole_frame(move: Move, frame: float) -> int:
    """Returns the whole frame that is nearest to where a frame goes."""
    return math.floor(new_frames(move, frame)[0] + 0.5)
