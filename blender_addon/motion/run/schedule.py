"""Who needs whose future, and so in what order behaviors run."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from ..core.actor import Actor, Role
from ..core.hierarchy import Hierarchy
from ..errors import PlaybakeError

Cast = Mapping[str, Actor[Any]]


def movers(actor: Actor[Any], hierarchy: Hierarchy, nodes: Iterable[str]) -> set[str]:
    """The objects with a behavior, other than `actor`, that move some nodes."""
    return {name for node in nodes for name in hierarchy.lineage(node) if name in hierarchy.roots} - {
        actor.name
    }


def needs(actor: Actor[Any], cast: Cast, hierarchy: Hierarchy) -> set[str]:
    """The actors that must run before one can."""
    waits = {Role.WATCHES} | ({Role.TAKES_TURNS} if actor.law.role is Role.TAKES_TURNS else set())
    aimed = movers(actor, hierarchy, filter(None, (*actor.goals(), actor.planet))) & cast.keys()
    return {name for name in aimed if cast[name].law.role not in waits} | (
        movers(actor, hierarchy, [actor.name]) & cast.keys()
    )


def waves(cast: Cast, hierarchy: Hierarchy) -> list[list[Actor[Any]]]:
    """Batches of one law each, in the order in which to run them.

    A flight that a walker or turret waits for runs twice: once early, and again when they are in place.
    """
    wanted = {name: needs(actor, cast, hierarchy) for name, actor in sorted(cast.items())}
    together = [name for name in wanted if cast[name].law.role is Role.TAKES_TURNS]
    shared = set().union(*(wanted[name] for name in together)) - set(together)
    wanted.update(dict.fromkeys(together, shared))
    try:
        order = list(TopologicalSorter(wanted).static_order())
    except CycleError as circle:
        *others, last = sorted(set(circle.args[1]))
        raise PlaybakeError(
            f"{', '.join(others)} and {last} each need the other's future, as target or parent: "
            "clear the Target of one, or animate it by hand"
        ) from None
    flights = {name for name in wanted if cast[name].law.role is Role.FLIES}
    early = set(wanted) - flights
    for name in reversed(order):
        if name in early:
            early |= wanted[name]
    return _batches(early, wanted, cast) + _batches(flights, wanted, cast)


def _batches(names: Collection[str], wanted: Mapping[str, set[str]], cast: Cast) -> list[list[Actor[Any]]]:
    pending, batches = dict.fromkeys(sorted(names)), []
    while pending:
        ready = [cast[name] for name in pending if pending.keys().isdisjoint(wanted[name])]
        # Turrets go last, so that all that can block their sight is in place.
        law = min((actor.law for actor in ready), key=lambda law: (law.role is Role.WATCHES, law.role))
        batches.append([actor for actor in ready if actor.law is law])
        for actor in batches[-1]:
            del pending[actor.name]
    return batches
