"""How flights hold on to what they hit: to stick in it, or to be pushed by it until they vanish."""

from collections.abc import Iterator

import numpy as np

from ..collision.contacts import Contacts
from ..collision.world import World
from ..core.actor import AnyActor
from ..core.attachment import Attachment, overtaken
from ..core.view import View
from ..numeric.vectors import ZERO, Array, normalize
from ..phases import ride
from .leg import AnyLeg
from .solver import AnyFlights


def attachment(leg: AnyLeg, contacts: Contacts, row: int, on_target: bool, world: World) -> Attachment:
    time = contacts.time[row]
    point = contacts.point[row]
    if leg.target and on_target and not leg.target.solid:
        return Attachment(time, leg.target.node, point, ZERO)
    collider = contacts.collider[row]
    source = world.sources[int(world.source[collider])]
    mesh = source.mesh if source.mesh.deforms else None
    matrix = source.matrices[world.instance[collider]]
    node = source.node or source.owner
    return Attachment(time, node, point, contacts.normal[row], mesh, contacts.triangle[row], matrix)


def rides(flights: AnyFlights, rows: Array, view: View) -> Iterator[tuple[int, AnyActor]]:
    """Yields the row and next phase of each body that has stuck, unless it just stays on still scenery."""
    world = view.world
    colliders = flights.contacts.collider[rows]
    struck = set(colliders.tolist()) - {-1}
    still = [c for c in struck if not world.moves[c] and view.is_scenery(world.name(c))]
    is_in_point = flights.on_target[rows] & ~flights.legs.take(rows).has_solid_target
    sinks = flights.legs.take(rows).setting(lambda flight: flight.depth()) > 0
    rows = rows[is_in_point | sinks | ~np.isin(colliders, still)]
    for row, state in zip(rows.tolist(), flights.states(rows), strict=True):
        leg = flights.legs[int(row)]
        hold = attachment(leg, flights.contacts, row, flights.on_target[row], world)
        depth = leg.actor.settings.depth()
        sink = normalize(state.velocity, -state.normal) * depth if depth else None
        yield row, leg.actor.then(ride.LAW, ride.Ride(hold, sink), state)


def pushers(flights: AnyFlights, rows: Array, view: View) -> Iterator[tuple[int, Attachment]]:
    """Yields the row and hold of each vanishing body that a surface would pass over while it still shows."""
    world = view.world
    if len(rows := rows[world.moves[flights.contacts.collider[rows]]]):
        contacts = flights.contacts.take(rows)
        origins = flights.paths.locations(rows, contacts.time)
        for row in rows[overtaken(world, contacts, origins, view.clock)].tolist():
            yield row, attachment(flights.legs[row], flights.contacts, row, flights.on_target[row], world)
