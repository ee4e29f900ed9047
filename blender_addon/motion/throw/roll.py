"""The phase of a thrown ball from its first contact on, in which it bounces, rolls and comes to rest."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..core.actor import Actor, Outcome, Round, Settings
from ..core.view import View
from ..flight.leg import Leg, Legs, flight_law
from ..flight.misses import Score
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights, FlightSolver
from ..numeric.vectors import Array
from ..work import Work
from .review import explain
from .roll_log import RollLog
from .rolling import Roller
from .settings import Throw


@dataclass(frozen=True, eq=False)
class Roll(Settings):
    flight: Leg[Throw]
    """The leg that brought the ball here, which has its body, its material and its target."""
    score: Score


def begin(flights: Flights[Throw], rows: Array, recorder: FlightRecorder[Throw]) -> None:
    """Triggers a roll for the given flights, at their contacts."""
    for leg, state in zip(flights.legs.take(rows), flights.states(rows), strict=True):
        recorder.outcome(leg).next_phase = leg.actor.then(LAW, Roll(leg, recorder.score(leg)), state)


def run(actors: Sequence[Actor[Roll]], view: View, _round: Round) -> Work[list[Outcome]]:
    flights = Legs(actor.settings.flight for actor in actors)
    recorder = FlightRecorder(flights, FlightSolver(view), [actor.settings.score for actor in actors])
    legs = Legs(actor.settings.flight.resumed(actor.state) for actor in actors if actor.state)
    log = RollLog(legs, recorder, view)
    yield from Roller(legs, log, view).roll()
    yield from log.close()
    return recorder.close(explain)


LAW = flight_law(run)
