"""Plays actors on a stage as their bakes will, to see what follows them by constraints and drivers."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from ...motion.core.output import ANIMATED, Output
from ...motion.node import Instance, Node, ParentSpace, Posable, object_of
from ...motion.numeric.spline import Spline
from ...motion.run.state import SimState
from ...motion.work import Work
from ..animation.actions import Clip
from ..animation.cycle import Cycle
from ..animation.ledger import Ledger
from ..read.geometry import Detail, Extent
from ..read.reader import Reader
from ..read.sampling import Sampler
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .posing import Poser, unmasked
from .splice import Splicer


class Playback:
    """`surfaces` are those that the simulation has read. `aimed` are the objects that it looks at."""

    def __init__(
        self,
        index: SceneIndex,
        reader: Reader,
        cycles: Mapping[str, Cycle],
        surfaces: Mapping[str, Extent],
        aimed: Collection[str],
    ) -> None:
        self._index, self._reader, self._cycles, self._surfaces = index, reader, cycles, surfaces
        self._aimed = {
            each for name in aimed for each in (*index.hierarchy.lineage(name), *index.hierarchy.parts(name))
        }

    def __call__(self, state: SimState, changed: Collection[str]) -> Work[dict[Node, Spline]]:
        """The motions of the nodes that follow some actors. Their colliders go into the state's scene."""
        due = {
            name: each
            for name, each in state.hierarchy.followers.items()
            if self._is_due(name, changed, state)
        }
        moved = self._moved(due.keys(), state)
        nodes = [node for node in state.scene.rest if self._is_moved(node, moved, state)]
        if not nodes:
            return {}
        leaders = {name for each in due.values() for name in each.leaders if name in state.outcomes}
        sampler = Sampler(self._index, state.clock, self._animators(leaders, state), plays=True)
        deforming = (
            name for name in moved & self._surfaces.keys() if sampler.deforms(self._index.objects[name])
        )
        surfaces = {n: e if isinstance(e := self._surfaces[n], int) else Detail.WHOLE for n in deforming}
        motions, colliders = yield from self._reader.read_afresh(sampler, nodes, surfaces)
        state.scene.colliders.update(colliders)
        instances = {node: each for node, each in motions.items() if isinstance(node, Instance)}
        state.scene.rest.update(
            {node: each for node, each in instances.items() if node not in state.scene.rest}
        )
        return {node: motions[node] for node in nodes} | instances

    def _is_due(self, name: str, changed: Collection[str], state: SimState) -> bool:
        """What only blocks does not follow a flight, since other flights would then depend on their order."""
        leaders = state.hierarchy.followers[name].leaders.intersection(changed)
        if name in self._aimed:
            return bool(leaders)
        below = state.hierarchy.descendants(name)
        is_met = not (below.isdisjoint(state.scene.blockers) and below.isdisjoint(state.actors))
        return is_met and any(state.actors[each].law.is_obstacle for each in leaders)

    def _moved(self, followers: Collection[str], state: SimState) -> set[str]:
        """Some followers, and all below them but what an actor moves."""
        hierarchy, moved = state.hierarchy, set(followers)
        for name in hierarchy.all_descendants(followers) - moved:
            between = hierarchy.chain(name)
            between = between[: next(row for row, each in enumerate(between) if each in followers)]
            if self._index.keyed.isdisjoint(between) and hierarchy.bone_actors.keys().isdisjoint(between):
                moved.add(name)
        return moved

    def _is_moved(self, node: Node, moved: Collection[str], state: SimState) -> bool:
        name = object_of(node)
        is_bone = node not in (name, ParentSpace(name))
        if isinstance(node, Instance) or (is_bone and name in self._index.rig_actors):
            return False
        return name in moved or (node == ParentSpace(name) and state.hierarchy.parents.get(name) in moved)

    def _animators(self, leaders: Collection[str], state: SimState) -> dict[str, Any]:
        outputs: dict[Posable, Output] = {}
        for name in leaders:
            for node, output in state.ended(state.outcomes[name]).outputs.items():
                values = {path: each for path, each in output.values.items() if path != ANIMATED}
                outputs[node] = replace(output, values=values)
        overlays = Poser(Sampler(self._index, state.clock, {}), state, {}).overlays(outputs)
        walks = {self._cycles[name].rig: name for name in self._cycles.keys() & leaders}

        def animate(name: str, obj: Any, active: Clip | None, transaction: Transaction) -> None:
            if walker := walks.get(name):
                death = state.fates.death(walker)
                active = self._cycles[walker].play(
                    outputs[walker], death, state.clock, obj, active, transaction
                )
            if each := overlays.get(name):
                active = unmasked(obj, active, each, self._index.scene, transaction)
                Splicer(state.clock, transaction).write(obj, active, each, Ledger(name))

        return {name: partial(animate, name) for name in overlays.keys() | walks.keys()}
