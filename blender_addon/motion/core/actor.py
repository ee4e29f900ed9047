"""The contract of a behavior: a `Law` takes `Actor`s, and gives an `Outcome` for each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto
from typing import Any, Generic, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from ..causes import Cause, Notice
from ..causes.cue import Signal
from ..collision.body import Body
from ..node import Posable
from ..numeric.quaternions import scale_shear, to_matrix
from ..numeric.vectors import Array, affine
from ..tolerances import INSTANT
from ..work import Work
from .cues import Condition, Firing, PhaseKey
from .ending import Ending
from .events import EventKind, SimEvent
from .fates import Damage
from .output import Output
from .performance import Acting
from .planets import Planet
from .shapes import BodyShape
from .view import View

N = TypeVar("N")


def altered(frozen: N, **changes: object) -> N:
    """Does `dataclasses.replace` in a tenth of the time, which counts where it is done for every shot."""
    made = object.__new__(type(frozen))
    vars(made).update(vars(frozen), **changes)  # Replacing `__dict__` would slow every later read of a field.
    return made


class Needs(NamedTuple):
    """What must be read, and how much room must be allowed, before a law can run with given settings."""

    goals: tuple[Posable, ...] = ()
    """The nodes that the actor aims at or goes to, beside its target."""
    curves: tuple[str, ...] = ()
    """The goals that are followed along their length."""
    launchers: tuple[str, ...] = ()
    """The objects that the actor's shots leave from."""
    posed: tuple[Posable, ...] = ()
    """The parts and bones that the law gives a pose."""
    references: tuple[Posable, ...] = ()
    """Any other nodes whose pose and shape the law reads."""
    viewed: tuple[str, ...] = ()
    """The objects whose finished motion the law needs, with that of their shots."""
    acting: Acting | None = None
    """What its rig does on top of its cycles, if it is of a kind that has feet."""
    projectiles: tuple["AnyActor", ...] = ()
    """The actors that shots are copies of."""
    most_shots: Callable[[float], float] = lambda seconds: 0
    arrival: float = np.nan
    """The time at which the actor must reach its target."""
    end: float = np.inf
    """The time by which the actor is done, whatever happens."""
    margin: float = 0.0
    """How far from the actor's body an obstacle can still change its path."""


class Settings:
    """The base of each law's frozen settings."""

    def needs(self, start: float) -> Needs:
        return Needs()

    def delayed(self, seconds: float) -> Self:
        """Returns the settings with every moment that they name made later."""
        return self

    def after(self, earlier: "Outcome", state: "StartState") -> Self:
        """Returns a cue's settings, completed with what is known once the cue has fired."""
        return self

    def continues(self, earlier: Self) -> bool:
        """Returns whether a law that `takes_cues` can change to these settings without starting anew."""
        return True

    def braking(self, seconds: float) -> "Settings | None":
        """Returns the settings with which the law itself can stop in some seconds, if it has any."""
        return None


S = TypeVar("S", bound=Settings, covariant=True)


@dataclass(frozen=True)
class Round:
    """Laws run again after each death and each cue. A round tells them what they can keep."""

    settled: float = -np.inf
    """Nothing that happened up to this time will change."""
    horizon: float = np.inf
    """Nothing after this time is needed yet."""
    previous: Callable[["AnyActor"], "Outcome | None"] = lambda actor: None

    def recall(self, actor: "AnyActor", kind: type[N]) -> N | None:
        """Returns the note that a law saved on an actor's outcome in the round before."""
        outcome = self.previous(actor)
        return outcome.get(kind) if outcome else None


class Wait(IntEnum):
    """Whose motion an actor needs, beside that of its own goals and parents."""

    NOBODY = auto()
    PEERS = auto()
    """All the actors of its law, which are stepped in lockstep."""
    OBSTACLES = auto()
    """Every actor that is an obstacle."""


@dataclass(frozen=True, eq=False)
class Law:
    """The mathematics of one behavior, and its capabilities. Other code asks these, and never the kind."""

    run: Callable[[Sequence["Actor[Any]"], View, Round], Work[list["Outcome"]]]
    """Gets a batch of this law's actors, and returns their outcomes in the same order."""
    waits_for: Wait = Wait.NOBODY
    is_obstacle: bool = True
    """The actor blocks sight, and any flight can hit it. If not, only flights that aim at it can."""
    travels: bool = True
    """The actor leaves its place. One that does not can be aimed at before it has run, and blocks walkers."""
    outlives_parent: bool = False
    """Once the actor has started, the destruction of its parent no longer takes it along."""
    can_be_fired: bool = False
    """The actor can be ammo or a salvo's model, and can have a Launcher and a Delay."""
    has_motor: bool = False
    """The actor's trail begins as a flame."""
    stops_at_horizon: bool = False
    """The law stops at the round's horizon, and goes on from a saved note in the next round."""
    is_passive: bool = False
    """The law only follows what others do, so it runs once more when all else is final."""
    takes_cues: bool = False
    """The law runs an actor's `sequels` itself, and ends at its `stop`. Any other law's outcome is cut."""
    signals: frozenset[Signal] = frozenset()
    """The events that the law can report, and a cue can wait for."""
    afterward: Callable[[Sequence["Actor[Any]"], Ending], Work["Outcome"]] | None = None
    """Makes one object's outcome from its phases, once all else is final. `run` then only holds its place."""
    lockstep: "Law | None" = None
    """The law that steps this one's actors together, where they aim at each other in a cycle."""
    is_parted: bool = False
    """The law's actors need the future of a peer, so they run after their peers and do not meet them."""


