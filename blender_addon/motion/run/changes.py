"""What has changed in a simulation since an actor last ran, and whether that can matter to the actor."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..core.actor import AnyActor, Outcome, Wait
from ..core.notes import LastInfluence
from ..node import object_of
from .graph import Edge
from .reach import Region
from .state import SimState

_SAME_POSE = 1e-9  # Matrices that differ by less than this come from the same sums in another order.


@dataclass
class Changes:
    names: set[str] = field(default_factory=set)
    """The objects whose motion or fate has changed."""
    regions: list[Region] = field(default_factory=list)
    """The regions of the obstacles among those."""

    @classmethod
    def merged(cls, parts: Iterable["Changes"]) -> "Changes":
        whole = cls()
        for part in parts:
            whole.names |= part.names
            whole.regions += part.regions
        return whole


def affects_obstacles(changed: set[str], wave: Sequence[AnyActor], state: SimState) -> bool:
    """Returns whether changes to some objects can matter to a wave of obstacles."""
    view = state.view
    law = wave[0].law
    heeded = set().union(*(state.graph.sources(actor.name, Edge.LEADS | Edge.FIRES_AT) for actor in wave))
    if law.waits_for is Wait.PEERS:
        heeded.update(actor.name for actor in wave)
    # Walkers ignore moving actors, except their own goals, parents and crowd.
    obstacles = view.blockers if law.waits_for is Wait.OBSTACLES else view.blockers - view.travelers
    changed = changed & (obstacles | state.hierarchy.all_parts(heeded))
    # A peer that had stopped affecting the others before it died changes nothing by dying.
    notes = ((actor.name, state.outcomes[actor.name].get(LastInfluence)) for actor in wave)
    unnoticed = (name for name, last in notes if last and last.time <= state.fates.death(name) < np.inf)
    return bool(changed - state.hierarchy.all_parts(unnoticed))


def involves(flight: Outcome, names: Collection[str], state: SimState) -> bool:
    """Returns whether a flight leaves from, aims at or touches any of the given objects."""
    actor = flight.actor
    involved = {*(event.other for event in flight.events), *map(object_of, actor.goals())}
    involved.update(actor.planet_names())
    if not actor.spawn:
        involved |= state.graph.sources(actor.name, Edge.CARRIES)
        involved.update([] if actor.name in state.timelines else [actor.name])
    return not involved.isdisjoint(names)


def is_same_shot(old: AnyActor, new: AnyActor) -> bool:
    return old is new or bool(
        old.spawn
        and new.spawn
        and (old.start, old.target) == (new.start, new.target)
        and np.abs(old.spawn.matrix - new.spawn.matrix).max() <= _SAME_POSE
    )
