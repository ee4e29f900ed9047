"""What goes into a behavior's law, and what comes out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from ..errors import Notice
from ..numeric.vectors import Array
from .track import Event, Track

if TYPE_CHECKING:
    from .attachment import Attachment
    from .state import SimState


class Role(IntEnum):
    """How the schedule treats a law's actors. Those that need nothing else run in this order."""

    ROAMS = 0
    """Blocks flights and sight, and ignores others of its kind."""
    TAKES_TURNS = 1
    """Blocks flights and sight, and all of its kind are simulated together."""
    WATCHES = 2
    """Only turns, so what aims at it need not wait for it. May fire shots."""
    FLIES = 3
    """Blocks nothing."""


class Settings:
    """The base of each law's frozen settings."""

    def goals(self) -> tuple[str, ...]:
        """Objects that it aims at or goes to, beside the actor's target."""
        return ()

    def fittings(self) -> tuple[str, ...]:
        """Other objects whose pose and shape it reads."""
        return ()

    def pivots(self) -> tuple[str, ...]:
        """Parts that it moves."""
        return ()

    def loads(self) -> tuple["Actor[Any]", ...]:
        """What it fires copies of."""
        return ()

    def most_shots(self, seconds: float) -> float:
        return 0

    def arrival(self, start: float) -> float:
        """The time at which it must reach its target, or NaN."""
        return np.nan

    def end(self, start: float) -> float:
        """The time by which it is done, whatever happens."""
        return np.inf

    def berth(self) -> float:
        """How far from its body an obstacle can still change its way."""
        return 0.0


S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Law:
    role: Role
    run: Callable[[Sequence["Actor[Any]"], "SimState"], list["Outcome"]]


@dataclass(frozen=True, eq=False)
class Spawn:
    """How a shot leaves its turret."""

    turret: str
    ammo: str
    matrix: Array
    drift: Array
    """The velocity of the turret's mount."""
    velocity: Array
    """For a thrown shot."""


@dataclass(frozen=True, eq=False)
class Actor(Generic[S]):
    """An object with a behavior. `nose` and `top` are in its own axes, and `target` is a node."""

    name: str
    law: Law
    settings: S
    start: float
    hides: bool
    nose: Array
    top: Array
    target: str
    planet: str
    pull: float
    shape: str
    radius: float
    ignore: frozenset[str]
    inherit: float
    seed: int
    damage: float
    spawn: Spawn | None = None

    @property
    def model(self) -> str:
        """The object that has its shape and settings: a shot's ammo, and else itself."""
        return self.spawn.ammo if self.spawn else self.name

    @property
    def owner(self) -> str:
        """The object whose bake it is part of: a shot's turret, and else itself."""
        return self.spawn.turret if self.spawn else self.name

    def goals(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.target, *self.settings.goals()))))

    def notice(self, text: str, setting: str = "") -> Notice:
        """A warning about it. Those about shots name the ammo, so they are said once for all."""
        return Notice(f"{self.model} {text}", self.model, setting)


@dataclass(frozen=True)
class Damage:
    time: float
    victim: str
    dealer: str
    damage: float


@dataclass(eq=False)
class Outcome:
    """All that one actor does, as if nothing destroyed it."""

    actor: Actor[Any]
    tracks: dict[str, Track]
    events: list[Event] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    facts: list[str] = field(default_factory=list)
    """Sentences for the panel, beside its events."""
    blows: list[Damage] = field(default_factory=list)
    shots: list[Actor[Any]] = field(default_factory=list)
    appears: float = -np.inf
    """Set where that is later than its start."""
    vanishes: float = np.inf
    ends: float = np.inf
    """Nothing later than this can change it."""
    felt: float = np.inf
    """The last time at which it makes a difference to others of its kind."""
    attachment: "Attachment | None" = None
    """What it has stuck to."""
    state: Any = None
    """Whatever its law wants back on the next run."""
