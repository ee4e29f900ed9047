"""What the preview keeps from one edit to the next: what it has read, and what it has simulated."""

from .. import simulation
from ..motion.finishing.result import SimResult
from ..motion.node import object_of
from ..motion.run.graph import Edge, Graph
from ..motion.run.memo import Memo
from ..motion.run.runner import Watcher
from ..motion.run.state import SimState
from ..motion.work import Work
from ..preparation import law_of
from ..scene.read.offsets import has_offsets
from ..scene.read.reader import Reader
from ..scene.survey.index import SceneIndex
from .changes import Changes


class Cache:
    def __init__(self) -> None:
        self.reader = Reader(is_kept=True)
        self.valid: set[str] = set()
        """The actors that have been sketched, and that nothing has affected since."""
        self.is_unverified = False
        """Whether an edit may have changed a death, and so any valid actor. The next simulation tells."""
        self._memo = Memo()
        self._graph: Graph | None = None
        self._mortals: set[str] = set()
        self._had_cues = False
        self._frozen: set[str] = set()
        self._had_offsets: set[str] = set()
        """The objects that had offsets in a simulation so far."""
        self._blockers: frozenset[str] = frozenset()
        self._bases: dict[str, list[object]] = {}

    def simulate(
        self, index: SceneIndex, names: list[str], watcher: Watcher = lambda outcomes: None
    ) -> Work[SimResult]:
        result, _ = yield from simulation.run(index, names, self.reader, self._memo, watcher)
        state = result.state
        self._blockers |= state.scene.blockers
        self._had_offsets.update(map(object_of, result.offset_nodes))
        self._graph = self._graph or state.graph
        self._graph.update(state.graph, state.actors)
        if index.has_feedback:  # No edge could foretell a new blow or cue, but then all actors are simulated.
            bases = {name: _basis(name, state) for name in index.settings}
            self.valid -= {name for name, basis in bases.items() if basis != self._bases.get(name)}
            self._bases = bases
        self.is_unverified = False
        return result

    def forget(self, edits: Changes, index: SceneIndex) -> None:
        """Drops what some edits may have changed, as far as the dependency graph says that they reach."""
        # The depsgraph leaves out what is hidden, so children are not left to it.
        moved = index.hierarchy.all_descendants(edits.moved)
        edits.everything |= index.frozen != self._frozen
        self._frozen = index.frozen
        self.reader.forget(None if edits.everything else moved, edits.reshaped)
        actors = set(map(index.hierarchy.root, moved))
        if self._graph and not edits.everything and self._are_contained(actors, moved, index, self._graph):
            self._memo.forget(actors | self._graph.dependents(actors, Edge.BLOCKS))
            self.valid -= self._graph.downstream(
                actors, Edge.MOVES | Edge.VIEWS | Edge.TOUCHES | Edge.SHARES_RIG
            )
        else:
            self._memo = Memo()
            self._graph = None
            self._blockers = frozenset()
            self.valid.clear()
        self._mortals = set(index.health)
        self.is_unverified = index.has_feedback
        self._had_cues = index.has_cues

    def _are_contained(
        self, actors: set[str], moved: frozenset[str], index: SceneIndex, graph: Graph
    ) -> bool:
        """Returns whether edits are only to actors that travel. Anything else is scenery to all."""
        laws = graph.laws
        if index.has_cues or self._had_cues:
            return False
        if index.kinds.keys() != laws.keys() or index.health.keys() != self._mortals:
            return False
        if not all(
            name in laws and laws[name].travels and laws[name] is law_of(index, name) for name in actors
        ):
            return False
        obstacles = {name for name in actors if laws[name].is_obstacle}
        if obstacles and (index.hierarchy.followers or not moved.isdisjoint(index.rig_actors)):
            return False
        # Offsets can move an obstacle outside the region that its outcome covers.
        parts = index.hierarchy.all_parts(obstacles) & index.objects.keys()
        if any(
            name in self._had_offsets or has_offsets(index.original(index.objects[name])) for name in parts
        ):
            return False
        return self._blockers.isdisjoint(moved - index.hierarchy.all_parts(obstacles))


def _basis(name: str, state: SimState) -> list[object]:
    """Returns what a sketch is made from: the outcomes of an actor and its shots, and the fates involved."""
    shots = (state.shots.get(shot.name) or state.outcomes[shot.name] for shot in state.outcomes[name].shots)
    outcomes = [state.outcomes[name], *shots]
    met = {outcome.actor.name for outcome in outcomes}
    met.update(event.other for outcome in outcomes for event in outcome.events if event.other)
    return [
        *outcomes,
        *((state.fates.lifespan(other), state.fates.deaths.get(other)) for other in sorted(met)),
    ]
