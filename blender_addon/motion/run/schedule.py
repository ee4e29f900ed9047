"""The order in which laws run: a topological sort of the dependency graph, in batches of one law each."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from ..core.actor import AnyActor, Law, Wait, altered
from ..core.cues import PhaseKey
from ..errors import PlaybakeError
from .graph import Edge, Graph, reachable

Stages = Mapping[str, list[AnyActor]]
"""By object, the actors that its phases make, in time order."""
_DIRECT = Edge(0)
_Links = dict[PhaseKey, set[PhaseKey]]


def waves(stages: Stages, graph: Graph) -> list[list[AnyActor]]:
    """Returns batches of one law each, in the order in which to run them.

    Obstacles go first. Any other actor that an obstacle waits for runs twice: once early, and again when all
    the obstacles are in place. Actors that aim at each other in a cycle get their lockstep law. Where a cue
    closes any other cycle, its phase does not wait, and the runner has it catch up in a further round.
    """
    order = _Order(stages, graph)
    while cycle := _cycle(awaited := order.awaited()):
        order.resolve(cycle)
    actors = order.actors
    obstacles = (key for key in actors if stages[key.name][0].is_obstacle)
    early = reachable(obstacles, awaited.__getitem__)
    late = [key for key, actor in actors.items() if not actor.law.is_obstacle]
    return _batches(early, awaited, actors) + _batches(late, awaited, actors)


def waits_for(name: str, other: str, actors: Mapping[str, AnyActor], graph: Graph) -> bool:
    """Returns whether an actor is another, or needs that one's future by way of any others."""
    order = _Order({each: [actor] for each, actor in actors.items()}, graph)
    return order.needs(PhaseKey(name, 0), PhaseKey(other, 0))


