"""How throws fly: each is set off, falls to its first contact, and bounces or rolls on from there."""

from collections.abc import Sequence

import numpy as np

from ..collision.triangles import face_normals
from ..collision.world import World
from ..core.actor import Actor, Outcome, Round
from ..core.attachment import surface_velocities
from ..core.notes import FirstRotation
from ..core.view import View
from ..flight.ballistics import rebound
from ..flight.leg import Leg, Legs, flight_law, launch
from ..flight.recorder import FlightRecorder
from ..flight.settings import OnHit
from ..flight.solver import Flights, FlightSolver
from ..numeric.quaternions import rotate
from ..numeric.vectors import ZERO, Array, cross, dot, normalize
from ..tolerances import SAG
from ..work import Work
from . import roll
from .arcs import plan
from .handover import hand_over, with_switch
from .launching import aim_by_apex, aim_by_speed, aimed_by, apex_handle, fly_tumbling, set_off
from .review import check, explain
from .settings import Facing, Launch, Throw

_ON_FACE = 1 - 1e-9  # The cosine between a contact's normal and its face's, unless it is on an edge.


def run(actors: Sequence[Actor[Throw]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.load()
    legs = launch(actors, view)
    solver = FlightSolver(view)
    recorder = FlightRecorder(legs, solver)
    for leg in legs:
        set_off(leg, view, recorder.outcome(leg))
    if by_speed := aimed_by(Launch.SPEED, legs):
        yield from aim_by_speed(by_speed, recorder, view)
    if lobs := aimed_by(Launch.APEX, legs):
        yield from aim_by_apex(lobs, lobs.setting(lambda throw: throw.apex), solver)
    flights = yield from fly_tumbling(legs, solver)
    for lead in {lob.actor.model: lob for lob in reversed(lobs)}.values():
        recorder.outcome(lead).note(apex_handle(flights, legs.index(lead), view))
    yield from check(flights, recorder, solver)
    _point_arrows(flights, recorder)
    roll.begin(flights, _ending(flights, OnHit.ROLL), recorder)
    bounces = np.where(legs.on_hit_is(OnHit.ROLL), 0, legs.setting(lambda throw: throw.bounces))
    while True:
        bouncing = (flights.contacts.collider >= 0) & (bounces > 0)
        yield from recorder.record_legs(flights, bouncing)
        rigid = _ending(flights, OnHit.RIGID_BODY)
        hand_over(flights.take(rigid[~bouncing[rigid]]), recorder, view)
        if not bouncing.any():
            break
        yield None
        bounces = bounces[bouncing] - 1
        rebounds = _rebound(flights, np.flatnonzero(bouncing), view.world)
        flights = yield from solver.fly(rebounds, (yield from plan(rebounds, view)))
    return [with_switch(outcome) for outcome in recorder.close(explain)]


LAW = flight_law(run)


def _point_arrows(flights: Flights[Throw], recorder: FlightRecorder[Throw]) -> None:
    """Lets each arrow that is hidden until its start appear pointing along its flight."""
    legs = flights.legs
    rows = np.flatnonzero([leg.actor.hides and leg.actor.settings.facing is Facing.VELOCITY for leg in legs])
    for row, rotation in zip(rows, flights.paths.rotations(rows, legs.time[rows]), strict=True):
        recorder.outcome(legs[row]).note(FirstRotation(rotation))


def _ending(flights: Flights[Throw], on_hit: OnHit) -> Array:
    """Returns the rows of the flights that hit something, and have the given On Hit."""
    return np.flatnonzero(flights.legs.on_hit_is(on_hit) & np.isfinite(flights.contacts.time))


def _rebound(flights: Flights[Throw], rows: Array, world: World) -> Legs[Throw]:
    """Returns the legs that begin as the given flights bounce off what they have hit."""
    legs = Legs(map(Leg.resumed, flights.legs.take(rows), flights.states(rows)))
    contacts = flights.contacts.take(rows)
    normal = contacts.normal
    location = legs.location
    incoming = legs.velocity
    surface = surface_velocities(world, contacts)
    leaving = rebound(incoming - surface, normal, *legs.setting(lambda t: (t.restitution, t.friction)).T)
    # A sweep excuses a body that starts a hair inside a face, but not inside an edge, so the body is moved
    # clear. So is one with no thickness, which would be wholly behind the face, and shut in.
    corners = world.corners(contacts.collider, contacts.triangle, contacts.time)
    middle = location + rotate(legs.rotation, legs.gather(lambda leg: leg.body.vertices.mean(axis=0)))
    on_face = np.abs(dot(face_normals(corners), normal)) >= _ON_FACE
    clear = np.where(on_face, dot(middle - corners[:, 0], normal), 0)
    location += normal * np.maximum(2 * SAG - clear, 0)[:, None]
    # A spin that would drive the touching corner back in stops.
    digs = dot(cross(legs.spin, contacts.point - location), normal) < -dot(leaving, normal) / 2
    arrows = legs.setting(lambda throw: throw.facing is Facing.VELOCITY)
    nose = np.where(arrows[:, None], normalize(incoming), legs.nose)
    for row, leg in enumerate(legs):
        leg.location = location[row]
        leg.nose = nose[row]
        leg.velocity = surface[row] + leaving[row]
        leg.spin = ZERO if digs[row] else leg.spin
    return legs
