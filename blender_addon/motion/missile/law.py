"""Missiles: timed or in pursuit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..core.actor import Actor, Law, Outcome, Role
from ..core.clock import Clock
from ..core.state import SimState
from ..flight.leg import FlightSettings, Leg, launches, pick, setting
from ..flight.paths import Paths
from ..flight.recorder import FlightRecorder, Miss
from ..flight.solver import ON_TIME, Flights, FlightSolver
from ..numeric.vectors import Array, column, groups, length
from . import guidance, style
from .avoidance import bend, keep_clear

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


def run(actors: Sequence[Actor[Missile]], arena: SimState) -> list[Outcome]:
    legs = launches(actors, arena)
    for leg in legs:
        missile = leg.actor.settings
        if missile.timed:
            leg.velocity = leg.velocity + leg.nose * missile.launch_speed
        else:  # What it inherits can only tilt its heading.
            heading = leg.velocity + leg.nose * missile.speed
            size = np.linalg.norm(heading)
            leg.velocity = (heading / size if size > 1e-9 else leg.nose) * missile.speed
    solver, planner = FlightSolver(arena), partial(plan, clock=arena.clock)
    recorder = FlightRecorder(legs, solver)
    legs, cramped = keep_clear(legs, planner, partial(_knots, clock=arena.clock), solver)
    for leg, text in cramped:
        recorder.warn(leg, text, "clearance")
    flights = solver.fly_on_time(legs, planner)
    recorder.enter(flights, np.zeros(len(legs), bool))
    remedies = _review(flights, recorder, arena.clock)
    return recorder.close(
        lambda leg, miss, obstacle: _explain(
            leg, miss, obstacle, remedies.get(leg.actor, ""), arena.hierarchy.lineage(leg.actor.name)
        )
    )


LAW = Law(Role.FLIES, run)


def plan(legs: Sequence[Leg], clock: Clock) -> Paths:
    parts = []
    steady = _steady(legs)
    # Those that are alike in these ways can be stepped together without waste.
    traits = steady, np.isnan(column(legs, "arrival")), setting(legs, "plain"), setting(legs, "foresight") > 0
    for _, rows in groups(np.packbits(traits, axis=0)[0]):
        some = pick(legs, rows)
        knots = bend(some, _knots(some, clock, steady[rows[0]]))
        first = column(some, "nose"), column(some, "rotation")
        paths = Paths.through(column(some, "time"), knots.step, knots[1:], style.noses(some, knots), first)
        parts.append((rows, paths))
    return Paths.merge(parts)


def _steady(legs: Sequence[Leg]) -> Array:
    """Which timed missiles see their whole flight and can fly it, so that one step is exact."""
    seconds = column(legs, "arrival") - column(legs, "time")
    steady = (setting(legs, "foresight") >= seconds) & setting(legs, "plain")
    if some := pick(legs, rows := np.flatnonzero(steady)):
        steady[rows] = guidance.needed(some) <= setting(some, "max_acceleration")
    return steady


def _steps(legs: Sequence[Leg]) -> Array:
    return np.maximum(np.ceil((column(legs, "arrival") - column(legs, "time")) / _TIMED_TICK - 1e-6), 1)


def _knots(legs: Sequence[Leg], clock: Clock, steady: bool = False) -> guidance.Knots:
    """The steered and weaving paths of missiles that are alike."""
    start, limits = column(legs, "time"), setting(legs, "max_acceleration")
    until = np.minimum(column(legs, "until"), clock.end)
    seconds = 0.0 if legs[0].actor.settings.plain else float((until - start).max())
    if np.isnan(legs[0].arrival):
        sees = setting(legs, "foresight") > 0
        steerage = limits * (1 - _WEAVE_SHARE * (setting(legs, "weave") > 0))
        tick = guidance.LONG_TICK if sees[0] and not seconds else guidance.TICK
        knots = guidance.pursuit(legs, steerage, until, tick, seconds)
        return style.weave(legs, knots, np.where(sees, limits, 1e9))
    knots = guidance.timed(legs, limits, np.ones(len(legs)) if steady else _steps(legs), seconds)
    if not seconds:
        return knots
    # Half of what is spare is left for going round obstacles.
    sparing = np.where(
        setting(legs, "clearance") > 0, (limits + np.minimum(guidance.needed(legs), limits)) / 2, limits
    )
    return style.weave(legs, knots, sparing)


def _review(flights: Flights, recorder: FlightRecorder, clock: Clock) -> dict[Actor[Missile], str]:
    """Warns of timed missiles that are off schedule, and returns what those held back by the limit need."""
    for leg in flights.legs:
        if not (leg.target or leg.actor.spawn):
            recorder.warn(leg, "has no target, so it flies straight: choose a Target", "target")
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
            if not leg.actor.spawn:
                recorder.warn(leg, f"cannot arrive on time: it {remedies[leg.actor]}", "max_acceleration")
        elif hit and time[row] < leg.arrival - 0.5 / clock.fps and missile.foresight and not leg.actor.spawn:
            early = f"hits early, on frame {clock.frame(time[row]):.1f}"
            recorder.warn(
                leg,
                f"{early}, as its launch carries it into the target: lower Launch Speed (launch_speed)",
                "launch_speed",
            )
    return remedies


def _demands(legs: Sequence[Leg]) -> Array:
    """The greatest acceleration that each timed missile would use if it had no limit."""
    demands, seconds = guidance.needed(legs), column(legs, "arrival") - column(legs, "time")
    sight = setting(legs, "foresight")
    rows = np.flatnonzero((sight > 0) & (sight < seconds))
    if len(rows):
        some = pick(legs, rows)
        free = guidance.timed(some, np.full(len(rows), np.inf), _steps(some), 0.0)
        demands[rows] = length(np.diff(free.velocities, axis=1)).max(axis=1) / free.step
    return demands


def _explain(leg: Leg, miss: Miss, obstacle: str, remedy: str, carriers: list[str]) -> str:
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
    if miss.time >= leg.until - guidance.TICK:
        return "it is still on its way when its time is up; raise Lifetime or Speed"
    return "it cannot catch up or come round in time; raise Speed, Max Acceleration or Lifetime"
