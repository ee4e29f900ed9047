"""What goes into a behavior's law, and what comes out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from ..causes import Cause, Notice
from ..collision.body import Body
from ..numeric.quaternions import scale_shear
from ..numeric.vectors import Array
from ..work import Work
from .attachment import Attachment
from .events import Gaze, Handover, Pass, SimEvent
from .fates import Damage
from .output import Output
from .planets import Planet
from .shapes import BodyShape
from .traits import Traits
from .view import View


class Settings:
    """The base of each law's frozen settings. Its methods tell what must be read for the law."""

    def goals(self) -> tuple[str, ...]:
        """Objects that it aims at or goes to, beside the actor's target."""
        return ()

    def references(self) -> tuple[str, ...]:
        """Other objects whose pose and shape it reads."""
        return ()

    def launchers(self) -> tuple[str, ...]:
        """Objects that its shots leave from."""
        return ()

    def curves(self) -> tuple[str, ...]:
        """Those of its goals that it follows along their length."""
        return ()

    def pivots(self) -> tuple[str, ...]:
        """Parts and bones that it gives a pose."""
        return ()

    def clips(self) -> tuple[object, ...]:
        """What tells its choice of clips from another."""
        return ()

    def projectiles(self) -> tuple["AnyActor", ...]:
        """What it fires copies of."""
        return ()

    def most_shots(self, seconds: float) -> float:
        return 0

    def arrival(self, start: float) -> float:
        """The time at which it must reach its target, or NaN."""
        return np.nan

    def drop_time(self) -> float:
        """How long after its start it can first steer."""
        return 0.0

    def end(self, start: float) -> float:
        """The time by which it is done, whatever happens."""
        return np.inf

    def remains(self) -> bool:
        """Whether it is still seen once it is destroyed."""
        return False

    def has_motor(self) -> bool:
        """Whether its trail begins as a flame."""
        return False

    def margin(self) -> float:
        """How far from its body an obstacle can still change its way."""
        return 0.0

    def body(self, actor: "AnyActor", view: View, scale: Array | None = None) -> Body:
        """The shape in which the actor that has these settings meets others."""
        return actor.body(view, BodyShape.CONVEX_HULL, scale)


S = TypeVar("S", bound=Settings, covariant=True)


@dataclass(frozen=True)
class Round:
    """Laws run again whenever something is destroyed. This is what they may go on from."""

    settled: float = -np.inf
    """What happened up to this time will not change."""
    horizon: float = np.inf
    """What happens after this time is not needed yet."""
    memories: Mapping[str, object] = field(default_factory=dict)
    """Each actor's `Outcome.memory` from the round before."""


@dataclass(frozen=True, eq=False)
class Law:
    """`run` is given only its own actors, whose settings are of the type that it declares."""

    traits: Traits
    run: Callable[[Sequence["Actor[Any]"], View, Round], Work[list["Outcome"]]]


@dataclass(frozen=True, eq=False)
class Spawn:
    """How a shot leaves. Its `owner` is a turret, or the `model` of its salvo."""

    owner: str
    model: str
    matrix: Array
    drift: Array
    """The velocity of what it leaves from."""
    velocity: Array | None = None
    """That which a gun gives a thrown shot."""
    body: Body | None = None
    """That of all in its salvo."""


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
    planets: tuple[Planet, ...]
    shape: BodyShape
    radius: float
    ignore: frozenset[str]
    inherit: float
    seed: int
    damage: float
    launcher: str = ""
    """What it leaves from, in place of its parent."""
    is_instance: bool = False
    """Whether it is a shot that gets no object of its own."""
    is_scattered: bool = False
    """Whether its aim offset is a salvo's scatter, and so no planned miss."""
    holds_hits: bool = False
    """Whether each of its hits needs a hold on what was hit, for an effect to ride."""
    spawn: Spawn | None = None

    @property
    def model(self) -> str:
        """The object that has its shape and settings: what a shot is a copy of, and else itself."""
        return self.spawn.model if self.spawn else self.name

    @property
    def owner(self) -> str:
        """The object whose bake it is part of: what releases a shot, and else itself."""
        return self.spawn.owner if self.spawn else self.name

    @property
    def is_fired(self) -> bool:
        """Whether it is a turret's shot."""
        return self.owner != self.model

    def planet_names(self) -> tuple[str, ...]:
        return tuple([planet.name for planet in self.planets])

    def carriers(self) -> tuple[str, ...]:
        """The objects that decide where it or its shots start, with their parents."""
        return tuple(filter(None, (self.owner, self.launcher, *self.settings.launchers())))

    def goals(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, (self.target, *self.settings.goals()))))

    def start_pose(self, view: View) -> tuple[Array, Array]:
        """Its matrix at its start, and the velocity with which it came there."""
        if self.spawn:
            return self.spawn.matrix, self.spawn.drift
        matrix, velocity = view.poses.before(self.name, self.start)
        if self.launcher:
            (velocity,) = view.poses.velocities(self.launcher, np.array([self.start]), matrix[None, :, 3])
        return matrix, velocity

    def body(self, view: View, shape: BodyShape, scale: Array | None = None) -> Body:
        """`scale` (3, 3) is its start matrix without the rotation, for a caller that has it at hand."""
        if self.spawn and self.spawn.body and shape is self.shape:
            return self.spawn.body
        if scale is None:
            scale = scale_shear(self.start_pose(view)[0])
        return view.shapes.body(self.model, shape, self.radius, scale, self.start)


AnyActor: TypeAlias = Actor[Settings]


@dataclass(eq=False)
class Outcome:
    """All that one actor does, as if nothing destroyed it."""

    actor: AnyActor
    outputs: dict[str, Output] = field(default_factory=dict)
    """By node: first the actor itself or the bone that stands for it, with its pose, and then any others."""
    events: list[SimEvent] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)
    facts: list[Cause] = field(default_factory=list)
    """What the panel says beside its events, though nothing is wrong."""
    damage: list[Damage] = field(default_factory=list)
    shots: list[AnyActor] = field(default_factory=list)
    passes: Sequence[Pass] = ()
    ways: list[Array] = field(default_factory=list)
    """The lines that it has found to its goals."""
    appears: float = -np.inf
    """Set where that is later than its start."""
    vanishes: float = np.inf
    ends: float = np.inf
    """Nothing later than this can change it."""
    matters_until: float = np.inf
    """The last time at which it makes a difference to its peers."""
    attachment: Attachment | None = None
    """What it has stuck to."""
    apex: tuple[Array, Array] | None = None
    """The point that its Apex is measured from, under the top of its arc, and the way up there."""
    first_rotation: Array | None = None
    """For one that appears at its start already turned, as an arrow does along its flight."""
    handover: Handover | None = None
    gaze: Gaze | None = None
    reach: float | None = None
    """How far what it moves extends from its first node, where that is not the actor itself."""
    memory: object = None
    """Whatever its law wants back in the next round."""

    @property
    def shows(self) -> float:
        """The time from which it is there."""
        return max(self.actor.start, self.appears) if self.actor.hides else -np.inf

    def warn(self, cause: Cause) -> None:
        """A warning about a shot names its model, so that it is said once for all."""
        if (notice := Notice(self.actor.model, cause)) not in self.warnings:
            self.warnings.append(notice)

    def strike(self, view: View, time: float, part: str) -> None:
        """Deals the actor's damage to whatever `part` belongs to, if that has health."""
        if (victim := view.whole(part)) in view.mortals and self.actor.damage:
            self.damage.append(Damage(time, victim, self.actor.name, self.actor.damage))
