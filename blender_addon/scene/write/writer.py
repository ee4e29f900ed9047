"""Writes a simulation's result into the file."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...motion.core.actor import AnyActor
from ...motion.core.hierarchy import space_node, split_node
from ...motion.core.output import ANIMATED, LOCATION, ROTATION, Output
from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import from_matrix, world_axis
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.run.result import SimResult
from ...motion.run.signature import signatures
from ...motion.work import Work, portion
from ..animation import channels, nla
from ..animation.actions import Clip, frame_range
from ..animation.cycle import Cycle
from ..animation.ledger import Ledger
from ..animation.original import stretch
from ..read.checks import check_editable
from ..read.effect_contents import last_particle
from ..read.index import SceneIndex
from ..read.sampling import Sampler
from ..transaction import Transaction
from . import keying, rigid_bodies, trails
from .effects import EffectWriter
from .generated import ObjectFactory
from .keying import Motion, Space, Window
from .shots import ShotWriter
from .splice import Overlay, Splicer

_LONG_AGO = 2.75  # Frames before the start, and between two: the whole life in renders of a salvo's model.


class Writer:
    """Works everything out when it is made, so that `write` only has to store it."""

    def __init__(
        self, index: SceneIndex, result: SimResult, cycles: Mapping[str, Cycle], sampler: Sampler
    ) -> None:
        self._index, self._result, self._state, self._sampler = index, result, result.state, sampler
        self._stretch = stretch(index.scene)
        self._cycles = {name: cycle for name, cycle in cycles.items() if name in result.outputs}
        self._lifespans = {
            name: (min(since, self._state.clock.last + 2), until)
            for name, (since, until) in result.lifespans.items()
        }
        self._models = set(filter(result.is_model, result.partners.keys() & result.outcomes.keys()))
        never = min(index.scene.frame_start, self._state.clock.first) - _LONG_AGO
        self._lifespans |= dict.fromkeys(self._models, (never, never))
        self.overlays: dict[str, list[Overlay]] = {}
        """For each of the user's objects that gets keys. Shots are made as they are written."""
        self._add_outputs({n: o for n, o in result.outputs.items() if split_node(n)[0] in index.objects})
        self._add_presence()
        for name in (*self.overlays, *(cycle.rig for cycle in self._cycles.values())):
            check_editable(index.objects[name])

    def _add_outputs(self, outputs: Mapping[str, Output]) -> None:
        # An actor that only turns bones gets no keys, but its bake tells what was made, and with whom.
        actors = {node: each.actor for each in self._result.outcomes.values() for node in each.outputs}
        self.overlays |= {actors[node].name: [] for node in outputs}
        posed = {
            node: self._motion(node, each, actors[node])
            for node, each in outputs.items()
            if ROTATION in each.values
        }
        for node, overlays in zip(posed, keying.motions(list(posed.values())), strict=True):
            self.overlays.setdefault(split_node(node)[0], []).extend(overlays)
        for name in posed.keys() & self._index.holders.keys():
            held = self._index.held_influences(name).items()
            self.overlays[name] += (keying.held(*each, partial(self._own, name)) for each in held)
        for node, output in outputs.items():
            name, bone = split_node(node)
            if node not in posed:
                overlays = keying.properties(keying.keyable(output, -math.inf, self._stretch), bone)
                self.overlays.setdefault(name, []).extend(overlays)
            for path in output.values:
                if channels.holds_text(self._index.objects[name], channels.bone_path(bone, path)):
                    raise PlaybakeError(f"{name} has text in its custom property {path[2:-2]}: rename that")

    def _add_presence(self) -> None:
        objects = self._index.objects
        for whole in self._lifespans.keys() & objects.keys():
            parts = self._index.hierarchy.parts(whole)
            has_rig = any(objects[name].type == "ARMATURE" for name in parts)
            for name in parts:
                if name == whole or not (name in self._lifespans or objects[name].library):
                    scales = name == whole and whole not in self._models
                    lingers = -math.inf if whole in self._models else last_particle(objects[name])[1]
                    overlays = keying.presence(
                        self._lifespan(name),
                        partial(self._own, name),
                        scales,
                        has_rig,
                        lingers / self._stretch,
                    )
                    self.overlays.setdefault(name, []).extend(overlays)

    def _lifespan(self, name: str) -> Window:
        return next(
            self._lifespans[each] for each in self._index.hierarchy.lineage(name) if each in self._lifespans
        )

    def _own(self, name: str, path: str, window: Window) -> tuple[Array, Array]:
        own = self._index.original(self._index.objects[name])
        if not own.animates(path):
            return keying.edge(window), np.array([own.rest(path)], float)
        frames = keying.sampled_frames(window, self._index.scene)
        return frames, self._sampler.values([(name, path, frames)])[0]

    def _motion(self, node: str, output: Output, actor: AnyActor) -> Motion:
        (name, bone), state, poses = split_node(node), self._state, self._state.view.poses
        obj: Any = self._index.objects[name]
        own, parent, axes = self._index.original(obj), None, None
        has_space = bone or obj.parent or name in self._index.holders
        # Under a parent that moves, it takes keys to stand still.
        travels = LOCATION in output.values and actor.law.traits.travels
        dragged = has_space and travels and poses.motion(space_node(node)).moves
        until = (
            min(state.clock.last, self._lifespans.get(name, (0, math.inf))[1] // 1) if dragged else -math.inf
        )
        output = keying.keyable(output, until, self._stretch)
        if has_space:
            times = output.frames / state.clock.fps
            parent = poses.at(space_node(node), times)
            axes = world_axis(poses.at(actor.name, times[:1])[0], np.array([actor.nose, actor.top]))
        if bone and parent is not None:
            first = from_matrix(compose(inverse(parent[0]), poses.at(node, times[:1])[0]))
            mode = obj.pose.bones[bone].rotation_mode
            return Motion(output, Space(parent, axes, first=first), mode, partial(self._own, name), bone)
        shift = turning = None
        if any(obj.delta_location[:]) or own.animates("delta_location"):
            (shift,) = self._sampler.values([(name, "delta_location", output.frames)])
        if (path := channels.delta_path(obj.rotation_mode)) and (
            any(getattr(obj, path)[-3:]) or own.animates(path)
        ):
            turning = to_quaternions(
                self._sampler.values([(name, path, output.frames)])[0], obj.rotation_mode
            )
        return Motion(
            output, Space(parent, axes, shift, turning), obj.rotation_mode, partial(self._own, name)
        )

    def write(self, actives: Mapping[str, Clip | None], transaction: Transaction) -> Work[None]:
        """Writes to objects that have no bake, and whose active clips are `actives`. Yields its progress."""
        index, result, splicer = self._index, self._result, Splicer(self._stretch, transaction)
        actives, signed = dict(actives), signatures(result)
        for name, cycle in self._cycles.items():
            dies = self._state.fates.death(name) * self._state.clock.fps
            actives[cycle.rig] = cycle.play(
                result.outputs[name], dies, index.objects[cycle.rig], actives[cycle.rig], transaction
            )
        shots = sum(len(outcome.shots) for outcome in result.outcomes.values())
        factory, total = ObjectFactory(index.scene, transaction), len(self.overlays) + shots
        effects = EffectWriter(index, result, factory, splicer, transaction)
        yield from effects.write()
        shot_writer = ShotWriter(index, result, self._lifespans, transaction)
        yield from portion(shot_writer.write(factory, splicer), 0, shots / total)
        for done, (name, each) in enumerate(self.overlays.items(), shots):
            ledger = Ledger(
                name,
                made_data=index.original(index.objects[name]).ledger.made_data,
                is_part=name not in result.partners,
                partners=sorted(result.partners.get(name, ())),
                signature=signed.get(name, []),
            )
            if any(overlay.path == ANIMATED for overlay in each) and (
                handover := result.outcomes[name].handover
            ):
                rigid_bodies.join(index.objects[name], handover, index.scene, transaction)
            splicer.write(index.objects[name], self._unmasked(name, actives[name], transaction), each, ledger)
            yield done / total
        yield from trails.write(index, result, factory, transaction)
        yield from effects.restart()
        factory.finish()

    def _unmasked(self, name: str, active: Clip | None, transaction: Transaction) -> Clip | None:
        """The active clip, unless it is a rig's that also keys what the bake does. That goes beneath."""
        obj, scene = self._index.objects[name], self._index.scene
        masks = (
            active and active.poses_bones and active.animates(*(each.path for each in self.overlays[name]))
        )
        if not (active and masks) or nla.is_layer(obj.animation_data, active):
            return active
        first, last = (frame * self._stretch for frame in (scene.frame_start - 1, scene.frame_end + 1))
        nla.push_down(obj, active, (first, max(last, frame_range(active)[1])), transaction)
        return None
