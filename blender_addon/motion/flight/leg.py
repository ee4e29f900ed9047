"""The legs of flights: each from a launch or a bounce, up to the next contact."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Generic, TypeAlias, TypeVar

import numpy as np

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
from .settings import FlightSettings

flight_law = partial(
    Law, waits_for=Wait.OBSTACLES, is_obstacle=False, outlives_parent=True, can_be_fired=True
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
    """When it vanishes, if it has hit nothing."""
    arrival: float
    """When it must touch its target, or NaN."""
    location: Array
    rotation: Array
    nose: Array
    velocity: Array
    body: Body
    target: Target | None
    meets: CollisionFilter
    aim: Array
    """From the target's center to where the body's origin should arrive."""
    outside: Array
    """Which side of a face it is on, if it starts exactly in one."""
    spin: Array
    armed: float = -np.inf
    """Before this, being near a target without a surface is no hit."""
    detour: Array = field(default_factory=lambda: NO_DETOUR)
    """Rows of a time and an offset that its path is bent through."""
    course: Course | None = None
    is_strained: bool = False
    """Whether its course is too sharp for it."""
    berth: Array | None = None
    """From an aim point on a surface to where it can be without a touch."""
    sway_needs: float = 0.0
    """The limit of acceleration at which its weave would be whole, if that had to be cut down."""

    @property
    def is_timed(self) -> bool:
        return not math.isnan(self.arrival)

    def resumed(self, state: StartState) -> "Leg[F]":
        """Returns the leg that goes on from a contact."""
        time, location, rotation, velocity, spin, normal = state
        return replace(
            self,
            time=time,
            arrival=np.nan,
            location=location,
            rotation=rotation,
            velocity=velocity,
            spin=spin,
            outside=normal,
        )

    def is_early(self, time: float, clock: Clock) -> bool:
        """Whether a hit would show on a frame before the one that it is due on."""
        return time < self.arrival - clock.frame_length(self.arrival) / 2


class Legs(tuple[Leg[F], ...]):
    """A batch. Each property gathers that field of all its legs into a new array."""

    def take(self, rows: Array) -> "Legs[F]":
        return Legs([self[row] for row in rows.tolist()])

    def each(self, read: Callable[[Leg[F]], object]) -> Array:
        return np.array([read(leg) for leg in self])

    def setting(self, read: Callable[[F], object]) -> Array:
        return np.array([read(leg.actor.settings) for leg in self])

    @property
    def time(self) -> Array:
        return np.array([leg.time for leg in self])

    @property
    def until(self) -> Array:
        return np.array([leg.until for leg in self])

    @property
    def arrival(self) -> Array:
        return np.array([leg.arrival for leg in self])

    @property
    def armed(self) -> Array:
        return np.array([leg.armed for leg in self])

    @property
    def location(self) -> Array:
        return np.array([leg.location for leg in self])

    @property
    def rotation(self) -> Array:
        return np.array([leg.rotation for leg in self])

    @property
    def nose(self) -> Array:
        return np.array([leg.nose for leg in self])

    @property
    def velocity(self) -> Array:
        return np.array([leg.velocity for leg in self])

    @property
    def aim(self) -> Array:
        return np.array([leg.aim for leg in self])

    @property
    def bodies(self) -> list[Body]:
        return [leg.body for leg in self]

    @property
    def has_target(self) -> Array:
        return np.array([leg.target is not None for leg in self])

    @property
    def target_lifespans(self) -> Array:
        """Two rows: since and until. A target that a leg lacks is never there."""
        spans = [(leg.target.since, leg.target.until) if leg.target else (np.inf, -np.inf) for leg in self]
        return np.array(spans).T

    def goals(self) -> Splines:
        return Splines([leg.target.path if leg.target else _NOWHERE for leg in self])


AnyLeg: TypeAlias = Leg[FlightSettings]
AnyLegs: TypeAlias = Legs[FlightSettings]


def launch(actors: Sequence[Actor[F]], view: View) -> Legs[F]:
    """Each actor at its start, with only the velocity that it inherits."""
    starts = [actor.start_pose(view) for actor in actors]
    matrices = np.array([matrix for matrix, _ in starts])
    rotations, scales = from_matrix(matrices), scale_shear(matrices)
    noses = world_axis(matrices, np.array([actor.nose for actor in actors]))
    velocities = np.array([velocity for _, velocity in starts]) * [[actor.inherit] for actor in actors]
    legs, meets = [], cache(partial(_filter, view))
    for row, actor in enumerate(actors):
        target = view.target(actor.target) if actor.target else None
        leg = Leg(
            actor,
            time=actor.start,
            until=actor.settings.deadline(actor.start) if target else actor.start + actor.settings.lifetime,
            arrival=actor.settings.arrival(actor.start) if target else np.nan,
            location=matrices[row, :, 3],
            rotation=rotations[row],
            nose=noses[row],
            velocity=velocities[row],
            body=actor.settings.body(actor, view, scales[row]),
            target=target,
            meets=meets(actor.ignore, actor.planets, target),
            aim=actor.settings.aim_offset,
            outside=UP,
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
        passes |= target.parts  # To reach a bone, it must get through the skin.
    return CollisionFilter(passes, meets)
