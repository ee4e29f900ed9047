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
from .outputs import PoseTarget, held_overlay, keyable, pose_overlays, property_overlays
from .overlay import Overlay, UserKeys, Window, edge_frame, sampled_frames


class Poser:
    """Makes overlays of outputs. `lifespans` tell after which frames objects need no more keys."""

    def __init__(self, sampler: Sampler, state: SimState, lifespans: Mapping[str, Window]) -> None:
        self._index = sampler.index
        self._sampler = sampler
        self._state = state
        self._lifespans = lifespans

    def overlays(self, outputs: Mapping[Posable, Output]) -> dict[str, list[Overlay]]:
        """Returns the overlays that play the given outputs, by object."""
        outcomes = self._state.outcomes.values() if outputs else ()
        actors = {node: outcome.actor for outcome in outcomes for node in outcome.outputs}
        # An actor that only turns bones gets no keys, but its bake tells what was made, and with whom.
        found: dict[str, list[Overlay]] = {actors[node].name: [] for node in outputs}
        posed = {
            node: self._target(node, output, actors[node])
            for node, output in outputs.items()
            if ROTATION in output.values
        }
        for node, overlays in zip(posed, pose_overlays(list(posed.values())), strict=True):
            found.setdefault(object_of(node), []).extend(overlays)
        for name in filter(posed.__contains__, self._index.holders):
            for path, frame in self._index.held_influences(name).items():
                found[name].append(held_overlay(path, frame, self.user_keys(name)))
        for node, output in outputs.items():
            name = object_of(node)
            bone = bone_of(node)
            if node not in posed:
                found.setdefault(name, []).extend(property_overlays(keyable(output, self._state.clock), bone))
            for path in output.values:
                if channels.holds_text(self._index.objects[name], channels.bone_path(bone, path)):
                    raise PlaybakeError(f"{name} has text in its custom property {path[2:-2]}: rename that")
        return found

    def user_keys(self, name: str) -> UserKeys:
        return partial(self._sample, name)

    def _sample(self, name: str, path: str, window: Window) -> tuple[Array, Array]:
        animation = self._index.original(self._index.objects[name])
        if not animation.animates(path):
            return edge_frame(window), np.array([animation.rest(path)], float)
        frames = sampled_frames(window, self._index.scene)
        return frames, self._sampler.values([(name, path, frames)])[0]

    def _target(self, node: Posable, output: Output, actor: AnyActor) -> PoseTarget:
        name = object_of(node)
        bone = bone_of(node)
        clock = self._state.clock
        poses = self._state.view.poses
        obj: Any = self._index.objects[name]
        has_parent = bone or obj.parent or name in self._index.holders
        until = -math.inf
        if (
            has_parent
            and LOCATION in output.values
            and actor.law.travels
            and poses.motion(ParentSpace(node)).moves
        ):
            # Under a parent that moves, an object needs keys to stand still.
            until = min(clock.last, self._lifespans.get(name, (0, math.inf))[1] // 1)
        output = keyable(output, clock, until)
        parent = axes = None
        if has_parent:
            times = clock.time(output.frames)
            parent = poses.at(ParentSpace(node), times)
            axes = world_axis(poses.at(actor.name, times[:1])[0], np.array([actor.nose, actor.top]))
            if bone:
                start = from_matrix(compose(inverse(parent[0]), poses.at(node, times[:1])[0]))
                mode = obj.pose.bones[bone].rotation_mode
                return PoseTarget(
                    output, mode, self.user_keys(name), bone, parent, axes, start_rotation=start
                )
        mode = obj.rotation_mode
        shift = self._delta(obj, "delta_location", output.frames)
        turn = self._delta(obj, channels.delta_path(mode), output.frames)
        turn = None if turn is None else to_quaternions(turn, mode)
        return PoseTarget(output, mode, self.user_keys(name), None, parent, axes, shift, turn)

    def _delta(self, obj: Any, path: str | None, frames: Array) -> Array | None:
        """Returns the values of a delta location or rotation, or `None` if the object does not use it."""
        if path and (any(getattr(obj, path)[-3:]) or self._index.original(obj).animates(path)):
            return self._sampler.values([(obj.name_full, path, frames)])[0]
        return None


def push_down_mask(
    obj: Any, active: Clip | None, overlays: list[Overlay], scene: Any, transaction: Transaction
) -> Clip | None:
    """Pushes a rig's active clip down into the NLA if it would mask the overlays. Returns the active clip."""
    masks = active and active.poses_bones and active.animates(*(overlay.path for overlay in overlays))
    if not (active and masks) or nla.is_layer(obj.animation_data, active):
        return active
    first, last = map(time_map(scene).to_key_time, (scene.frame_start - 1, scene.frame_end + 1))
    nla.push_down(obj, active, (first, max(last, frame_range(active)[1])), transaction)
    return None
