"""The settings that missiles and throws share."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple, Self

import numpy as np

from ..causes import Cause
from ..collision.body import Body
from ..core.actor import AnyActor, Needs, Outcome, Settings, StartState, altered
from ..core.shapes import BodyShape
from ..core.view import View
from ..numeric.vectors import Array
from ..tolerances import INSTANT

GRACE = 0.02  # Seconds that a timed flight outlasts its arrival, so that a punctual contact falls inside it.
_SMALLEST_BALL = 0.01  # The radius of a ball that has neither a model nor a Radius.


class OnHit(Enum):
    VANISH = 0
    STICK = 1
    PASS = 2
    ROLL = 3
    RIGID_BODY = 4


class Arc(NamedTuple):
    """What a gun has to know to lob a body."""

    speed: float
    drag: float
    high: bool


class Variant(NamedTuple):
    """How one shot of a salvo differs from its model. The last three are factors."""

    hit_time: float | None
    aim_offset: Array
    push: Array
    """The launch velocity or force, for a flight that is given one."""
    speed: float
    weave: float
    spin: float


@dataclass(frozen=True, eq=False)
class FlightSettings(Settings):
    flight_time: float
    hit_time: float | None
    lifetime: float
    on_hit: OnHit
    aim_offset: Array

    @property
    def timed(self) -> bool:
        raise NotImplementedError

    def varied(self, variant: Variant) -> Self:
        raise NotImplementedError

    def delayed(self, seconds: float) -> Self:
        return self if self.hit_time is None else altered(self, hit_time=self.hit_time + seconds)

    def after(self, earlier: Outcome, state: StartState) -> Self:
        """A Hit Frame that has passed gives way to the Flight Time."""
        is_overdue = self.hit_time is not None and self.hit_time <= state.time + self.least_time() + INSTANT
        return altered(self, hit_time=None) if is_overdue else self

    def why_unaimed(self) -> Cause | None:
        """Returns the setting, as a cause, by which the user has the flight take no heed of its target."""
        return None

    def depth(self) -> float:
        """Returns how far the body sinks into what it sticks in."""
        return 0.0

    def drop_time(self) -> float:
        """Returns how long after its start the flight can first steer."""
        return 0.0

    def least_time(self) -> float:
        """Returns the seconds that a timed flight has to outlast."""
        return 0.0

    def push(self) -> Array | None:
        """Returns the launch velocity or force in the world, unless the body leaves along its nose."""
        return None

    def arc(self) -> Arc | None:
        """Returns `None` for a flight that steers itself."""
        return None

    def steady_speed(self) -> float | None:
        """Returns the flight's speed, if that is constant."""
        return None

    def arrival(self, start: float) -> float:
        if not self.timed:
            return np.nan
        return start + self.flight_time if self.hit_time is None else self.hit_time

    def needs(self, start: float) -> Needs:
        end = np.inf if self.on_hit is OnHit.ROLL else self.deadline(start)
        return Needs(arrival=self.arrival(start), end=end)

    def body(self, actor: AnyActor, view: View, scale: Array | None = None) -> Body:
        """Returns the collision shape. A body that will roll is a ball as wide as its model's widest side."""
        body = actor.body(view, actor.shape, scale)
        if self.on_hit is not OnHit.ROLL or body.radius:
            return body
        hull = actor.body(view, BodyShape.CONVEX_HULL, scale)
        return Body.sphere(float(hull.half_size.max()) or actor.radius or _SMALLEST_BALL, hull.middle)

    def deadline(self, start: float) -> float:
        """Returns when the body vanishes, if it has hit nothing."""
        return max(start + self.lifetime, self.arrival(start) + GRACE if self.timed else start)
