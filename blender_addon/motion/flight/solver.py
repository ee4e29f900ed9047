"""What missiles and throws have in common: where a path ends, and arriving on time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..collision.contacts import Contacts
from ..core.state import SimState
from ..numeric.vectors import UP, Array, column, inverse, length, normalize, transform_vector
from ..tolerances import NEAR_ENOUGH
from .approach import closest
from .carriers import Carriers, Scope
from .leg import Leg, goals, pick
from .paths import Paths

ON_TIME = 4e-5
"""Seconds: a hundredth of a frame at 240 fps."""
_ATTEMPTS = 12

Plan = Callable[[Sequence[Leg]], Paths]


@dataclass(eq=False)
class Flights:
    """Some legs, flown. A contact whose `surface` is -1 is a pass by a target that has none."""

    legs: list[Leg]
    paths: Paths
    contacts: Contacts
    on_target: Array

    def put(self, rows: Array, other: "Flights") -> None:
        for row, leg in zip(rows.tolist(), other.legs, strict=True):
            self.legs[row] = leg
        self.paths = Paths.merge([(np.arange(len(self.legs)), self.paths), (rows, other.paths)])
        self.contacts.put(rows, other.contacts)
        self.on_target[rows] = other.on_target


class FlightSolver:
    def __init__(self, arena: SimState) -> None:
        self.arena = arena
        self.world = arena.world(arena.poses)
        self.carriers = Carriers(arena)

    def _until(self, legs: Sequence[Leg]) -> Array:
        """The grace lets in a hit that is named for the scene's last frame."""
        return np.minimum(column(legs, "until"), self.arena.clock.end + ON_TIME)

    def fly(self, legs: Sequence[Leg], paths: Paths, scopes: Sequence[Scope] = ()) -> Flights:
        until = self._until(legs)
        contacts = self.carriers.sweep(legs, paths, until, scopes or [Scope.ALL] * len(legs))
        on_target = np.array(
            [
                bool(leg.target and collider >= 0 and self.world.name(collider) in leg.target.parts)
                for leg, collider in zip(legs, contacts.collider.tolist(), strict=True)
            ]
        )
        flights = Flights(list(legs), paths, contacts, on_target)
        rows = np.flatnonzero([bool(leg.target and not leg.target.solid) for leg in legs])
        if len(rows):
            self._pass_points(flights, rows, until[rows])
        arrival = column(legs, "arrival")
        punctual = on_target & (np.abs(contacts.time - arrival) <= ON_TIME)
        contacts.time[punctual] = arrival[punctual]
        return flights

    def _pass_points(self, flights: Flights, rows: Array, until: Array) -> None:
        """Adds the hits on targets without a surface."""
        legs, paths, contacts = pick(flights.legs, rows), flights.paths.take(rows), flights.contacts
        each, targets, stopped = np.arange(len(rows)), goals(legs), contacts.time[rows]
        since = np.minimum(
            np.max([column(legs, name) for name in ("time", "armed", "target.since")], axis=0), until
        )
        until = np.minimum(np.minimum(until, stopped), column(legs, "target.until"))
        time, distance = closest(legs, paths, since, until)
        passes = (distance <= NEAR_ENOUGH) & (since < until) & (time < stopped - ON_TIME)
        arrival = column(legs, "arrival")  # One that comes to rest on its target has no sharp closest moment.
        due = np.fmin(arrival, until)
        exact = (due == arrival) & (length(paths.locations(each, due) - targets.at(each, due)) < 1e-4)
        exact &= ~passes | (time > due - 0.05)
        passes, time = passes | exact, np.where(exact, arrival, time)

        ends = np.stack([paths.locations(each, until), contacts.point[rows]])
        near = length(ends - targets.at(each, until)).min(axis=0) <= column(legs, "body.reach") + NEAR_ENOUGH
        flights.on_target[rows] = passes | (near & (stopped == until) & (stopped > since + ON_TIME))
        none = np.full(len(rows), -1)
        found = Contacts(time, none, none, targets.at(each, time), normalize(-paths.rates(each, time), UP))
        contacts.put(rows[passes], found.take(passes))

    def fly_on_time(self, legs: Sequence[Leg], plan: Plan) -> Flights:
        """Flies some legs so that the timed ones first touch their targets at their `arrival`."""
        flights, rows = self.aim(legs, plan), np.flatnonzero([_is_aimed(leg) for leg in legs])
        if len(rows):
            aimed, time = pick(flights.legs, rows), flights.contacts.time[rows]
            until, scopes = np.minimum(self._until(aimed), time), [Scope.OBSTACLES] * len(rows)
            stops = self.carriers.sweep(aimed, flights.paths.take(rows), until, scopes)
            sooner = stops.time < time - ON_TIME
            flights.contacts.put(rows[sooner], stops.take(sooner))
            flights.on_target[rows[sooner]] = False
        return flights

    def aim(self, legs: Sequence[Leg], plan: Plan) -> Flights:
        """The same, but those that have to touch a surface on time meet nothing else.

        Aimed at the center, a body touches early. So it is aimed again, at the place in the target's own
        space where it was when it touched, until the time is right.
        """
        flights = self.fly(legs, plan(legs), [Scope.TARGET if _is_aimed(leg) else Scope.ALL for leg in legs])
        arrival = column(legs, "arrival")
        rows = np.flatnonzero(flights.on_target & (flights.contacts.collider >= 0) & np.isfinite(arrival))
        stride = np.ones(len(legs))
        for _ in range(_ATTEMPTS):
            rows = rows[np.abs(flights.contacts.time[rows] - arrival[rows]) > ON_TIME]
            if not len(rows):
                break
            aims = column(pick(flights.legs, rows), "aim")
            aims += (self._touching(flights, rows) - aims) * stride[rows, None]
            again = [
                replace(flights.legs[row], aim=aim) for row, aim in zip(rows.tolist(), aims, strict=True)
            ]
            tried = self.fly(again, plan(again), [Scope.TARGET] * len(again))
            late = np.abs(tried.contacts.time - arrival[rows])
            better = tried.on_target & (late < np.abs(flights.contacts.time - arrival)[rows] - ON_TIME / 2)
            stride[rows] = np.where(better, 1, stride[rows] / 2)
            if better.any():
                flights.put(rows[better], _take(tried, np.flatnonzero(better)))
            rows = rows[stride[rows] > 0.1]
        return flights

    def _touching(self, flights: Flights, rows: Array) -> Array:
        """Where bodies were from their targets' centers at contact, turned as the targets are on arrival."""
        legs = pick(flights.legs, rows)
        time = flights.contacts.time[rows]
        collider = flights.contacts.collider[rows]
        offset = flights.paths.locations(rows, time) - goals(legs).at(np.arange(len(rows)), time)
        then, due = (self.world.matrices(collider, moment) for moment in (time, column(legs, "arrival")))
        return transform_vector(due, transform_vector(inverse(then), offset))


def _is_aimed(leg: Leg) -> bool:
    return bool(leg.target and leg.target.solid) and not math.isnan(leg.arrival)


def _take(flights: Flights, rows: Array) -> Flights:
    contacts = Contacts(*(field[rows] for field in vars(flights.contacts).values()))
    return Flights(pick(flights.legs, rows), flights.paths.take(rows), contacts, flights.on_target[rows])