class StartState(NamedTuple):
    """How an object is moving at the moment when one phase hands it to the next."""

    time: float
    location: Array
    rotation: Array
    velocity: Array
    spin: Array
    normal: Array
    """The normal of the surface that the object is touching."""


@dataclass(frozen=True, eq=False)
class Spawn:
    """How a shot leaves."""

    owner: str
    """The turret that fires the shot, or the model of its salvo."""
    model: str
    matrix: Array
    drift: Array
    """The velocity of the launcher."""
    velocity: Array | None = None
    """The muzzle velocity that a gun gives a thrown shot."""
    body: Body | None = None
    """The collision shape, shared by all shots of a salvo."""


class Cue(NamedTuple):
    number: int
    condition: Condition
    phase: "AnyActor | None"
    """What the object does once the cue has fired, or `None` if it carries on."""
    repeats: frozenset[int] = frozenset()
    """The cues, and 0 for the start, that this one only copies. After one of those it carries on."""


@dataclass(frozen=True, eq=False)
class Actor(Generic[S]):
    """An object in one phase of its behavior. `nose` and `top` are in the object's own axes."""

    name: str
    law: Law
    settings: S
    start: float
    hides: bool
    """Whether the object is hidden until its start."""
    nose: Array
    top: Array
    target: Posable
    planets: tuple[Planet, ...]
    shape: BodyShape
    radius: float
    ignore: frozenset[str]
    inherit: float
    seed: int
    damage: float
    remains: bool = False
    """Whether the object is still seen once it is destroyed."""
    launcher: str = ""
    """The object that the actor leaves from, in place of its parent."""
    is_instance: bool = False
    """Whether the actor is a shot that gets no object of its own."""
    is_scattered: bool = False
    """Whether the aim offset is a salvo's scatter, and so no planned miss."""
    is_near_miss: bool = False
    """Whether the actor is a shot that its turret has aimed beside the target."""
    holds_hits: bool = False
    """Whether each hit needs an attachment on what was hit, for an effect to ride."""
    tolerance: float = 0.0
    """How far the body may stray from its outputs for the sake of few keys, or 0 to key every row."""
    spawn: Spawn | None = None
    state: StartState | None = None
    """The state that the phase before has left. A first phase starts from the user's animation."""
    doom: float = np.inf
    """The time of its Destroy Frame."""
    wreck: str = ""
    """The object that takes its place once it is destroyed."""
    cues: tuple[Cue, ...] = ()
    firing: Firing | None = None
    """The firing that began this phase."""
    sequels: "tuple[Actor[S], ...]" = ()
    """The phases that follow this one under the same law, if that `takes_cues`."""
    stop: float = np.inf
    """The time at which a cue hands the object to another law."""

    def then(self, law: Law, settings: Settings, state: StartState) -> "AnyActor":
        """Returns the same object in a later phase."""
        return altered(self, law=law, settings=settings, start=state.time, state=state)

    def delayed(self, seconds: float) -> Self:
        """Returns the actor with its whole plan made later."""
        cues = tuple(
            cue._replace(
                condition=cue.condition._replace(time=cue.condition.time + seconds),
                phase=cue.phase and cue.phase.delayed(seconds),
            )
            for cue in self.cues
        )
        settings = self.settings.delayed(seconds)
        return altered(
            self, start=self.start + seconds, settings=settings, doom=self.doom + seconds, cues=cues
        )

    @property
    def cue(self) -> int:
        """The number of the cue that began this phase, or 0."""
        return self.firing.cue if self.firing else 0

    @property
    def takes_over(self) -> float:
        """The start of a sequel, in a law that goes by ticks. It is after the tick that set it off."""
        if self.firing and self.firing.point is not None:
            return max(self.start, self.firing.heard + INSTANT)
        return self.start

    @property
    def key(self) -> PhaseKey:
        return PhaseKey(self.name, self.cue)

    @property
    def phases(self) -> "tuple[AnyActor, ...]":
        """This phase, and each that a cue may begin."""
        return self, *(cue.phase for cue in self.cues if cue.phase)

    @property
    def with_sequels(self) -> "tuple[Actor[S], ...]":
        return self, *self.sequels

    @property
    def travels(self) -> bool:
        """Whether the object leaves its place in any phase."""
        return self.law.travels or any(phase.law.travels for phase in self.phases)

    @property
    def is_obstacle(self) -> bool:
        """An object that is an obstacle in any phase is one throughout."""
        return self.law.is_obstacle or any(phase.law.is_obstacle for phase in self.phases)

    @property
    def projectiles(self) -> "tuple[AnyActor, ...]":
        """The actors that the shots of all its phases are copies of."""
        if not self.cues:
            return self.needs.projectiles
        return tuple(shot for phase in self.phases for shot in phase.needs.projectiles)

    @property
    def actings(self) -> list[Acting]:
        """What its rig does in each phase that has it plant its feet or react."""
        return [
            each for phase in self.phases if (each := phase.needs.acting) and (each.plants or each.reacts)
        ]

    def sources(self) -> tuple[str, ...]:
        """Returns the other objects that its cues wait for."""
        return tuple(cue.condition.source for cue in self.cues if cue.condition.source)

    @property
    def needs(self) -> Needs:
        return self.settings.needs(self.start)

    @property
    def model(self) -> str:
        """The object with this actor's shape and settings: a shot's original, or else the actor itself."""
        return self.spawn.model if self.spawn else self.name

    @property
    def owner(self) -> str:
        """The object whose bake this actor is part of: a shot's turret or salvo, or else the actor itself."""
        return self.spawn.owner if self.spawn else self.name

    @property
    def is_fired(self) -> bool:
        """Whether the actor is a turret's shot."""
        return self.spawn is not None and self.spawn.owner != self.spawn.model

    def planet_names(self) -> tuple[str, ...]:
        return tuple(planet.name for planet in self.planets)

    def carriers(self) -> tuple[str, ...]:
        """Returns the objects that, with their parents, decide where the actor or its shots start."""
        return tuple(filter(None, (self.owner, self.launcher, *self.needs.launchers)))

    def goals(self) -> tuple[Posable, ...]:
        return tuple(dict.fromkeys(filter(None, (self.target, *self.needs.goals))))

    def start_pose(self, view: View) -> tuple[Array, Array]:
        """Returns the actor's matrix at its start, and the velocity with which it came there."""
        if self.state:
            scale = scale_shear(altered(self, state=None).start_pose(view)[0])
            return affine(to_matrix(self.state.rotation) @ scale, self.state.location), self.state.velocity
        if self.spawn:
            return self.spawn.matrix, self.spawn.drift
        matrix, velocity = view.poses.before(self.name, self.start)
        if self.launcher:
            (velocity,) = view.poses.velocities(self.launcher, np.array([self.start]), matrix[None, :, 3])
        return matrix, velocity

    def body(self, view: View, shape: BodyShape = BodyShape.CONVEX_HULL, scale: Array | None = None) -> Body:
        """Returns a collision shape. `scale` (3, 3) is the start matrix less its rotation, if at hand."""
        if self.spawn and self.spawn.body and shape is self.shape:
            return self.spawn.body
        if scale is None:
            scale = scale_shear(self.start_pose(view)[0])
        return view.shapes.body(self.model, shape, self.radius, scale, self.start)


