"""The record of what a turret sees and does, and what it says about one that does nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from statistics import mode
from typing import Any

import numpy as np

from ..core.actor import Actor
from ..core.clock import Clock
from ..core.track import Event
from ..errors import Notice
from ..numeric.vectors import Array

TICK = 1 / 100
STRETCH = 80
"""So many ticks are looked at at once."""
AUTO, HOLD, FORCE = range(3)
"""What a trigger can be."""


class Sight(IntEnum):
    """How near a turret is to having a target: each stands for passing the tests of those before."""

    GONE = 0
    OUT_OF_RANGE = 1
    OUT_OF_VIEW = 2
    PAST_LIMITS = 3
    HIDDEN = 4
    CLEAR = 5


@dataclass(frozen=True)
class State:
    tick: int = 0
    angles: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    """The yaw and pitch of its gun, then of its cone."""
    target: int = -1
    sweep: float = 1.0
    """Which way it scans."""
    loaded: float = -np.inf
    """When it can next fire."""
    spawn: int = 0


@dataclass
class Stretch:
    before: State
    after: State
    angles: Array
    """For each of its ticks, and the first of the next stretch."""
    nearest: tuple[Sight, float, int, str] = (Sight.GONE, 0.0, 0, "")
    """Its best look at a target: the sight, less the distance, which target, and what hid that."""
    held: str = ""
    events: list[Event] = field(default_factory=list)
    shots: list[Actor[Any]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Watch:
    """What a turret did, for each whole frame."""

    stretches: list[Stretch]
    frames: Array
    origins: Array
    views: Array
    """Matrices (3, 3) whose middle column is the cone's axis."""
    muzzles: Array
    looks: Array
    """The point that it looks at or for."""
    clear: Array


def complaints(
    actor: Actor[Any], targets: Sequence[str], stretches: Sequence[Stretch], may_fire: bool, clock: Clock
) -> Iterator[Notice]:
    """Why a turret never sees a target, or sees one and never fires though it `may_fire`."""
    kinds = {event.kind for stretch in stretches for event in stretch.events}
    held = [stretch.held.split(": ")[-1] for stretch in stretches if stretch.held]
    if not (targets or "FIRE" in kinds):
        yield actor.notice("has nothing to look for: choose a Target", "target")
    elif "SPOT" in kinds and "FIRE" not in kinds and held and may_fire:
        yield actor.notice(f"holds its fire: {mode(held)}", "ammo")
    elif targets and "SPOT" not in kinds:
        sight, distance, target, screen = max(stretch.nearest for stretch in stretches)
        cause, setting = {
            Sight.GONE: ("is never there while it watches; start one of them earlier", "frame_start"),
            Sight.OUT_OF_RANGE: (
                f"is out of range; raise Range to {clock.at_least(-distance, 'm')}",
                "range",
            ),
            Sight.OUT_OF_VIEW: (
                "is out of view; check Nose, widen Field of View, or set Idle to Scan",
                "fov",
            ),
            Sight.PAST_LIMITS: ("is beyond where it can turn; widen its Limits", "yaw_min"),
        }.get(sight, (f"is behind {screen}; move that, or put it in Ignore", "ignore"))
        yield actor.notice(f"never sees {targets[target]}, which {cause}", setting)
