"""The order in which laws run: a topological sort of the dependency graph, in batches of one law each."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from ..core.actor import AnyActor, Law, Wait
from ..errors import PlaybakeError
from .graph import Edge, Graph, reachable

Actors = Mapping[str, AnyActor]


def waves(actors: Actors, graph: Graph) -> list[list[AnyActor]]:
    """Returns batches of one law each, in the order in which to run them.

    Obstacles go first. Any other actor that an obstacle waits for runs twice: once early, and again when all
    the obstacles are in place. Actors that aim at each other in a cycle get their lockstep law.
    """
    awaited = _awaited(actors, graph)
    while cycle := _cycle(awaited):
        actors = {**actors, **_in_lockstep(cycle, actors, graph)}
        awaited = _awaited(actors, graph)
    obstacles = {name for name, actor in actors.items() if actor.law.is_obstacle}
    early = reachable(obstacles, awaited.__getitem__)
    return _batches(early, awaited, actors) + _batches(actors.keys() - obstacles, awaited, actors)


def waits_for(name: str, other: str, actors: Actors, graph: Graph) -> bool:
    """Returns whether an actor is another, or needs that one's future by way of any others."""
    return other in reachable([name], lambda each: _leaders(actors[each], actors, graph, Edge.BY_FOLLOWER))


def _leaders(actor: AnyActor, actors: Actors, graph: Graph, indirect: Edge) -> set[str]:
    """Returns the actors that must run before one can: those that carry it, or take its goals away."""
    peers = actor.law if actor.law.waits_for is Wait.PEERS else None
    aimed = graph.sources(actor.name, Edge.AIMS_AT | indirect) & actors.keys()
    aimed = {name for name in aimed if actors[name].law.travels and actors[name].law is not peers}
    return aimed | (graph.sources(actor.name, Edge.CARRIES | indirect) & actors.keys())


def _awaited(actors: Actors, graph: Graph) -> dict[str, set[str]]:
    """Returns the actors that each one waits for. Peers run as one, so they share theirs."""
    awaited = {name: _leaders(actor, actors, graph, Edge(0)) for name, actor in sorted(actors.items())}
    for name, direct in awaited.items():
        # A link through a follower never closes a cycle. The follower is then seen as it is unbaked.
        indirect = _leaders(actors[name], actors, graph, Edge.BY_FOLLOWER) - direct
        direct |= {leader for leader in indirect if not waits_for(leader, name, actors, graph)}
    for law in {actor.law for actor in actors.values() if actor.law.waits_for is Wait.PEERS}:
        peers = {name for name in awaited if actors[name].law is law}
        awaited.update(dict.fromkeys(peers, set().union(*(awaited[name] for name in peers)) - peers))
    return awaited


def _cycle(awaited: Mapping[str, set[str]]) -> list[str]:
    try:
        TopologicalSorter(awaited).prepare()
    except CycleError as error:
        return sorted(set(error.args[1]))
    return []


def _in_lockstep(cycle: list[str], actors: Actors, graph: Graph) -> dict[str, AnyActor]:
    """Returns the actors of a cycle and their peers, all with one law. Any other cycle is refused."""
    laws = [actors[name].law for name in cycle]
    together = [law.lockstep or law for law in laws]
    is_carried = any(graph.sources(name, Edge.CARRIES).intersection(cycle) for name in cycle)
    if is_carried or any(law.waits_for is not Wait.PEERS or law.run != together[0].run for law in together):
        raise PlaybakeError(
            f"{', '.join(cycle[:-1])} and {cycle[-1]} each need the other's future, as target or parent: "
            "clear the Target of one, or animate it by hand"
        )
    grouped = {law for law in laws if law.waits_for is Wait.PEERS}
    law = replace(together[0])  # A copy is another law, so that the cycle is a batch of its own.
    return {
        name: replace(actor, law=law)
        for name, actor in actors.items()
        if name in cycle or actor.law in grouped
    }


def _batches(names: Collection[str], awaited: Mapping[str, set[str]], actors: Actors) -> list[list[AnyActor]]:
    pending = dict.fromkeys(sorted(names))
    batches = []
    while pending:
        ready = [actors[name] for name in pending if pending.keys().isdisjoint(awaited[name])]
        law = min((actor.law for actor in ready), key=_rank)
        batches.append([actor for actor in ready if actor.law is law])
        for actor in batches[-1]:
            del pending[actor.name]
    return batches


def _rank(law: Law) -> tuple[bool, Wait]:
    """Actors that stay in place go last, so that all that can block their sight has moved."""
    return not law.travels, law.waits_for
