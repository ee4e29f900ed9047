"""What a rig is asked to do, and all that its pose depends on once its object's motion is known."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..causes import Notice
from ..numeric.vectors import Array
from ..tolerances import TINY
from .output import Output

STRIDE = "<stride>"
TREAD = "<tread>"
SIGHT = "<sight>"
_LUNGE = 1.7  # The most by which a step is lengthened to take a whole tread.


class MarkLook(NamedTuple):
    """A mark of a route, with what is looked at until it is left. Its `time` is NaN if it has no frame."""

    mark: str
    look_at: str
    time: float
    wait: float


class Acting(NamedTuple):
    """What a rig is to do on top of its cycles, in one phase. None of it changes the walk."""

    plants: bool
    feet: str
    look_at: str
    head_bone: str
    flinches: bool
    marks: tuple[MarkLook, ...] = ()
    loops: bool = False

    @property
    def seen(self) -> tuple[str, ...]:
        """The objects that it ever looks at."""
        return tuple(dict.fromkeys(filter(None, (self.look_at, *(mark.look_at for mark in self.marks)))))

    @property
    def reacts(self) -> bool:
        """Whether it heeds what others do."""
        return self.flinches or bool(self.seen)


class Arrival(NamedTuple):
    """A walker's coming to a mark, in the phase that a cue has begun."""

    cue: int
    mark: str
    time: float


@dataclass(frozen=True, eq=False)
class Act:
    """What a rig does beyond the clips that its own motion calls for."""

    hits: tuple[float, ...] = ()
    """The times at which it flinches."""
    walking_bones: tuple[str, ...] = ()
    """The bones that a flinch leaves to the walk."""
    strides: Output | None = None
    """Under `STRIDE`, the factor by which the ground shortens its steps, and under `TREAD` a stair's."""
    layer: Output | None = None
    """What its feet and its head add to the clips, by a bone's name and a property."""
    footprints: Array | None = None
    """The corners of each place where a foot is planted: (N, 4, 3)."""
    sights: Output | None = None
    """Under `SIGHT`, its eyes and then the point that it looks at, which is NaN while there is none."""
    warnings: tuple[Notice, ...] = ()

    def same_as(self, other: "Act") -> bool:
        is_alike = (self.hits, self.walking_bones) == (other.hits, other.walking_bones)
        return is_alike and _same(self.strides, other.strides) and _same(self.layer, other.layer)

    def shortened(self, strides: Array, frames: Array) -> Array:
        """Returns the lengths of cycles on some frames. On a stair, a step takes a whole number of treads."""
        if not self.strides:
            return strides
        strides = strides * self.strides.at(STRIDE, frames)[:, 0]
        pairs = 2 * self.strides.at(TREAD, np.floor(frames))[:, 0]
        fitted = np.maximum(np.round(strides / np.maximum(pairs, TINY)), 1) * pairs
        return np.where((pairs > 0) & (fitted < _LUNGE * strides), fitted, strides)


def _same(first: Output | None, second: Output | None) -> bool:
    return first is second or bool(first and second and first.same_as(second))


class Performance(NamedTuple):
    """All that a rig's clips depend on. A pair is a cue's number, or 0 for the start, and its time."""

    output: Output | None
    death: float = np.inf
    phases: tuple[tuple[int, float], ...] = ((0, -np.inf),)
    firings: tuple[tuple[int, float], ...] = ()
    arrivals: tuple[Arrival, ...] = ()
    act: Act = Act()

    def same_as(self, other: "Performance") -> bool:
        return (
            self._replace(output=other.output, act=other.act) == other
            and _same(self.output, other.output)
            and self.act.same_as(other.act)
        )

    def phase_at(self, time: float) -> tuple[int, float]:
        """Returns the number of the cue that is in force at a time, and when the next phase begins."""
        begun = [cue for cue, start in self.phases if start <= time] or [self.phases[0][0]]
        return begun[-1], min((start for _, start in self.phases if start > time), default=np.inf)
