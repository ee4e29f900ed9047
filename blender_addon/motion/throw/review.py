"""Why a throw is off schedule, or misses."""

from .. import causes
from ..causes import Cause
from ..core.actor import Actor
from ..flight.leg import Leg
from ..flight.recorder import FlightRecorder, Miss
from ..flight.solver import Flights, FlightSolver
from ..work import Work
from .ballistics import TICK
from .laps import why_no_lap
from .settings import Throw


class Review:
    """Warns as it is told of the flights, and then explains misses."""

    def __init__(self, recorder: FlightRecorder[Throw], solver: FlightSolver) -> None:
        self._recorder, self._solver, self._clock = recorder, solver, solver.view.clock
        self._known: dict[Actor[Throw], Cause] = {}

    def _fails(self, leg: Leg[Throw], cause: Cause) -> None:
        self._known[leg.actor] = cause
        self._recorder.outcome(leg).warn(cause)

    def falls_short(self, leg: Leg[Throw], needed: float) -> None:
        self._fails(leg, causes.TooSlow(self._clock.enough(needed)))

    def check_schedule(self, flights: Flights[Throw]) -> Work[None]:
        """Looks at timed throws that are early, or fail to get round their planet."""
        lapless: dict[str, Cause] = {}
        for leg, hit, time in zip(flights.legs, flights.on_target, flights.contacts.time, strict=True):
            if hit and leg.is_early(time, self._clock):
                by_frame, frame = leg.actor.settings.hit_time is not None, round(self._clock.frame(time), 1)
                self._recorder.outcome(leg).warn(causes.TouchesEarly(by_frame, frame))
            elif (
                not (hit or leg.actor.is_scattered)
                and leg.actor.settings.laps
                and leg.actor.pull
                and leg.is_timed
            ):
                if leg.actor.model not in lapless:  # The search is long, and one answer does for a salvo.
                    lapless[leg.actor.model] = yield from why_no_lap(leg, self._solver)
                self._fails(leg, lapless[leg.actor.model])

    def explain(self, leg: Leg[Throw], miss: Miss, obstacle: str) -> Cause:
        throw = leg.actor.settings
        if leg.actor in self._known:
            return self._known[leg.actor]
        if not throw.launch.is_aimed:
            return causes.NotAimed()
        if leg.actor.is_scattered and leg.actor.spawn:
            return causes.Scattered()
        if leg.actor.is_fired:
            return causes.ShotAstray(obstacle)
        if throw.aim_offset.any():
            return causes.AimedAside(obstacle)
        by_frame, is_planet = throw.hit_time is not None, obstacle == leg.actor.planet
        if obstacle and throw.timed:
            return causes.TimedArcBlocked(by_frame, obstacle, is_planet)
        if obstacle:
            return causes.ArcBlocked(obstacle, is_planet)
        return causes.ThrowExpires() if miss.time >= leg.until - TICK else causes.NoArcInTime(by_frame)
