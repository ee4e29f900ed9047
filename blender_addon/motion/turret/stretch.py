"""A turret's time, which goes by in stretches of ticks in which it neither finds nor loses a target."""

from dataclasses import dataclass, field

import numpy as np

from ..causes import Cause
from ..core.actor import AnyActor
from ..core.events import SimEvent
from ..numeric.vectors import Array
from .sight import Glimpse

TICK = 1 / 100
"""Seconds. A target is then found and lost within half a frame at 50 fps."""
STRETCH = 80
"""So many ticks are looked at at once. More waste the rays after a change, and fewer cost overhead."""


@dataclass(frozen=True)
class State:
    angles: tuple[float, ...]
    """The yaw and pitch of its gun, then of its cone."""
    tick: int = 0
    target: int = -1
    sweep: float = 1.0
    """Which way it scans."""
    loaded: float = -np.inf
    """When it can next fire."""
    fired: int = 0
    in_burst: int = 0
    """How many shots of its burst it has fired."""


@dataclass
class Stretch:
    before: State
    after: State
    angles: Array
    """For each of its ticks, and the first of the next stretch."""
    best: Glimpse
    held: Cause | None
    """What would keep it from firing."""
    events: list[SimEvent] = field(default_factory=list)
    shots: list[AnyActor] = field(default_factory=list)
    proven: list[AnyActor] = field(default_factory=list)
    """The thrown shots that were tried and hit, as they were before any spread."""
