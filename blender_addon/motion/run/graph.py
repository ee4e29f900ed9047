"""The dependency graph: which objects each actor depends on, and in what way.

The graph decides who takes part in a simulation, the order of the laws, what runs again after a death or an
edit, and what is baked and cleared together.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import Flag, auto
from functools import cached_property
from typing import TypeVar

from ..core.actor import AnyActor, Law, Wait
from ..core.cues import PhaseKey
from ..core.hierarchy import Hierarchy
from ..node import Node, ParentSpace

T = TypeVar("T")


class Edge(Flag):
    """Why an actor depends on an object. A query passes the kinds of edge that it follows."""

    CARRIES = auto()
    """The object moves the place that the actor starts from, or a part that it poses."""
    AIMS_AT = auto()
    """The object moves one of the actor's goals or planets."""
    FIRES_AT = auto()
    """The object moves the actor's ammo or its goals, or launches shots that the actor aims at."""
    VIEWS = auto()
    """The object moves what the actor films or looks at, which it needs only once the laws have run."""
    BY_FOLLOWER = auto()
    """Goes with one of the first three, where the object acts through a constraint, driver or modifier."""
    BLOCKS = auto()
    """The object is an obstacle that the actor's law waits for."""
    PEER = auto()
    """The two are stepped in lockstep."""
    SHARES_RIG = auto()
    """Both are keyed on one rig, which can hold only one bake."""
    MAY_AFFECT = auto()
    """Something in the scene has health or cues, so any actor may turn out to matter to any other."""
    TOUCHES = auto()
    """The object moves something that the actor met. This and the next are known once the laws have run."""
    DAMAGES = auto()
    """One of the two helps to destroy the other, vanishes along with it, or is its wreck."""
    CUES = auto()
    """One of the two fires a cue of the other."""

    LEADS = CARRIES | AIMS_AT | BY_FOLLOWER
    MOVES = LEADS | FIRES_AT | BLOCKS | PEER
    """All the edges by which one actor's motion can change another's."""


def reachable(names: Iterable[T], neighbors: Callable[[T], Iterable[T]]) -> set[T]:
    """Returns the given names, and all that any chain of neighbors leads to."""
    found = set(names)
    pending = list(found)
    while pending:
        added = set(neighbors(pending.pop())) - found
        found |= added
        pending += added
    return found


