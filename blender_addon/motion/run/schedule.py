"""Who needs whose future, and so in what order behaviors run."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from ..core.actor import AnyActor, Law, Wait
from ..core.hierarchy import Hierarchy
from ..errors import PlaybakeError
from ..node import Node, ParentSpace, Posable

Actors = Mapping[str, AnyActor]


def movers(
    actor: AnyActor, hierarchy: Hierarchy, nodes: Iterable[Node], by_follower: bool = True
) -> set[str]:
    """The objects with a behavior, other than `actor`, that move some nodes, maybe also `by_follower`."""
    found: set[str] = set()
    for node in nodes:
        above = (hierarchy.bone_actors.get(each, each) for each in hierarchy.chain(node))
        found.update(filter(hierarchy.roots.__contains__, above))
        if by_follower and hierarchy.followers:
            found |= hierarchy.followed(ParentSpace(actor.name) if node == actor.name else node)
    return found - {actor.name}


def leaders(actor: AnyActor, hierarchy: Hierarchy) -> set[str]:
    """The objects with a behavior that move an actor, its goals or its planet."""
    return movers(actor, hierarchy, filter(None, (*_bearers(actor), *actor.goals(), *actor.planet_names())))


def depends_on(name: str, other: str, actors: Actors, hierarchy: Hierarchy) -> bool:
    """Whether an actor is another, or needs that one's future by way of any others."""
    found, pending = {name}, [name]
    while pending:
        pending += (more := needs(actors[pending.pop()], actors, hierarchy) - found)
        found |= more
    return other in found


def _bearers(actor: AnyActor) -> tuple[Posable, ...]:
    return *actor.carriers(), *actor.needs.posed


def needs(actor: AnyActor, actors: Actors, hierarchy: Hierarchy, by_follower: bool = True) -> set[str]:
    """The actors that must run before one can: those that carry it, and those that take its goals away."""
    aimed = movers(actor, hierarchy, (*actor.goals(), *actor.planet_names()), by_follower) & actors.keys()
    peers = actor.law if actor.law.waits_for is Wait.PEERS else None
    ahead = {name for name in aimed if actors[name].law.travels and actors[name].law is not peers}
    return ahead | (movers(actor, hierarchy, _bearers(actor), by_follower) & actors.keys())


def waves(actors: Actors, hierarchy: Hierarchy) -> list[list[AnyActor]]:
    """Batches of one law each, in the order in which to run them.

    Obstacles go first. Any other actor that one of them waits for runs twice: once early, and again when
    they are all in place.
    """
    wanted = {name: needs(actor, actors, hierarchy, False) for name, actor in sorted(actors.items())}
    for name in wanted if hierarchy.followers else ():  # In a circle, a follower is seen as it is unbaked.
        more = needs(actors[name], actors, hierarchy) - wanted[name]
        wanted[name] |= {each for each in more if not depends_on(each, name, actors, hierarchy)}
    for law in {actor.law for actor in actors.values() if actor.law.waits_for is Wait.PEERS}:
        peers = {name for name in wanted if actors[name].law is law}
        wanted.update(dict.fromkeys(peers, set().union(*(wanted[name] for name in peers)) - peers))
    try:
        order = list(TopologicalSorter(wanted).static_order())
    except CycleError as circle:
        *others, last = sorted(set(circle.args[1]))
        raise PlaybakeError(
            f"{', '.join(others)} and {last} each need the other's future, as target or parent: "
            "clear the Target of one, or animate it by hand"
        ) from None
    late = {name for name in wanted if not actors[name].law.is_obstacle}
    early = set(wanted) - late
    for name in reversed(order):
        if name in early:
            early |= wanted[name]
    return _batches(early, wanted, actors) + _batches(late, wanted, actors)


def _batches(names: Collection[str], wanted: Mapping[str, set[str]], actors: Actors) -> list[list[AnyActor]]:
    pending, batches = dict.fromkeys(sorted(names)), []
    while pending:
        ready = [actors[name] for name in pending if pending.keys().isdisjoint(wanted[name])]
        law = min((actor.law for actor in ready), key=lambda law: _rank(law))
        batches.append([actor for actor in ready if actor.law is law])
        for actor in batches[-1]:
            del pending[actor.name]
    return batches


def _rank(traits: Law) -> tuple[bool, Wait]:
    """Those that only turn go last, so that all that can block their sight is in place."""
    return not traits.travels, traits.waits_for
