"""A missile's settings. The values of the choices are what files store."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

import numpy as np

from ..causes import Cause
from ..causes.missile import Unguided
from ..core.actor import Needs, Outcome, StartState, altered
from ..core.notes import Waypoints
from ..flight.course import Mark
from ..flight.settings import FlightSettings, Variant
from ..numeric.spline import Spline
from ..numeric.vectors import Array


class Guidance(Enum):
    TIMED = 0
    PURSUIT = 1
    CRUISE = 2
    FOLLOW = 3

    @property
    def is_aircraft(self) -> bool:
        """Whether it only flies, and is to hit nothing."""
        return self in {Guidance.CRUISE, Guidance.FOLLOW}


class MissileFacing(Enum):
    VELOCITY = 0
    TARGET = 1


class WeaveShape(Enum):
    SWAY = 0
    SPIRAL = 1


@dataclass(frozen=True, eq=False)
class Missile(FlightSettings):
    guidance: Guidance
    foresight: float
    max_acceleration: float
    launch_speed: float
    clearance: float
    speed: float
    throttle: Spline | None
    """The share of `speed` over time, if Speed is keyed."""
    homing: float
    facing: MissileFacing
    spring: float
    spring_damping: float
    weave: float
    weave_shape: WeaveShape
    weave_frequency: float
    roll_rate: float
    bank: float
    follow_time: float
    route: tuple[Mark, ...]
    route_radius: float
    ignition: float
    eject_velocity: Array
    planned_start: float
    """The start from which the fractions of its route's marks were worked out."""

    @property
    def timed(self) -> bool:
        return self.guidance is Guidance.TIMED

    def needs(self, start: float) -> Needs:
        marks = tuple([mark.name for mark in self.route])
        curves = tuple([mark.name for mark in self.route if mark.is_curve])
        return super().needs(start)._replace(goals=marks, curves=curves, margin=self.clearance)

    def deadline(self, start: float) -> float:
        return np.inf if self.guidance.is_aircraft else super().deadline(start)

    def steady_speed(self) -> float | None:
        return None if self.timed else self.speed

    def delayed(self, seconds: float) -> Self:
        return altered(super().delayed(seconds), planned_start=self.planned_start + seconds)

    def after(self, earlier: Outcome, state: StartState) -> Self:
        """Marks keep their frames, whenever the cue fires. Those that it has passed are left out."""
        planned = self.arrival(self.planned_start) - self.planned_start
        names = [mark.name for mark in self.route]
        known = [each for each in earlier.get(Waypoints) or () if each.mark in names]
        ahead = (names.index(each.mark) for each in known if each.time > state.time)
        first = next(ahead, names.index(known[-1].mark) + 1 if known else 0)
        route = self.route[first:]
        if self.guidance is Guidance.CRUISE:
            waits = (self.planned_start + (mark.seconds or np.nan) - state.time for mark in route)
            timed = zip(route, waits, strict=True)
            return altered(
                self, route=tuple(m._replace(seconds=s if s > self.ignition else None) for m, s in timed)
            )
        missile = altered(self, route=tuple(mark._replace(fraction=None) for mark in route))
        missile = super(Missile, missile).after(earlier, state)
        seconds = missile.arrival(state.time) - state.time

        def retimed(mark: Mark) -> Mark:
            wait = self.planned_start + (mark.fraction or np.nan) * planned - state.time
            return mark._replace(fraction=wait / seconds if self.ignition < wait < seconds else None)

        return altered(missile, route=tuple(map(retimed, route)))

    def why_unaimed(self) -> Cause | None:
        steers = self.timed or (self.max_acceleration if self.foresight else self.homing)
        return None if steers else Unguided()

    def speed_at(self, time: float) -> float:
        return self.speed * (float(self.throttle.at(np.array([time]))[0]) if self.throttle else 1)

    def drop_time(self) -> float:
        return self.ignition

    def least_time(self) -> float:
        return self.ignition / min((mark.fraction for mark in self.route if mark.fraction), default=1)

    def varied(self, variant: Variant) -> Self:
        return altered(
            self,
            hit_time=variant.hit_time,
            aim_offset=variant.aim_offset,
            launch_speed=self.launch_speed * variant.speed,
            speed=self.speed * variant.speed,
            weave=self.weave * variant.weave,
            roll_rate=self.roll_rate * variant.spin,
        )

    @property
    def plain(self) -> bool:
        """Whether guidance alone shapes the flight: no style, drop or detour is added."""
        styled = self.weave or self.spring or self.ignition or self.facing is MissileFacing.TARGET
        return not (styled or self.twists or self.guidance.is_aircraft or (self.timed and self.clearance))

    @property
    def twists(self) -> bool:
        """Whether it rolls by its turns or its marks, beside any Roll Rate."""
        return bool(self.bank) or any(mark.roll for mark in self.route)
