"""Where a throw goes over to Blender's rigid body solver.

The solver takes a body's velocity and spin from its last two keyed frames, which must precede the contact.
"""

import math

import numpy as np

from ..causes.throw import HandsOver, SolverIgnoresPlanet
from ..core.actor import Outcome
from ..core.gravity import Gravity
from ..core.notes import Handover
from ..core.output import ANIMATED, Output
from ..core.view import View
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights
from ..numeric.vectors import dot, length
from ..tolerances import FAR, KEY_GAP, TINY
from .settings import Throw

_RUN_UP = 2  # Frames. The solver is built on its second frame, and sees no motion before that.
_GROUND = -0.5  # The cosine between down and a face's normal, below which the face is ground.
_MOST_SUBSTEPS = 1000  # Blender allows more, but nobody would wait for them.


def hand_over(flights: Flights[Throw], recorder: FlightRecorder[Throw], view: View) -> None:
    """Notes the handover of flights that end in a contact."""
    if not (legs := flights.legs):
        return
    world = view.world
    clock = view.clock
    contacts = flights.contacts
    places = flights.paths.locations(np.arange(len(legs)), contacts.time)
    velocities = flights.paths.velocities_at(np.arange(len(legs)), contacts.time)
    down = -Gravity([leg.actor for leg in legs], view).ups(places, contacts.time)
    masks = world.masks([leg.meets for leg in legs])
    floors = world.ray_cast(places, places + down * FAR, contacts.time, masks)
    for row, leg in enumerate(legs):
        touches = clock.frame(contacts.time[row])
        frame = max(math.ceil(touches - KEY_GAP) - 1, math.ceil(clock.frame(leg.actor.start)) + _RUN_UP)
        if frame > touches:
            # The flight was too brief, so the body goes on: along the ground, or into anything else.
            normal = contacts.normal[row]
            velocity = velocities[row]
            if dot(normal, down[row]) < _GROUND:
                velocity = velocity - normal * min(dot(velocity, normal), 0)
            frames = np.arange(math.floor(touches) + 1.0, frame + 1)
            times = clock.time(frames)
            slid = places[row] + velocity * (times - contacts.time[row])[:, None]
            recorder.add_keys(leg, frames, slid, flights.paths.rotations(np.full(len(frames), row), times))
        thickness = leg.body.radius or float(np.sort(leg.actor.body(view).half_size)[1])
        travel = float(length(velocities[row])) * clock.frame_length(float(contacts.time[row]))
        substeps = math.ceil(min(travel / (thickness + TINY), _MOST_SUBSTEPS))
        met = dict.fromkeys(world.name(c) for c in (contacts.collider[row], floors.collider[row]) if c >= 0)
        outcome = recorder.outcome(leg)
        outcome.note(Handover(frame, leg.actor.settings.mass, bool(leg.body.radius), substeps, tuple(met)))
        outcome.facts.append(HandsOver(frame))
        if leg.actor.planets:
            outcome.warn(SolverIgnoresPlanet())


def with_switch(outcome: Outcome) -> Outcome:
    """Adds the keys that switch a body from its animation to the solver."""
    if handover := outcome.get(Handover):
        output = outcome.outputs[outcome.actor.name]
        frames = np.union1d(output.frames, [handover.frame + 1])
        rows = np.minimum(np.arange(len(frames)), len(output.frames) - 1)
        values = {path: column[rows] for path, column in output.values.items()}
        values[ANIMATED] = np.where(frames < handover.frame + 1, 1.0, 0.0)[:, None]
        outcome.outputs[outcome.actor.name] = Output(frames, values)
    return outcome
