"""Missiles: timed or in pursuit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from . import flourish, steering
from .actor import Actor, Law, Outcome, Role
from .arena import Arena
from .clearance import bend, keep_clear
from .clock import Clock
from .flight import ON_TIME, Airspace, Flights
from .launch import FlightSettings, Launch, launches, pick, setting
from .logbook import Logbook, Miss
from .paths import Paths
from .vectors import Array, column, groups, length

_TIMED_TICK = 1 / 120
_WEAVE_SHARE = 0.4  # Of the limit, which a pursuing missile leaves for its weave.


@dataclass(frozen=True, eq=False)
class Missile(FlightSettings):
    guidance: str
    foresight: float
    max_acceleration: float
    launch_speed: float
    clearance: float
    speed: float
    homing: float
    spring: float
    spring_damping: float
    weave: float
    aim_offset: Array

    @property
    def timed(self) -> bool:
        return self.guidance == "TIMED"

    def berth(self) -> float:
        return self.clearance

    @property
    def plain(self) -> bool:
        """Whether its acceleration is all there is to its flight."""
        return not (self.weave or self.spring or self.facing == "TARGET" or (self.timed and self.clearance))


def run(actors: Sequence[Actor[Missile]], arena: Arena) -> list[Outcome]:
    legs = launches(actors, arena)
    for leg in legs:
        missile = leg.actor.settings
        if missile.timed:
            leg.velocity = leg.velocity + leg.nose * missile.launch_speed
        else:  # What it inherits can only tilt its heading.
            heading = leg.velocity + leg.nose * missile.speed
            size = np.linalg.norm(heading)
            leg.velocity = (heading / size if size > 1e-9 else leg.nose) * missile.speed
    airspace, planner = Airspace(arena), partial(plan, clock=arena.clock)
    logbook = Logbook(legs, airspace)
    legs, cramped = keep_clear(legs, planner, partial(_knots, clock=arena.clock), airspace)
    for leg, text in cramped:
        logbook.warn(leg, text, "clearance")
    flights = airspace.fly_on_time(legs, planner)
    logbook.enter(flights, np.zeros(len(legs), bool))
    remedies = _review(flights, logbook, arena.clock)
    return logbook.close(
        lambda leg, miss, obstacle: _explain(
            leg, miss, obstacle, remedies.get(leg.actor, ""), arena.family.lineage(leg.actor.name)
        )
    )


LAW = Law(Role.FLIES, run)


def plan(legs: Sequence[Launch], clock: Clock) -> Paths:
    parts = []
    steady = _steady(legs)
    # Those that are alike in these ways can be stepped together without waste.
    traits = steady, np.isnan(column(legs, "arrival")), setting(legs, "plain"), setting(legs, "foresight") > 0
    for _, rows in groups(np.packbits(traits, axis=0)[0]):
        some = pick(legs, rows)
        knots = bend(some, _knots(some, clock, steady[rows[0]]))
        first = column(some, "nose"), column(some, "rotation")
        paths = Paths.through(column(some, "time"), knots.step, knots[1:], flourish.noses(some, knots), first)
        parts.append((rows, paths))
    return Paths.merge(parts)


def _steady(legs: Sequence[Launch]) -> Array:
    """Which timed missiles see their whole flight and can fly it, so that one step is exact."""
    seconds = column(legs, "arrival") - column(legs, "time")
    steady = (setting(legs, "foresight") >= seconds) & setting(legs, "plain")
    if some := pick(legs, rows := np.flatnonzero(steady)):
        steady[rows] = steering.needed(some) <= setting(some, "max_acceleration")
    return steady


def _steps(legs: Sequence[Launch]) -> Array:
    return np.maximum(np.ceil((column(legs, "arrival") - column(legs, "time")) / _TIMED_TICK - 1e-6), 1)


def _knots(legs: Sequence[Launch], clock: Clock, steady: bool = False) -> steering.Knots:
    """The steered and weaving paths of missiles that are alike."""
    start, limits = column(legs, "time"), setting(legs, "max_acceleration")
    until = np.minimum(column(legs, "until"), clock.end)
    seconds = 0.0 if legs[0].actor.settings.plain else float((until - start).max())
    if np.isnan(legs[0].arrival):
        sees = setting(legs, "foresight") > 0
        steerage = limits * (1 - _WEAVE_SHARE * (setting(legs, "weave") > 0))
        tick = steering.LONG_TICK if sees[0] and not seconds else steering.TICK
        knots = steering.pursuit(legs, steerage, until, tick, seconds)
        return flourish.weave(legs, knots, np.where(sees, limits, 1e9))
    knots = steering.timed(legs, limits, np.ones(len(legs)) if steady else _steps(legs), seconds)
    if not seconds:
        return knots
    # Half of what is spare is left for going round obstacles.
    sparing = np.where(
        setting(legs, "clearance") > 0, (limits + np.minimum(steering.needed(legs), limits)) / 2, limits
    )
    return flourish.weave(legs, knots, sparing)


def _review(flights: Flights, logbook: Logbook, clock: Clock) -> dict[Actor[Missile], str]:
    """Warns of timed missiles that are off schedule, and returns what those held back by the limit need."""
    for leg in flights.legs:
        if not (leg.target or leg.actor.fired):
            logbook.warn(leg, "has no target, so it flies straight: choose a Target", "target")
    arrival, time = column(flights.legs, "arrival"), flights.contacts.time
    rows = np.flatnonzero(
        np.isfinite(arrival) & ~(flights.on_target & (np.abs(time - arrival) <= 4 * ON_TIME))
    )
    if not len(rows):
        return {}
    legs, remedies = pick(flights.legs, rows), {}
    for row, leg, need in zip(rows, legs, _demands(legs), strict=True):
        missile, hit = leg.actor.settings, flights.on_target[row]
        if (
            missile.foresight
            and need > missile.max_acceleration * (1 + 1e-6)
            and not (hit and time[row] < leg.arrival)
        ):
            remedies[leg.actor] = (
                f"needs {clock.at_least(need, 'm/s²')}; raise Max Acceleration or allow more time"
            )
            if not leg.actor.fired:
                logbook.warn(leg, f"cannot arrive on time: it {remedies[leg.actor]}", "max_acceleration")
        elif hit and time[row] < leg.arrival - 0.5 / clock.fps and missile.foresight and not leg.actor.fired:
            early = f"hits early, on frame {clock.frame(time[row]):.1f}"
            logbook.warn(
                leg,
                f"{early}, as its launch carries it into the target: lower Launch Speed (launch_speed)",
                "launch_speed",
            )
    return remedies


def _demands(legs: Sequence[Launch]) -> Array:
    """The greatest acceleration that each timed missile would use if it had no limit."""
    demands, seconds = steering.needed(legs), column(legs, "arrival") - column(legs, "time")
    sight = setting(legs, "foresight")
    rows = np.flatnonzero((sight > 0) & (sight < seconds))
    if len(rows):
        some = pick(legs, rows)
        free = steering.timed(some, np.full(len(rows), np.inf), _steps(some), 0.0)
        demands[rows] = length(np.diff(free.velocities, axis=1)).max(axis=1) / free.step
    return demands


def _explain(leg: Launch, miss: Miss, obstacle: str, remedy: str, carriers: list[str]) -> str:
    missile = leg.actor.settings
    if remedy:
        return remedy
    if obstacle in carriers:
        return (
            f"it runs into {obstacle}, which launched it; point it away, change Launch Speed, or use Ignore"
        )
    if missile.aim_offset.any():
        return "it is aimed aside by its Aim Offset" + f", and meets {obstacle}" * bool(obstacle)
    if obstacle and not missile.timed:
        return f"{obstacle} is in the way; put it in Ignore, or use Timed guidance with Clearance"
    if obstacle and missile.clearance:
        return f"{obstacle} leaves no way round in time; raise Max Acceleration, or allow more time"
    if obstacle:
        return f"{obstacle} is in the way; raise Clearance, or put it in Ignore"
    if not missile.foresight:
        return f"it sees only the present; raise Foresight{'' if missile.timed else ' or Homing'}"
    if missile.timed:
        return "it sees the target's move too late; raise Foresight"
    if miss.time >= leg.until - steering.TICK:
        return "it is still on its way when its time is up; raise Lifetime or Speed"
    return "it cannot catch up or come round in time; raise Speed, Max Acceleration or Lifetime"
