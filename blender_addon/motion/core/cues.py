"""What a cue waits for, and the record of its firing."""

import math
from enum import Enum
from typing import NamedTuple

from ..causes.cue import Signal
from ..numeric.vectors import Array

WRECK = -1
"""The number of the cue that On Destroy stands for. The user's cues count from 1, and 0 is the start."""


class When(Enum):
    """The values are what files store."""

    FRAME = 0
    EVENT = 1
    NEAR = 2


class Condition(NamedTuple):
    when: When
    time: float = math.nan
    signal: Signal = Signal.HIT
    source: str = ""
    """The object whose event or nearness counts. The empty name stands for the cue's own object."""
    distance: float = 0.0
    reaction_time: float = 0.0
    reaction_variation: float = 0.0
    use_any_time: bool = False

    @property
    def is_own_destruction(self) -> bool:
        return self.when is When.EVENT and self.signal is Signal.DESTROY and not self.source


class Firing(NamedTuple):
    cue: int
    time: float
    heard: float = math.nan
    """The time at which the condition was met, which is the reaction time earlier."""
    other: str | None = None
    """The object or shot that met the condition."""
    point: Array | None = None
    """Where that happened."""
    relaunches: bool = False
    """Whether the cue finds an aimed flight over, so that even a copy of its settings begins a new one."""


class PhaseKey(NamedTuple):
    """Tells a phase from all others in a simulation."""

    name: str
    cue: int
