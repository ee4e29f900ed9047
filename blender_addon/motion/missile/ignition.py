"""A missile's drop before its motor lights, and the thrust property that shows when it has."""

import math
from dataclasses import replace

import numpy as np

from ..core.actor import Outcome
from ..core.output import THRUST, Output
from ..core.time_map import Clock
from ..flight.ballistics import TICK, fall_uniform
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
    """Drops the missiles that have an Ignition time, and returns the legs of powered flight."""
    waits = legs.setting(lambda missile: missile.ignition)
    rows = np.flatnonzero(waits)
    if not len(rows):
        return legs
    view = solver.view
    dropped = legs.take(rows)
    waits = waits[rows]
    axes = basis(dropped.nose, rotate(dropped.rotation, dropped.gather(lambda leg: leg.actor.top)))
    eject = transform_vector(axes, dropped.setting(lambda missile: missile.eject_velocity))
    longest = min(waits.max(), view.clock.end - view.clock.begin)
    steps = math.ceil(longest / TICK) if view.gravity.varies else 1
    seconds = waits[:, None] * np.linspace(0, 1, steps + 1)
    positions, velocities = knots = fall_uniform(
        dropped.location, dropped.velocity + eject, view.gravity, dropped.time, np.zeros(len(rows)), seconds
    )
    lights = dropped.time + waits
    noses = dropped.nose[:, None].repeat(steps + 1, axis=1)
    falls = Legs(
        replace(leg, until=min(leg.until, time), arrival=np.nan, aim=ZERO)
        for leg, time in zip(dropped, lights.tolist(), strict=True)
    )
    paths = Paths.through(dropped.time, waits / steps, knots, noses, (dropped.nose, dropped.rotation))
    flights = yield from solver.fly(falls, paths)
    survives = np.isinf(flights.contacts.time) | dropped.setting(lambda missile: missile.on_hit is OnHit.PASS)
    lit = survives & (lights < np.minimum(dropped.until, view.clock.end))
    yield from recorder.record_legs(flights, igniting=lit)
    powered = {
        leg: replace(leg, time=lights[i], location=positions[i, -1], velocity=velocities[i, -1])
        for i, leg in enumerate(dropped)
        if lit[i]
    }
    return Legs(powered.get(leg, leg) for leg in legs if leg in powered or not leg.actor.settings.ignition)


def add_thrust(outcome: Outcome, lights: float, clock: Clock) -> None:
    """Keys the thrust to 1 from the time `lights`, which is infinite for a missile that never lights."""
    output = outcome.outputs[outcome.actor.name]
    first_frame = clock.frame(lights) if lights < np.inf else np.inf
    thrust = np.where(output.frames >= first_frame, 1.0, 0.0)[:, None]
    outcome.outputs[outcome.actor.name] = Output(output.frames, {**output.values, THRUST: thrust})
