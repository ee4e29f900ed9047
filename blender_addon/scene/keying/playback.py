"""Plays actors on a stage as their bakes will, to see their offsets and what follows them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np

from ...motion.core.actor import AnyActor
from ...motion.core.output import ANIMATED, Output
from ...motion.core.performance import Act, Performance
from ...motion.flight.salvo import shot_number
from ...motion.node import Instance, Node, ParentSpace, Posable, bone_of, object_of
from ...motion.numeric.spline import Spline
from ...motion.run.state import SimState
from ...motion.work import Work
from ..acting import strips
from ..acting.repertoire import Repertoire
from ..animation.actions import Clip
from ..animation.ledger import Ledger
from ..animation.original import OriginalAnimation
from ..read.geometry import Detail, Extent
from ..read.offsets import has_offsets
from ..read.reader import Reader
from ..read.sampling import Sampler
from ..rigs.acts import ActMaker
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .posing import Poser, shot_overlays
from .rehearsal import KeyedObject, rehearse
from .splice import Splicer

_FRAME_DIGITS = 4  # Keys whose frames agree in this many decimals are sampled once.


def _for_playing(output: Output) -> Output:
    """Returns an output without its handover to the rigid body solver, which a stage does not have."""
    return replace(output, values={path: keyed for path, keyed in output.values.items() if path != ANIMATED})


@dataclass
class Playback:
    index: SceneIndex
    reader: Reader
    cycles: Mapping[str, Repertoire]
    surfaces: Mapping[str, Extent]
    """The surfaces that the simulation has read."""
    aimed: Collection[str]
    """The objects that actors aim at."""
    shots: Mapping[tuple[str, int], OriginalAnimation]
    """The shots that the user has edited, by their owner and number."""
    met: Collection[str]
    """The rigged walkers whose poses something can touch, see or aim at."""
    act_maker: ActMaker

    def __post_init__(self) -> None:
        hierarchy = self.index.hierarchy
        self.aimed = hierarchy.all_parts(self.aimed).union(*map(hierarchy.lineage, self.aimed))

    def acts(self, state: SimState, performances: Mapping[str, Performance]) -> Work[dict[str, Act]]:
        return self.act_maker.acts(state, performances)

    def shot(self, actor: AnyActor) -> OriginalAnimation | None:
        """Returns the object of a shot, if the user has edited it."""
        return (
            self.shots.get((actor.owner, shot_number(actor.name)))
            if self.shots and not actor.is_instance
            else None
        )

    def offsets(self, state: SimState, outputs: Mapping[Posable, Output]) -> Work[dict[Posable, Spline]]:
        """Returns the motions of the given nodes that the user's offsets take off their outputs."""
        own: dict[Posable, Output] = {}
        shots: dict[str, Output] = {}
        animations: dict[str, OriginalAnimation] = {}
        flown = state.shots.values() if self.shots else ()
        for outcome in (*state.outcomes.values(), *flown) if outputs else ():
            actor = outcome.actor
            if not (nodes := [node for node in outcome.outputs if node in outputs]):
                continue
            if not actor.spawn:
                if any(has_offsets(self._original(node), bone_of(node)) for node in nodes):
                    own |= {node: _for_playing(outputs[node]) for node in nodes}
                    animations |= {object_of(node): self._original(node) for node in nodes}
                yield None
            elif (animation := self.shot(actor)) and has_offsets(animation):
                shots[actor.name] = _for_playing(outputs[actor.name])
                animations[actor.name] = animation
        if not animations:
            return {}
        overlays = Poser(Sampler(self.index, state.clock, {}), state, {}).overlays(own)
        overlays |= shot_overlays(shots, animations, state, thins=False)
        keyed_objects = {
            name: KeyedObject(animation, overlays[name]) for name, animation in animations.items()
        }
        clock = state.clock
        keyed = (output.frames for output in (*own.values(), *shots.values()))
        seams = np.unique(
            np.concatenate([np.arange(clock.first, clock.last + 1.0), *keyed]).round(_FRAME_DIGITS)
        )
        spline = partial(Spline.cubic, clock.time(seams))
        poses = state.view.poses.as_planned()
        return (yield from rehearse(keyed_objects, [*own, *shots], clock.thirds(seams), spline, poses, state))

    def _original(self, node: Posable) -> OriginalAnimation:
        return self.index.original(self.index.objects[object_of(node)])

    def followers(self, state: SimState, changed: Collection[str]) -> Work[dict[Node, Spline]]:
        """Returns the motions of the nodes that follow the `changed` actors, and updates their colliders."""
        followers = state.hierarchy.followers
        due = {name for name in followers if self._is_due(name, changed, state)}
        moved = self._moved(due, state)
        nodes = [node for node in state.scene.rest if self._is_moved(node, moved, state)]
        if not nodes:
            return {}
        leaders = {leader for name in due for leader in followers[name].leaders if leader in state.outcomes}
        sampler = Sampler(self.index, state.clock, self._animators(leaders, state), plays=True)
        surfaces = {
            name: extent if isinstance(extent, int) else Detail.WHOLE
            for name, extent in self.surfaces.items()
            if name in moved and sampler.deforms(self.index.objects[name])
        }
        motions, colliders = yield from self.reader.read_afresh(sampler, nodes, surfaces)
        state.scene.colliders.update(colliders)
        instances = {node: motion for node, motion in motions.items() if isinstance(node, Instance)}
        for node, motion in instances.items():
            state.scene.rest.setdefault(node, motion)
        return {node: motions[node] for node in nodes} | instances

    def _is_due(self, name: str, changed: Collection[str], state: SimState) -> bool:
        """Returns whether a follower must be sampled again.

        A mere obstacle does not follow a flight, since other flights would then depend on their order.
        """
        leaders = state.hierarchy.followers[name].leaders.intersection(changed)
        if name in self.aimed:
            return bool(leaders)
        below = state.hierarchy.descendants(name)
        is_met = not (below.isdisjoint(state.scene.blockers) and below.isdisjoint(state.actors))
        return is_met and any(state.actors[leader].is_obstacle for leader in leaders)

    def _moved(self, followers: Collection[str], state: SimState) -> set[str]:
        """Returns the given followers, and all their descendants that no actor moves."""
        hierarchy = state.hierarchy
        moved = set(followers)
        for name in hierarchy.all_descendants(followers) - moved:
            between = list(takewhile(lambda link: link not in followers, hierarchy.chain(name)))
            if self.index.keyed.isdisjoint(between) and hierarchy.bone_actors.keys().isdisjoint(between):
                moved.add(name)
        return moved

    def _is_moved(self, node: Node, moved: Collection[str], state: SimState) -> bool:
        name = object_of(node)
        is_bone = node not in (name, ParentSpace(name))
        if isinstance(node, Instance) or (is_bone and name in self.index.rig_actors):
            return False
        return name in moved or (node == ParentSpace(name) and state.hierarchy.parents.get(name) in moved)

    def _animators(self, leaders: Collection[str], state: SimState) -> dict[str, Any]:
        """Returns, by object, a function that keys its stand-in as the bakes of the `leaders` will."""
        outputs: dict[Posable, Output] = {}
        for name in leaders:
            for node, output in state.ended(state.outcomes[name]).outputs.items():
                outputs[node] = _for_playing(output)
        overlays = Poser(Sampler(self.index, state.clock, {}), state, {}).overlays(outputs)
        walks = {self.cycles[name].rig: name for name in self.cycles.keys() & leaders}

        def animate(name: str, obj: Any, active: Clip | None, transaction: Transaction) -> None:
            if walker := walks.get(name):
                performance = state.performance(walker, outputs.get(walker))
                active = strips.play(self.cycles[walker], performance, state.clock, obj, active, transaction)
            if overlays.get(name):
                splicer = Splicer(state.clock, transaction)
                splicer.write(obj, self._original(name), active, overlays[name], Ledger(name))

        return {name: partial(animate, name) for name in overlays.keys() | walks.keys()}
