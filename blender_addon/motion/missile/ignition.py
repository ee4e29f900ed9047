"""A missile's drop before its motor lights, and the thrust that tells of it."""

import math
from dataclasses import replace

import numpy as np

from ..core.actor import Outcome
from ..core.output import THRUST, Output
from ..core.time_map import Clock
from ..flight.ballistics import TICK, fall_evenly
from ..flight.leg import Legs
from ..flight.paths import Paths
from ..flight.recorder import FlightRecorder
from ..flight.settings import OnHit
from ..flight.solver import FlightSolver
from ..numeric.quaternions import basis, rotate
from ..numeric.vectors import ZERO, transform_vector
from ..work import Work
from .settings import Missile


def drop(legs: Legs[Missile], solver: FlightSolver, recorder: FlightRecorder[Missile]) -> Work[Legs[Missile]]:
    """Lets those fall that wait to light, and returns the legs that begin as each does."""
    waits = legs.setting(lambda missile: missile.ignition)
    if not len(rows := np.flatnonzero(waits)):
        return legs
    some, waits, view = legs.take(rows), waits[rows], solver.view
    axes = basis(some.nose, rotate(some.rotation, some.each(lambda leg: leg.actor.top)))
    first = some.velocity + transform_vector(axes, some.setting(lambda missile: missile.eject_velocity))
    steps = (
        math.ceil(min(waits.max(), view.clock.end - view.clock.begin) / TICK) if view.gravity.varies else 1
    )
    seconds = waits[:, None] * np.linspace(0, 1, steps + 1)
    knots = fall_evenly(some.location, first, view.gravity, some.time, 0 * waits, seconds)
    places, last, lights = knots[0][:, -1], knots[1][:, -1], some.time + waits
    noses = some.nose[:, None].repeat(steps + 1, axis=1)
    falls = Legs(
        replace(leg, until=min(leg.until, time), arrival=np.nan, aim=ZERO)
        for leg, time in zip(some, lights.tolist(), strict=True)
    )
    flights = yield from solver.fly(
        falls, Paths.through(some.time, waits / steps, knots, noses, (some.nose, some.rotation))
    )
    is_whole = np.isinf(flights.contacts.time) | some.setting(lambda missile: missile.on_hit is OnHit.PASS)
    lit = is_whole & (lights < np.minimum(some.until, view.clock.end))
    yield from recorder.enter(flights, lighting=lit)
    after = {
        leg: replace(leg, time=lights[i], location=places[i], velocity=last[i]) if lit[i] else None
        for i, leg in enumerate(some)
    }
    return Legs(filter(None, (after.get(leg, leg) for leg in legs)))


def add_thrust(outcome: Outcome, lights: float, clock: Clock) -> None:
    """`lights` is infinite for one that never gets so far."""
    output = outcome.outputs[outcome.actor.name]
    thrust = (output.frames >= (clock.frame(lights) if lights < np.inf else lights))[:, None].astype(float)
    outcome.outputs[outcome.actor.name] = Output(output.frames, {**output.values, THRUST: thrust})
