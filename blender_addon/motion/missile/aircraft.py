"""Readies the legs of aircraft, which have no target to hit, and says what goes wrong with them."""

import math

import numpy as np

from ..causes import missile as causes
from ..core.actor import AnyActor
from ..core.view import View
from ..flight.leg import Legs
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights
from ..tolerances import TINY
from ..work import Work
from .cruising import Cruise
from .settings import Guidance, Missile

Cruises = dict[AnyActor, Cruise]
_TAKEOFF = 4  # Times its reach: the run after which an aircraft's tail is clear of the ground that it left.
_LONGEST_TAKEOFF = 0.5  # Seconds.
_OVER = 1.01  # A turn that needs this many times the limit is too tight. A line is not measured more exactly.


def release_targets(legs: Legs[Missile]) -> None:
    """Has aircraft fly on for good, and pass through the leaders that they follow."""
    for leg in (leg for leg in legs if leg.actor.settings.guidance.is_aircraft):
        leg.meets = leg.meets.without(leg.target.parts) if leg.target else leg.meets
        leg.target = None
        leg.until = np.inf


def lay(legs: Legs[Missile], view: View) -> Work[Cruises]:
    """Gives each aircraft an arrival past the scene's end, up to which it weaves and keeps clear."""
    cruises: Cruises = {}
    for leg in (leg for leg in legs if leg.actor.settings.guidance.is_aircraft):
        leg.arrival = view.clock.end + 1
        if not leg.actor.state:
            speed = max(leg.actor.settings.speed_at(leg.time), TINY)
            leg.takeoff = min(_TAKEOFF * leg.body.reach / speed, _LONGEST_TAKEOFF)
        if leg.actor.settings.guidance is Guidance.CRUISE or not leg.actor.target:
            cruises[leg.actor] = Cruise(leg, view)
            leg.course = cruises[leg.actor].course()
            leg.arrival = float(leg.course.times[-1])
            yield None
    return cruises


def review(
    flights: Flights[Missile], cruises: Cruises, recorder: FlightRecorder[Missile], view: View
) -> None:
    """Warns of turns that are too tight for their speed, and of crashes."""
    for leg in (leg for leg in flights.legs if leg.actor.settings.guidance.is_aircraft):
        missile = leg.actor.settings
        outcome = recorder.outcome(leg)
        need, speed, mark, is_paced = cruises[leg.actor].tightest() if leg.course else (0, 0, None, False)
        if mark and need > missile.max_acceleration * _OVER:
            fits = -view.round_up(-speed * math.sqrt(missile.max_acceleration / need))
            paced = causes.TurnTooSharp(view.round_up(need), mark.name)
            outcome.warn(paced if is_paced or not fits else causes.TooFastForTurn(fits, mark.name))
        if missile.guidance is Guidance.FOLLOW and not leg.actor.target:
            outcome.warn(causes.FliesStraight())
        hits = (event for event in outcome.events if event.other and event.normal is not None)
        if crash := next(hits, None):
            outcome.warn(causes.Crashes(str(crash.other), round(view.clock.frame(crash.time), 1)))
