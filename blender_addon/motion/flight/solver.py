"""Finds where planned paths end, and aims timed flights so that they touch their targets on time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeAlias

import numpy as np

from ..collision.contacts import Contacts
from ..core.actor import StartState
from ..core.view import View
from ..numeric.vectors import UP, Array, inverse, length, normalize, transform_vector
from ..tolerances import NEAR_ENOUGH
from ..work import Work
from .approach import closest
from .carriers import Carriers, Scope
from .leg import AnyLeg, AnyLegs, F, Legs
from .paths import Paths
from .settings import FlightSettings

ON_TIME = 4e-5  # Seconds: a hundredth of a frame at 240 fps.
_FINEST = 0.02  # The least fraction of that to aim for. A contact is not found more exactly.
_ATTEMPTS = 12  # The most rounds of aiming. Most flights take two or three.
_LEAST_STRIDE = 0.1  # The least fraction of a correction that is tried. Needing less, it is going nowhere.
_EXACT = 1e-4  # A timed flight that is this near to its point at its arrival has been steered there.
_GLANCING = 6  # A shot that comes in at ten degrees lands this many times its scatter from the middle.
_SAME_PASS = 0.05  # Seconds. A closest approach this near to the arrival is no earlier pass.

Plan: TypeAlias = Callable[[Legs[F]], Work[Paths]]


@dataclass(eq=False)
class Flights(Generic[F]):
    """Flown legs. A contact whose `collider` is -1 is a pass by a target that has no surface."""

    legs: Legs[F]
    paths: Paths
    contacts: Contacts
    on_target: Array

    def take(self, rows: Array) -> "Flights[F]":
        return Flights(
            self.legs.take(rows), self.paths.take(rows), self.contacts.take(rows), self.on_target[rows]
        )

    def states(self, rows: Array) -> list[StartState]:
        """Returns how the given flights are moving as they make contact."""
        times = self.contacts.time[rows]
        legs = self.legs.take(rows)
        has_flown = (times > legs.time)[:, None]
        rotations = np.where(has_flown, self.paths.rotations(rows, times), legs.rotation.reshape(-1, 4))
        pose = self.paths.locations(rows, times), rotations
        motion = self.paths.velocities_at(rows, times), self.paths.spin[rows]
        return list(map(StartState, times, *pose, *motion, self.contacts.normal[rows]))

    def put(self, rows: Array, other: "Flights[F]") -> None:
        replaced = dict(zip(rows.tolist(), other.legs, strict=True))
        self.legs = Legs([replaced.get(row, leg) for row, leg in enumerate(self.legs)])
        self.paths = Paths.merge([(np.arange(len(self.legs)), self.paths), (rows, other.paths)])
        self.contacts.put(rows, other.contacts)
        self.on_target[rows] = other.on_target


AnyFlights: TypeAlias = Flights[FlightSettings]


class FlightSolver:
    def __init__(self, view: View) -> None:
        self.view = view
        self.world = view.world
        self.carriers = Carriers(view)

    def _until(self, legs: AnyLegs) -> Array:
        """Returns when sweeps end: late enough for a hit that is due on the scene's last frame."""
        return np.minimum(legs.until, self.view.clock.end + ON_TIME)

    def fly(self, legs: Legs[F], paths: Paths, scopes: Sequence[Scope] = ()) -> Work[Flights[F]]:
        """Follows each path to its first contact."""
        until = self._until(legs)
        contacts = yield from self.carriers.sweep(legs, paths, until, scopes or [Scope.ALL] * len(legs))
        on_target = legs.has_target & (contacts.collider >= 0)
        for row in np.flatnonzero(on_target).tolist():
            on_target[row] = legs[row].aims_at(self.world.name(contacts.collider[row]))
        flights = Flights(legs, paths, contacts, on_target)
        if len(rows := np.flatnonzero(legs.has_target & ~legs.has_solid_target)):
            self._pass_points(flights, rows, until[rows])
        arrival = legs.arrival
        punctual = on_target & (np.abs(contacts.time - arrival) <= ON_TIME)
        contacts.time[punctual] = arrival[punctual]
        return flights

    def _pass_points(self, flights: AnyFlights, rows: Array, until: Array) -> None:
        """Adds the hits on targets without a surface."""
        legs = flights.legs.take(rows)
        paths = flights.paths.take(rows)
        stops = flights.contacts.take(rows)
        targets = legs.goals()
        every = np.arange(len(rows))
        appears, gone = legs.target_lifespans
        since = np.minimum(np.max([legs.time, legs.armed, appears], axis=0), until)
        until = np.minimum(np.minimum(until, stops.time), gone)
        time, distance = closest(legs, paths, since, until)
        passes = (distance <= NEAR_ENOUGH) & (since < until) & (time < stops.time - ON_TIME)

        # A body that comes to rest on its target has no sharp closest moment, so its arrival counts.
        due = np.fmin(legs.arrival, until)
        gaps = length(paths.locations(every, due) - targets.at(every, due))
        exact = (due == legs.arrival) & (gaps < _EXACT) & (~passes | (time > due - _SAME_PASS))
        time = np.where(exact, due, time)
        scatter = legs.gather(_scatter)
        passes = (passes | exact) & (scatter == 0)

        # A body that a surface stops right at its target has hit that too.
        gaps = length(np.stack([paths.locations(every, until), stops.point]) - targets.at(every, until))
        reach = legs.gather(lambda leg: leg.body.reach) + NEAR_ENOUGH
        near = (gaps.min(axis=0) <= reach) | ((scatter > 0) & (gaps[1] <= _GLANCING * scatter + reach))
        flights.on_target[rows] = passes | (near & (stops.time == until) & (stops.time > since + ON_TIME))
        nothing = np.full(len(rows), -1)
        normals = normalize(-paths.velocities_at(every, time), UP)
        found = Contacts(time, nothing, nothing, targets.at(every, time), normals)
        flights.contacts.put(rows[passes], found.take(passes))

    def fly_on_time(self, legs: Legs[F], plan: Plan[F]) -> Work[Flights[F]]:
        """Flies legs so that the timed ones first touch their targets at their `arrival`."""
        flights = yield from self.aim(legs, plan)
        if len(rows := np.flatnonzero(_is_aimed(legs))):
            aimed = flights.legs.take(rows)
            time = flights.contacts.time[rows]
            until = np.minimum(self._until(aimed), time)
            scopes = [Scope.OBSTACLES] * len(rows)
            stops = yield from self.carriers.sweep(aimed, flights.paths.take(rows), until, scopes)
            sooner = stops.time < time - ON_TIME
            flights.contacts.put(rows[sooner], stops.take(sooner))
            flights.on_target[rows[sooner]] = False
        return flights

    def aim(self, legs: Legs[F], plan: Plan[F]) -> Work[Flights[F]]:
        """Does as `fly_on_time`, but a body that must touch a surface on time ignores all obstacles.

        Aimed at the center, a body touches early. So it is aimed again, at the place in the target's own
        space where it touched, until the time is right: a fixed-point iteration with step halving.
        """
        flights = yield from self._try(legs, plan)
        arrival = legs.arrival
        rows = np.flatnonzero(flights.on_target & (flights.contacts.collider >= 0) & np.isfinite(arrival))
        stride = np.ones(len(legs))
        # Slow motion shows a smaller error, the more so if the target's keys go on in real time.
        tolerance = np.full(len(legs), ON_TIME)
        tolerance[rows] *= self.view.clock.scale_before(arrival[rows]).clip(_FINEST, 1)
        for _ in range(_ATTEMPTS):
            yield None
            rows = rows[np.abs(flights.contacts.time[rows] - arrival[rows]) > tolerance[rows]]
            if not len(rows):
                break
            mistimed = flights.legs.take(rows)
            aims = mistimed.aim
            aims += (self._touching(flights, rows) - aims) * stride[rows, None]
            again = Legs([replace(leg, aim=aim) for leg, aim in zip(mistimed, aims, strict=True)])
            tried = yield from self._try(again, plan)
            error = np.abs(tried.contacts.time - arrival[rows])
            gain = np.abs(flights.contacts.time - arrival)[rows] - error
            better = tried.on_target & (gain > tolerance[rows] / 2)
            stride[rows] = np.where(better, 1, stride[rows] / 2)
            if better.any():
                flights.put(rows[better], tried.take(np.flatnonzero(better)))
            rows = rows[stride[rows] > _LEAST_STRIDE]
        return flights

    def _try(self, legs: Legs[F], plan: Plan[F]) -> Work[Flights[F]]:
        scopes = [Scope.TARGET if is_aimed else Scope.ALL for is_aimed in _is_aimed(legs).tolist()]
        return (yield from self.fly(legs, (yield from plan(legs)), scopes))

    def _touching(self, flights: AnyFlights, rows: Array) -> Array:
        """Returns the offsets from targets to bodies at contact, turned as the targets are on arrival."""
        legs = flights.legs.take(rows)
        time = flights.contacts.time[rows]
        collider = flights.contacts.collider[rows]
        offset = flights.paths.locations(rows, time) - legs.goals().at(np.arange(len(rows)), time)
        then, due = (self.world.matrices(collider, moment) for moment in (time, legs.arrival))
        return transform_vector(due, transform_vector(inverse(then), offset))


def _scatter(leg: AnyLeg) -> float:
    return float(length(leg.actor.settings.aim_offset)) if leg.actor.is_scattered else 0.0


def _is_aimed(legs: AnyLegs) -> Array:
    return legs.has_solid_target & ~np.isnan(legs.arrival)