class Graph:
    """Typed edges from each actor to its sources. `laws` has the first law of every actor."""

    def __init__(self, hierarchy: Hierarchy, laws: Mapping[str, Law], has_feedback: bool) -> None:
        self.laws = laws
        self._hierarchy = hierarchy
        self._has_feedback = has_feedback
        self._edges: dict[str, dict[Edge, frozenset[str]]] = defaultdict(dict)
        self._phase_edges: dict[PhaseKey, dict[Edge, frozenset[str]]] = {}
        """The edges of each phase alone, for the actors that have cues."""
        for bone, gun in hierarchy.bone_actors.items():
            self.join(gun, {bone.rig, *(laws.keys() & {hierarchy.root(bone.rig)})}, Edge.SHARES_RIG)

    @cached_property
    def _groups(self) -> Mapping[Law | Edge, frozenset[str]]:
        """The sets that many actors depend on. They share these, which keeps the graph linear in size."""
        groups: dict[Law | Edge, list[str]] = defaultdict(list)
        for name, law in self.laws.items():
            groups[law].append(name)
            groups[Edge.MAY_AFFECT].append(name)
            if law.is_obstacle:
                groups[Edge.BLOCKS].append(name)
        return defaultdict(frozenset, {key: frozenset(names) for key, names in groups.items()})

    def add(self, actor: AnyActor) -> None:
        """Adds the edges that an actor's settings make, in all its phases."""
        name = actor.name
        if not actor.cues:
            self._add_phase(name, actor)
            return
        for phase in actor.phases:
            self._edges[name] = self._phase_edges[PhaseKey(name, phase.cue)] = {}
            self._add_phase(name, phase)
        self._edges[name] = {}
        for phase in actor.phases:
            self._add_phase(name, phase)

    def _add_phase(self, name: str, actor: AnyActor) -> None:
        needs = actor.needs
        bearers = (*actor.carriers(), *needs.posed)
        self.link_movers(name, bearers, Edge.CARRIES)
        self.link_movers(name, (*actor.goals(), *actor.planet_names()), Edge.AIMS_AT)
        for shot in (phase for model in needs.projectiles for phase in model.phases):
            self.link_movers(name, (shot.name, *shot.goals(), *shot.planet_names()), Edge.FIRES_AT)
        self.link(name, self._hierarchy.movers(needs.viewed), Edge.VIEWS)
        if actor.law.waits_for is Wait.OBSTACLES:
            self._edges[name][Edge.BLOCKS] = self._groups[Edge.BLOCKS]
        if actor.law.waits_for is Wait.PEERS:
            self._edges[name][Edge.PEER] = self._groups[actor.law]
        if self._has_feedback:
            self._edges[name][Edge.MAY_AFFECT] = self._groups[Edge.MAY_AFFECT]

    def link(self, name: str, sources: Iterable[str], kind: Edge) -> None:
        if added := frozenset(sources) - {name}:
            self._edges[name][kind] = added.union(self._edges[name].get(kind, ()))

    def join(self, name: str, others: Iterable[str], kind: Edge) -> None:
        """Links an object and some others both ways."""
        for other in others:
            self.link(name, [other], kind)
            self.link(other, [name], kind)

    def link_movers(self, name: str, nodes: Collection[Node], kind: Edge) -> None:
        """Links an actor to every object that moves any of the given nodes."""
        hierarchy = self._hierarchy
        chains = (above for node in nodes for above in hierarchy.chain(node))
        self.link(name, (hierarchy.bone_actors.get(above, above) for above in chains), kind)
        for node in nodes if hierarchy.followers else ():
            self.link(
                name, hierarchy.followed(ParentSpace(name) if node == name else node), kind | Edge.BY_FOLLOWER
            )

    def sources(self, name: str, kinds: Edge) -> set[str]:
        """Returns the objects that an actor depends on directly."""
        return set().union(*self._sets(name, kinds))

    def phase_sources(self, key: PhaseKey, kinds: Edge) -> set[str]:
        """Returns the objects that one phase of an actor depends on directly."""
        edges = self._phase_edges.get(key, self._edges.get(key.name, {}))
        return set().union(*(sources for kind, sources in edges.items() if kind in kinds))

    def _sets(self, name: str, kinds: Edge) -> list[frozenset[str]]:
        return [sources for kind, sources in self._edges.get(name, {}).items() if kind in kinds]

    def upstream(self, names: Iterable[str], kinds: Edge) -> set[str]:
        """Returns the given objects, and all that they depend on by any chain of edges."""
        seen: set[frozenset[str]] = set()

        def sources(name: str) -> set[str]:
            unseen = set(self._sets(name, kinds)) - seen
            seen.update(unseen)
            return set().union(*unseen)

        return reachable(names, sources)

    def dependents(self, names: Collection[str], kinds: Edge) -> set[str]:
        """Returns the actors that depend directly on any of the given objects."""
        reached = {sources for name in self._edges for sources in self._sets(name, kinds)}
        reached = {sources for sources in reached if not sources.isdisjoint(names)}
        return {name for name in self._edges if not reached.isdisjoint(self._sets(name, kinds))}

    def downstream(self, names: Iterable[str], kinds: Edge) -> set[str]:
        """Returns the given objects, and all the actors that depend on them by any chain of edges."""
        found = added = set(names)
        while added := self.dependents(added, kinds) - found:
            found = found | added
        return found

    def update(self, other: "Graph", names: Iterable[str]) -> None:
        """Takes over the edges of the actors that took part in a later simulation of the same scene."""
        self._edges.update((name, other._edges[name]) for name in names)
