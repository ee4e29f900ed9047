"""Turns the outputs of the user's own objects into keys for their channels."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ...motion.core.actor import AnyActor
from ...motion.core.output import LOCATION, ROTATION, Output
from ...motion.errors import PlaybakeError
from ...motion.node import ParentSpace, Posable, bone_of, object_of
from ...motion.numeric.quaternions import from_matrix, world_axis
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.run.state import SimState
from ..animation import channels, nla
from ..animation.actions import Clip, frame_range
from ..animation.timing import time_map
from ..read.sampling import Sampler
from ..transaction import Transaction
from . import keying
from .keying import Motion, Space, Window
from .splice import Overlay


class Poser:
    """`lifespans` tell after which frames objects need no more keys."""

    def __init__(self, sampler: Sampler, state: SimState, lifespans: Mapping[str, Window]) -> None:
        self._index, self._sampler, self._state, self._lifespans = sampler.index, sampler, state, lifespans

    def overlays(self, outputs: Mapping[Posable, Output]) -> dict[str, list[Overlay]]:
        """By object, for the outputs of some nodes."""
        actors = {node: each.actor for each in self._state.outcomes.values() for node in each.outputs}
        # An actor that only turns bones gets no keys, but its bake tells what was made, and with whom.
        found: dict[str, list[Overlay]] = {actors[node].name: [] for node in outputs}
        posed = {
            node: self._motion(node, each, actors[node])
            for node, each in outputs.items()
            if ROTATION in each.values
        }
        for node, overlays in zip(posed, keying.motions(list(posed.values())), strict=True):
            found.setdefault(object_of(node), []).extend(overlays)
        for name in filter(posed.__contains__, self._index.holders):
            held = self._index.held_influences(name).items()
            found[name] += (keying.held(*each, partial(self.own, name)) for each in held)
        for node, output in outputs.items():
            name, bone = object_of(node), bone_of(node)
            if node not in posed:
                overlays = keying.properties(keying.keyable(output, -math.inf, self._state.clock), bone)
                found.setdefault(name, []).extend(overlays)
            for path in output.values:
                if channels.holds_text(self._index.objects[name], channels.bone_path(bone, path)):
                    raise PlaybakeError(f"{name} has text in its custom property {path[2:-2]}: rename that")
        return found

    def own(self, name: str, path: str, window: Window) -> tuple[Array, Array]:
        own = self._index.original(self._index.objects[name])
        if not own.animates(path):
            return keying.edge(window), np.array([own.rest(path)], float)
        frames = keying.sampled_frames(window, self._index.scene)
        return frames, self._sampler.values([(name, path, frames)])[0]

    def _motion(self, node: Posable, output: Output, actor: AnyActor) -> Motion:
        name, bone, state, poses = object_of(node), bone_of(node), self._state, self._state.view.poses
        obj: Any = self._index.objects[name]
        own, parent, axes = self._index.original(obj), None, None
        has_space = bone or obj.parent or name in self._index.holders
        # Under a parent that moves, it takes keys to stand still.
        travels = LOCATION in output.values and actor.law.travels
        dragged = has_space and travels and poses.motion(ParentSpace(node)).moves
        until = (
            min(state.clock.last, self._lifespans.get(name, (0, math.inf))[1] // 1) if dragged else -math.inf
        )
        output = keying.keyable(output, until, state.clock)
        if has_space:
            times = state.clock.time(output.frames)
            parent = poses.at(ParentSpace(node), times)
            axes = world_axis(poses.at(actor.name, times[:1])[0], np.array([actor.nose, actor.top]))
        if bone and parent is not None:
            first = from_matrix(compose(inverse(parent[0]), poses.at(node, times[:1])[0]))
            mode = obj.pose.bones[bone].rotation_mode
            return Motion(output, Space(parent, axes, first=first), mode, partial(self.own, name), bone)
        shift = turning = None
        if any(obj.delta_location[:]) or own.animates("delta_location"):
            (shift,) = self._sampler.values([(name, "delta_location", output.frames)])
        if (path := channels.delta_path(obj.rotation_mode)) and (
            any(getattr(obj, path)[-3:]) or own.animates(path)
        ):
            turning = to_quaternions(
                self._sampler.values([(name, path, output.frames)])[0], obj.rotation_mode
            )
        return Motion(output, Space(parent, axes, shift, turning), obj.rotation_mode, partial(self.own, name))


def unmasked(
    obj: Any, active: Clip | None, overlays: list[Overlay], scene: Any, transaction: Transaction
) -> Clip | None:
    """The active clip, unless it is a rig's that also keys what some overlays do. That goes beneath."""
    masks = active and active.poses_bones and active.animates(*(each.path for each in overlays))
    if not (active and masks) or nla.is_layer(obj.animation_data, active):
        return active
    first, last = map(time_map(scene).to_key_time, (scene.frame_start - 1, scene.frame_end + 1))
    nla.push_down(obj, active, (first, max(last, frame_range(active)[1])), transaction)
    return None