class _Order:
    def __init__(self, stages: Stages, graph: Graph) -> None:
        self._stages = stages
        self._graph = graph
        self.actors = {actor.key: actor for name in sorted(stages) for actor in stages[name]}
        self._before = {late.key: early.key for each in stages.values() for early, late in pairwise(each)}
        self._waived: _Links = defaultdict(set)

    def _sources(self, phase: AnyActor, kinds: Edge) -> list[AnyActor]:
        names = self._graph.phase_sources(phase.key, kinds) & self._stages.keys()
        return [self.actors[stage.key] for name in names for stage in self._stages[name]]

    def _leaders(self, key: PhaseKey, phases: Iterable[AnyActor], indirect: Edge = _DIRECT) -> set[PhaseKey]:
        """Returns the actors that must run before some phases: their carriers, and their goals."""
        law = self.actors[key].law
        peers = law if law.waits_for is Wait.PEERS else None
        found: set[PhaseKey] = set()
        for phase in phases:
            aimed = self._sources(phase, Edge.AIMS_AT | indirect)
            found.update(other.key for other in aimed if other.law.travels and other.law is not peers)
            found.update(other.key for other in self._sources(phase, Edge.CARRIES | indirect))
        return found

    def _all_leaders(self, key: PhaseKey, indirect: Edge = _DIRECT) -> set[PhaseKey]:
        actor = self.actors[key]
        found = self._leaders(key, actor.with_sequels, indirect)
        found.update([self._before[key]] if key in self._before else ())
        return found - self._waived[key] if key in self._waived else found

    def _cued_leaders(self, key: PhaseKey) -> set[PhaseKey]:
        """Returns the leaders that an actor has only by its cues."""
        return self._all_leaders(key) - (set() if key.cue else self._leaders(key, [self.actors[key]]))

    def needs(self, key: PhaseKey, other: PhaseKey) -> bool:
        return other in reachable([key], lambda each: self._all_leaders(each, Edge.BY_FOLLOWER))

    def _peers(self) -> dict[Law, set[PhaseKey]]:
        groups = defaultdict(set)
        for key, actor in self.actors.items():
            if actor.law.waits_for is Wait.PEERS:
                groups[actor.law].add(key)
        return groups

    def awaited(self) -> _Links:
        """Returns the actors that each one waits for. Peers run as one, so they share theirs."""
        awaited = {key: self._all_leaders(key) for key in self.actors}
        for key, direct in awaited.items():
            # A link through a follower never closes a cycle. The follower is then seen as it is unbaked.
            indirect = self._all_leaders(key, Edge.BY_FOLLOWER) - direct
            direct |= {leader for leader in indirect if not self.needs(leader, key)}
        for peers in self._peers().values():
            awaited.update(dict.fromkeys(peers, set().union(*(awaited[key] for key in peers)) - peers))
        return awaited

    def resolve(self, cycle: list[PhaseKey]) -> None:
        """Breaks a cycle, by lockstep, at a cue, or by parting peers. Any other cycle is refused."""
        peers = self._peers()
        members = set(cycle).union(*(peers.get(self.actors[key].law, ()) for key in cycle))
        if not (self._step_together(cycle, members) or self._waive(members) or self._split(members)):
            *others, last = sorted({key.name for key in cycle})
            raise PlaybakeError(
                f"{', '.join(others)} and {last} each need the other's future, as target or parent: "
                "clear the Target of one, or animate it by hand"
            )

    def _step_together(self, cycle: list[PhaseKey], members: set[PhaseKey]) -> bool:
        """Gives the actors of a cycle and their peers one law, if one can step them together."""
        actors = [self.actors[key] for key in cycle]
        together = [actor.law.lockstep or actor.law for actor in actors]
        is_carried = any(
            other.key in cycle for actor in actors for other in self._sources(actor, Edge.CARRIES)
        )
        if is_carried or any(
            law.waits_for is not Wait.PEERS or law.run != together[0].run for law in together
        ):
            return False
        law = replace(together[0])  # A copy is another law, so that the cycle is a batch of its own.
        self.actors.update((key, altered(self.actors[key], law=law)) for key in members)
        return True

    def _waive(self, members: set[PhaseKey]) -> bool:
        """Has a cycle's latest phase run without waiting, if it can. Its goals are given up first."""
        links = [(key, leader) for key in members for leader in self._cued_leaders(key) & members]
        links = [link for link in links if not self._is_duel(*link)]
        goals = [(key, leader) for key, leader in links if leader.name != key.name]
        if not (
            links := goals or [link for link in links if self.actors[link[0]].law.waits_for is Wait.PEERS]
        ):
            return False
        latest = max((key for key, _ in links), key=lambda key: (self.actors[key].start, key))
        law = self.actors[latest].law
        for key, leader in links:
            if key == latest or (law.waits_for is Wait.PEERS and self.actors[key].law is law):
                self._waived[key].add(leader)
        return True

    def _split(self, members: set[PhaseKey]) -> bool:
        """Has the peers that need another peer's future by way of other actors run after the rest."""
        for law, peers in self._peers().items():
            outer = {key: self._all_leaders(key) - peers for key in peers & members}
            later = {key for key in outer if reachable(outer[key], self._all_leaders) & peers}
            if later and later != peers:
                own = replace(law, is_parted=True)
                self.actors.update((key, altered(self.actors[key], law=own)) for key in later)
                return True
        return False

    def _is_duel(self, key: PhaseKey, leader: PhaseKey) -> bool:
        """Returns whether a flight aims at a flight, or a rider rides a rider. Both need real paths."""
        is_over = any(
            self._before.get(later.key) == leader and later.start <= self.actors[key].start
            for later in self._stages[leader.name]
        )
        laws = self.actors[key].law, self.actors[leader].law
        are_alike = all(law.can_be_fired for law in laws) or all(law.is_passive for law in laws)
        return are_alike and not is_over and key.name != leader.name


def _cycle(awaited: _Links) -> list[PhaseKey]:
    try:
        TopologicalSorter(awaited).prepare()
    except CycleError as error:
        return sorted(set(error.args[1]))
    return []


def _batches(
    keys: Collection[PhaseKey], awaited: _Links, actors: Mapping[PhaseKey, AnyActor]
) -> list[list[AnyActor]]:
    pending = dict.fromkeys(sorted(keys))
    batches = []
    while pending:
        ready = [actors[key] for key in pending if pending.keys().isdisjoint(awaited[key])]
        law = min((actor.law for actor in ready), key=_rank)
        batches.append([actor for actor in ready if actor.law is law])
        for actor in batches[-1]:
            del pending[actor.key]
    return batches


def _rank(law: Law) -> tuple[bool, Wait]:
    """Actors that watch from one place go last, so that all that can block their sight has moved."""
    return not law.travels and law.waits_for is Wait.OBSTACLES, law.waits_for
