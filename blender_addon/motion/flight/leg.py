"""The legs of flights: each from a launch or a bounce, up to the next contact."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from operator import attrgetter
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from ..causes.cue import Signal
from ..collision.body import Body
from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, StartState, Wait
from ..core.planets import Planet
from ..core.time_map import Clock
from ..core.view import Target, View
from ..numeric.quaternions import from_matrix, scale_shear, world_axis
from ..numeric.spline import Spline, Splines
from ..numeric.vectors import UP, ZERO, Array
from .course import Course
from .settings import FlightSettings, OnHit

flight_law = partial(
    Law,
    waits_for=Wait.OBSTACLES,
    is_obstacle=False,
    outlives_parent=True,
    can_be_fired=True,
    signals=frozenset([Signal.HIT, Signal.BOUNCE, Signal.REST]),
)
"""Makes a law with the capabilities that all flights have."""
NO_DETOUR = np.zeros((0, 4))
_NOWHERE = Spline.still(ZERO)

F = TypeVar("F", bound=FlightSettings, covariant=True)


@dataclass(eq=False, slots=True)
class Leg(Generic[F]):
    actor: Actor[F]
    time: float
    until: float
    """The time at which the body vanishes, if it has hit nothing."""
    arrival: float
    """The time at which the body must touch its target, or NaN."""
    location: Array
    rotation: Array
    nose: Array
    velocity: Array
    body: Body
    target: Target | None
    meets: CollisionFilter
    aim: Array
    """The offset from the target's center to where the body's origin should arrive."""
    outside: Array
    """The direction that counts as outside, if the body starts exactly in a face."""
    spin: Array
    armed: float = -np.inf
    """The time before which being near a target without a surface is no hit."""
    takeoff: float = 0.0
    """The seconds after the launch in which an aircraft meets nothing, since its tail dips as it climbs."""
    detour: Array = field(default_factory=lambda: NO_DETOUR)
    """Rows of a time and an offset that the path is bent through."""
    course: Course | None = None
    is_strained: bool = False
    """Whether the course is too sharp for the missile's acceleration."""
    clear_offset: Array | None = None
    """The offset from an aim point on a surface to where the body is clear of that surface."""
    weave_needs: float = 0.0
    """The acceleration limit that the full weave would need, if the weave had to be cut down."""

    @property
    def is_timed(self) -> bool:
        return not math.isnan(self.arrival)

    def aims_at(self, part: str) -> bool:
        return self.target is not None and part in self.target.parts

    def resumed(self, state: StartState) -> "Leg[F]":
        """Returns the leg that goes on from a contact."""
        motion = state._asdict()
        return replace(self, arrival=np.nan, outside=motion.pop("normal"), **motion)

    def is_early(self, time: float, clock: Clock) -> bool:
        """Returns whether a hit would show on a frame before the one that it is due on."""
        return time < self.arrival - clock.frame_length(self.arrival) / 2


def _column(name: str) -> Any:
    read = attrgetter(name)
    return property(lambda legs: np.array(list(map(read, legs))))


class Legs(tuple[Leg[F], ...]):
    """A batch. Each property gathers one field of all its legs into a new array."""

    time: Array = _column("time")
    until: Array = _column("until")
    arrival: Array = _column("arrival")
    armed: Array = _column("armed")
    takeoff: Array = _column("takeoff")
    location: Array = _column("location")
    rotation: Array = _column("rotation")
    nose: Array = _column("nose")
    velocity: Array = _column("velocity")
    spin: Array = _column("spin")
    aim: Array = _column("aim")
    outside: Array = _column("outside")

    def take(self, rows: Array) -> "Legs[F]":
        return Legs([self[row] for row in rows.tolist()])

    def gather(self, read: Callable[[Leg[F]], object]) -> Array:
        return np.array([read(leg) for leg in self])

    def setting(self, read: Callable[[F], object]) -> Array:
        return np.array([read(leg.actor.settings) for leg in self])

    def on_hit_is(self, on_hit: OnHit) -> Array:
        return np.array([leg.actor.settings.on_hit is on_hit for leg in self], bool)

    @property
    def bodies(self) -> list[Body]:
        return [leg.body for leg in self]

    @property
    def has_target(self) -> Array:
        return np.array([leg.target is not None for leg in self], bool)

    @property
    def has_solid_target(self) -> Array:
        return np.array([leg.target is not None and leg.target.solid for leg in self], bool)

    @property
    def target_lifespans(self) -> Array:
        """Two rows: when each target appears, and when it goes. A missing target is never there."""
        spans = [(leg.target.since, leg.target.until) if leg.target else (np.inf, -np.inf) for leg in self]
        return np.array(spans).T

    def goals(self) -> Splines:
        return Splines([leg.target.path if leg.target else _NOWHERE for leg in self])


AnyLeg: TypeAlias = Leg[FlightSettings]
AnyLegs: TypeAlias = Legs[FlightSettings]


def launch(actors: Sequence[Actor[F]], view: View) -> Legs[F]:
    """Returns each actor's first leg, with only the velocity that it inherits."""
    matrices, drifts = map(np.array, zip(*[actor.start_pose(view) for actor in actors], strict=True))
    noses = world_axis(matrices, np.array([actor.nose for actor in actors]))
    velocities = drifts * np.array([actor.inherit for actor in actors])[:, None]
    starts = zip(
        matrices[..., 3], from_matrix(matrices), scale_shear(matrices), noses, velocities, strict=True
    )
    meets = cache(partial(_filter, view))
    legs = []
    for actor, (location, rotation, scale, nose, velocity) in zip(actors, starts, strict=True):
        flight = actor.settings
        target = view.target(actor.target) if actor.target else None
        leg = Leg(
            actor,
            time=actor.start,
            until=flight.deadline(actor.start) if target else actor.start + flight.lifetime,
            arrival=flight.arrival(actor.start) if target else np.nan,
            location=location,
            rotation=rotation,
            nose=nose,
            velocity=velocity,
            body=flight.body(actor, view, scale),
            target=target,
            meets=meets(actor.ignore, actor.planets, target),
            aim=flight.aim_offset,
            outside=actor.state.normal if actor.state else UP,
            spin=ZERO,
        )
        legs.append(leg)
    return Legs(legs)


def _filter(
    view: View, passes: frozenset[str], planets: tuple[Planet, ...], target: Target | None
) -> CollisionFilter:
    meets = view.hierarchy.all_parts(planet.name for planet in planets)
    if target and target.solid:
        meets |= target.parts
    elif target:
        passes |= target.parts  # To reach a bone, the body must get through the skin.
    return CollisionFilter(passes, meets)
