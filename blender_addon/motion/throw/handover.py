"""Where a throw goes over to Blender's rigid body solver.

That takes a body's velocity and spin from its last two keyed frames, so those must be before the contact.
"""

import math

import numpy as np

from ..causes.throw import HandsOver, SolverIgnoresPlanet
from ..core.actor import Outcome
from ..core.gravity import Gravity
from ..core.notes import Handover
from ..core.output import ANIMATED, Output
from ..core.shapes import BodyShape
from ..core.view import View
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights
from ..numeric.vectors import dot, length
from ..tolerances import FAR, KEY_GAP, TINY
from .settings import Throw

_RUN_UP = 2  # Frames. The solver is built on its second frame, and sees no motion before that.
_GROUND = -0.5  # The cosine between the way down and the normal of what bears a body.
_MOST_SUBSTEPS = 1000  # Blender allows more, but nobody would wait for them.


def hand_over(flights: Flights[Throw], recorder: FlightRecorder[Throw], view: View) -> None:
    """For flights that end in a contact."""
    if not (legs := flights.legs):
        return
    world, clock, contacts, each = view.world, view.clock, flights.contacts, np.arange(len(legs))
    places, velocities = (
        at(each, contacts.time) for at in (flights.paths.locations, flights.paths.velocities_at)
    )
    down = -Gravity([leg.actor for leg in legs], view).ups(places, contacts.time)
    floors = world.ray_cast(
        places, places + down * FAR, contacts.time, world.masks([leg.meets for leg in legs])
    )
    for row, leg in enumerate(legs):
        outcome, touches = recorder.outcome(leg), clock.frame(contacts.time[row])
        frame = max(math.ceil(touches - KEY_GAP) - 1, math.ceil(clock.frame(leg.actor.start)) + _RUN_UP)
        if frame > touches:
            # It has flown too briefly, so it goes on: along the ground, or into anything else.
            normal, velocity = contacts.normal[row], velocities[row]
            velocity = velocity - normal * min(dot(velocity, normal), 0) * (dot(normal, down[row]) < _GROUND)
            frames = np.arange(math.floor(touches) + 1.0, frame + 1)
            times, rows = clock.time(frames), np.full(len(frames), row)
            slid = places[row] + velocity * (times - contacts.time[row])[:, None]
            recorder.go_on(leg, frames, slid, flights.paths.rotations(rows, times))
        thinnest = leg.body.radius or float(np.sort(leg.actor.body(view, BodyShape.CONVEX_HULL).half_size)[1])
        substeps = math.ceil(
            min(float(length(velocities[row])) * clock.duration(1) / (thinnest + TINY), _MOST_SUBSTEPS)
        )
        met = dict.fromkeys(
            world.name(one) for one in (contacts.collider[row], floors.collider[row]) if one >= 0
        )
        outcome.note(Handover(frame, leg.actor.settings.mass, bool(leg.body.radius), substeps, tuple(met)))
        outcome.facts.append(HandsOver(frame))
        if leg.actor.planets:
            outcome.warn(SolverIgnoresPlanet())


def with_switch(outcome: Outcome) -> Outcome:
    """Adds the keys that let go of it."""
    if handover := outcome.get(Handover):
        output = outcome.outputs[outcome.actor.name]
        frames = np.union1d(output.frames, [handover.frame + 1])
        values = {
            path: each[np.minimum(np.arange(len(frames)), len(each) - 1)]
            for path, each in output.values.items()
        }
        values[ANIMATED] = (frames < handover.frame + 1)[:, None] * 1.0
        outcome.outputs[outcome.actor.name] = Output(frames, values)
    return outcome
