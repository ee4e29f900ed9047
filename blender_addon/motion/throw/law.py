"""How throws fly: each is set off, falls to its first contact, and bounces on from there."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..causes import Orbit
from ..collision.triangles import face_normals
from ..collision.world import World
from ..core.actor import Actor, Law, Outcome, Round
from ..core.attachment import surface_velocities
from ..core.view import View
from ..flight.leg import TRAITS, Leg, Legs, launch
from ..flight.recorder import FlightRecorder
from ..flight.solver import Flights, FlightSolver
from ..numeric.quaternions import rotate
from ..numeric.vectors import ZERO, Array, cross, dot, length, normalize, perpendicular, reject
from ..tolerances import SAG
from ..work import Work
from .arcs import aim_of, plan
from .ballistics import orbit
from .review import Review
from .settings import PHYSICS_STEP, Facing, Launch, Throw

_GLANCE = 1e-4  # Seconds over which a planet's velocity is taken.
_ON_FACE = 1 - 1e-9  # The cosine between a contact's normal and its face's, unless it is on an edge.


def run(actors: Sequence[Actor[Throw]], view: View, _round: Round) -> Work[list[Outcome]]:
    yield from view.load()
    legs, solver, planner = launch(actors, view), FlightSolver(view), partial(plan, view=view)
    recorder = FlightRecorder(legs, solver)
    review = Review(recorder, solver)
    for leg in legs:
        _set_off(leg, view, recorder.outcome(leg))
    _aim_by_speed(legs.take(np.flatnonzero(legs.each(_is_aimed_by_speed))), view, review)
    flights = yield from solver.fly_on_time(legs, planner)
    yield from review.check_schedule(flights)
    bounces = legs.setting(lambda throw: throw.bounces)
    while True:
        bouncing = (flights.contacts.collider >= 0) & (bounces > 0)
        yield from recorder.enter(flights, bouncing)
        if not bouncing.any():
            return recorder.close(review.explain)
        yield None
        rebounds, bounces = _rebound(flights, np.flatnonzero(bouncing), view.world), bounces[bouncing] - 1
        flights = yield from solver.fly(rebounds, (yield from planner(rebounds)))


LAW = Law(TRAITS, run)


def _set_off(leg: Leg[Throw], view: View, outcome: Outcome) -> None:
    """Gives a leg its spin, and its velocity unless that has to be aimed."""
    actor, throw = leg.actor, leg.actor.settings
    leg.spin = throw.spin
    if throw.laps and actor.planet and np.isfinite(leg.arrival):  # It starts beside its target.
        leg.armed = leg.arrival - (leg.arrival - leg.time) / (throw.laps + 2)
    if actor.spawn and actor.spawn.velocity is not None:
        leg.velocity = actor.spawn.velocity
    elif throw.launch is Launch.VELOCITY:
        leg.velocity = leg.velocity + throw.velocity
    elif throw.launch is Launch.FORCE:
        leg.velocity = leg.velocity + throw.force * PHYSICS_STEP / throw.mass
    elif throw.launch is Launch.SPEED and not leg.target:
        leg.velocity = leg.velocity + leg.nose * throw.speed
    elif throw.launch is Launch.ORBIT:
        center, later = view.planet_center(actor.planet).at(leg.time + np.array([0, _GLANCE]))
        up = normalize(leg.location - center, perpendicular(leg.nose))
        speed, period = orbit(actor.pull, float(length(leg.location - center)))
        outcome.facts.append(Orbit(speed, period))
        leg.velocity = normalize(reject(leg.nose, up), perpendicular(up)) * speed + (later - center) / _GLANCE


def _is_aimed_by_speed(leg: Leg[Throw]) -> bool:
    is_sent = leg.actor.spawn and leg.actor.spawn.velocity is not None
    return leg.actor.settings.launch is Launch.SPEED and leg.target is not None and not is_sent


def _aim_by_speed(legs: Legs[Throw], view: View, review: Review) -> None:
    """One that cannot reach its target leaves as the slowest throw that does would."""
    if not legs:
        return
    aim, high = aim_of(legs, view), legs.setting(lambda throw: throw.use_high_arc)
    seconds, needs = aim.by_speed(legs.setting(lambda throw: throw.speed), high)
    for leg, velocity, need in zip(legs, aim.by_time(seconds)[0], needs, strict=True):
        leg.velocity = velocity
        if not np.isnan(need):
            leg.velocity = normalize(velocity) * leg.actor.settings.speed
            review.falls_short(leg, need)


def _rebound(flights: Flights[Throw], rows: Array, world: World) -> Legs[Throw]:
    """The legs that begin at some flights' contacts."""
    legs, paths, contacts = flights.legs.take(rows), flights.paths, flights.contacts.take(rows)
    time, normal = contacts.time, contacts.normal
    incoming, surface = paths.velocities_at(rows, time), surface_velocities(world, contacts)
    along, away = _reflect(legs, incoming - surface, normal)
    velocity = surface + along + normal * away[:, None]
    location, rotation, spin = paths.locations(rows, time), paths.rotations(rows, time), paths.spin[rows]
    # A sweep excuses a body that starts a hair inside a face, but not inside an edge, so it starts clear.
    # So does one with no thickness, which would be wholly behind the face, and so shut in.
    corners = world.corners(contacts.collider, contacts.triangle, time)
    middle = location + rotate(rotation, legs.each(lambda leg: leg.body.vertices.mean(axis=0)))
    on_face = np.abs(dot(face_normals(corners), normal)) >= _ON_FACE
    clear = np.where(on_face, dot(middle - corners[:, 0], normal), 0)
    location += normal * np.maximum(2 * SAG - clear, 0)[:, None]
    # A spin that would drive the touching corner back in stops.
    digs = dot(cross(spin, contacts.point - location), normal) < -away / 2
    arrows = legs.setting(lambda throw: throw.facing is Facing.VELOCITY)
    nose = np.where(arrows[:, None], normalize(incoming), legs.nose)
    return Legs(
        replace(
            leg,
            time=time[i],
            arrival=np.nan,
            location=location[i],
            rotation=rotation[i],
            nose=nose[i],
            velocity=velocity[i],
            spin=ZERO if digs[i] else spin[i],
            outside=normal[i],
        )
        for i, leg in enumerate(legs)
    )


def _reflect(legs: Legs[Throw], relative: Array, normal: Array) -> tuple[Array, Array]:
    """The velocity along a surface and the speed away from it that a bounce leaves."""
    restitution, friction = legs.setting(lambda throw: (throw.restitution, throw.friction)).T
    outward = dot(relative, normal)
    away = np.abs(outward) * np.where(outward < 0, restitution, 1)
    return reject(relative, normal) * (1 - friction)[:, None], away
