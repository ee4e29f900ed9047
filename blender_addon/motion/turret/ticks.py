"""A turret's time, which passes in batches of ticks. Within a batch it neither finds nor loses a target."""

from dataclasses import dataclass, field

import numpy as np

from ..causes import Cause
from ..core.actor import AnyActor
from ..core.events import SimEvent
from ..numeric.vectors import Array
from .sight import Sighting

TICK = 1 / 100
"""Seconds. A target is then found and lost within half a frame at 50 fps."""
BATCH_TICKS = 80
"""The most ticks in a batch. More would waste the rays after a change, and fewer would cost overhead."""


@dataclass(frozen=True)
class TurretState:
    angles: tuple[float, ...]
    """The yaw and pitch of the gun, then those of the cone of sight."""
    tick: int = 0
    target: int = -1
    """The index of the target that is tracked, or -1."""
    scan_sign: float = 1.0
    loaded_at: float = -np.inf
    """The time at which the turret can next fire."""
    fired: int = 0
    fired_in_burst: int = 0
    shots: int = 0
    """The number of the last shot. One firing may release several."""
    phase: int = 0
    """The index of the phase in force, among the turret and its sequels."""
    rates: tuple[float, ...] = (0.0, 0.0)
    """How fast the gun yaws and pitches, if its turning is limited."""
    has_timed_shot: bool = False
    """Whether the shot for the phase's Hit Frame has left."""


@dataclass
class TickBatch:
    before: TurretState
    after: TurretState
    angles: Array
    """A row for each tick, and one for the first tick of the next batch."""
    best: Sighting
    why_held: Cause | None
    """Why the turret would hold its fire."""
    events: list[SimEvent] = field(default_factory=list)
    shots: list[AnyActor] = field(default_factory=list)
    proven: list[AnyActor] = field(default_factory=list)
    """The shots that a solver has accepted, before any spread."""
    timed_shot: AnyActor | None = None
    why_not_timed: Cause | None = None