AnyActor: TypeAlias = Actor[Settings]


@dataclass(eq=False)
class Outcome:
    """All that one actor does, as if nothing more were destroyed."""

    actor: AnyActor
    outputs: dict[Posable, Output] = field(default_factory=dict)
    """The first is the pose of the actor, or of the bone that stands for it."""
    events: list[SimEvent] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    facts: list[Cause] = field(default_factory=list)
    """What the panel says beside the events, though nothing is wrong."""
    damage: list[Damage] = field(default_factory=list)
    shots: list[AnyActor] = field(default_factory=list)
    appears: float = -np.inf
    """The time at which a hidden actor appears, if that is later than its start."""
    vanishes: float = np.inf
    ends: float = np.inf
    """The time after which the actor does nothing of its own accord, so that later changes leave it alone."""
    next_phase: AnyActor | None = None
    """The phase that takes over, if something has triggered one."""
    notes: dict[type, Any] = field(default_factory=dict)
    cue: int = 0
    """The cue in force, to whose settings new events and warnings refer."""

    def __post_init__(self) -> None:
        self.cue = self.cue or self.actor.cue

    @property
    def shows(self) -> float:
        """The time from which the actor is there."""
        return max(self.actor.start, self.appears) if self.actor.hides else -np.inf

    def note(self, note: object) -> None:
        """Attaches a note, in place of any other of its kind. `notes.py` has the kinds that others read."""
        self.notes[type(note)] = note

    def get(self, kind: type[N]) -> N | None:
        return self.notes.get(kind)

    def report(self, kind: EventKind, time: float, other: str | None, point: Array, **details: Any) -> None:
        self.events.append(SimEvent(kind, time, self.actor.name, other, point, cue=self.cue, **details))

    def warn(self, cause: Cause) -> None:
        """A warning about a shot names its model, so that it is said once for the whole salvo."""
        notice = Notice(self.actor.model, cause, self.cue)
        if notice not in self.warnings:
            self.warnings.append(notice)

    def strike(self, view: View, time: float, part: str) -> None:
        """Deals the actor's damage to the object that `part` belongs to, if that has health."""
        if view.mortals and self.actor.damage and (victim := view.victim(part)) in view.mortals:
            self.damage.append(Damage(time, victim, self.actor.name, self.actor.damage))
