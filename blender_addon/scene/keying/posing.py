"""Turns the outputs of objects and shots into keys for their channels."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...motion.core.actor import Outcome
from ...motion.core.output import LOCATION, ROTATION, Output
from ...motion.errors import PlaybakeError
from ...motion.node import ParentSpace, Posable, bone_of, object_of
from ...motion.numeric.quaternions import from_matrix, world_axis
from ...motion.numeric.rotation_modes import to_quaternions
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import Array, compose, inverse, max_scale
from ...motion.run.state import SimState
from ...motion.tolerances import KEY_GAP, SPECK
from ...motion.work import finish
from ..animation import channels
from ..animation.keys import CONSTANT
from ..animation.original import OriginalAnimation
from ..animation.polish import Polish
from ..read.checks import is_active
from ..read.sampling import Sampler
from .outputs import PoseTarget, held_overlay, keyable, pose_overlays, property_overlays
from .overlay import Overlay, UserKeys, Window, constant_keys, edge_frame, sampled_frames
from .placing import channels_of
from .polishing import add_polish
from .rehearsal import KeyedObject, rehearse
from .thinning import Posed, thin

_RELEASE = 3 * KEY_GAP  # Frames before a cue in which an object passes from its constraints to its keys.


class Poser:
    """Makes overlays of outputs. `lifespans` tell after which frames objects need no more keys.

    Only a poser that `thins` heeds Key Tolerance, so that no simulation depends on that.
    """

    def __init__(
        self, sampler: Sampler, state: SimState, lifespans: Mapping[str, Window], thins: bool = False
    ) -> None:
        self._index = sampler.index
        self._sampler = sampler
        self._state = state
        self._lifespans = lifespans
        self._thins = thins
        self._poses = state.view.poses.as_planned()

    def overlays(self, outputs: Mapping[Posable, Output]) -> dict[str, list[Overlay]]:
        """Returns the overlays that play the given outputs with their polish, by object."""
        clock = self._state.clock
        every = self._state.outcomes.values() if outputs else ()
        outcomes = {node: outcome for outcome in every for node in outcome.outputs}
        # An actor that only turns bones gets no keys, but its bake tells what was made, and with whom.
        found: dict[str, list[Overlay]] = {outcomes[node].actor.name: [] for node in outputs}
        posed = {node: output for node, output in outputs.items() if ROTATION in output.values}
        for nodes, carriers in self._batches_by_depth(posed, outcomes):
            self._rehearse_carriers(carriers, found, [posed[node] for node in nodes])
            for item in self._pose({node: posed[node] for node in nodes}, outcomes):
                found.setdefault(object_of(item.node), []).extend(item.overlays)
        for name in filter(posed.__contains__, self._index.holders):
            for path, frame in self._index.held_influences(name).items():
                found[name].append(held_overlay(path, frame, self.user_keys(name)))
        for name in filter(posed.__contains__, self._index.settings.keys() - self._index.keyed):
            found[name] += self._released_constraints(name, posed[name])
        for node, output in outputs.items():
            name = object_of(node)
            bone = bone_of(node)
            if node not in posed:
                overlays = property_overlays(keyable(output, clock), bone)
                found.setdefault(name, []).extend(
                    add_polish(keys, self.polish(name), clock) for keys in overlays
                )
            for path in output.values:
                if channels.holds_text(self._index.objects[name], channels.bone_path(bone, path)):
                    raise PlaybakeError(f"{name} has text in its custom property {path[2:-2]}: rename that")
        return found

    def _steering(self, node: Posable) -> list[Any]:
        """Returns the constraints that move a hand-animated object until a cue takes it over."""
        index = self._index
        if not (isinstance(node, str) and node in index.settings) or node in index.keyed:
            return []
        original = index.original(index.objects[node])
        return [each for each in original.obj.constraints if is_active(each, original)]

    def _released_constraints(self, name: str, output: Output) -> Iterator[Overlay]:
        for constraint in self._steering(name):
            path = constraint.path_from_id("influence")
            window = -np.inf, float(output.frames[0]) - _RELEASE
            frames, values = self.user_keys(name)(path, window)
            keys = np.append(frames, output.frames[0] - _RELEASE / 2), np.vstack([values, 0.0])
            yield Overlay(path, *keys, slice(0, len(frames)), window, CONSTANT)

    def polish(self, name: str) -> Polish:
        return self._index.original(self._index.objects[name]).polish

    def _batches_by_depth(
        self, posed: Mapping[Posable, Output], outcomes: Mapping[Posable, Outcome]
    ) -> Iterator[tuple[list[Posable], list[Posable]]]:
        """Yields batches of nodes, each with the nodes of earlier batches that it must be keyed against.

        A body that flies off is still keyed in its parent's space, where the parent's least error grows with
        the distance. So it is keyed against the parent's thinned keys.
        """
        batches: dict[int, tuple[list[Posable], dict[Posable, None]]] = defaultdict(lambda: ([], {}))
        for node in posed:
            actor = outcomes[node].actor
            chain = self._state.hierarchy.chain(actor.name)[1:] if self._thins and actor.travels else ()
            above = [link for link in chain if link in posed]
            is_thinned = any(outcomes[link].actor.tolerance for link in above)
            nodes, carriers = batches[len(above) if is_thinned else 0]
            nodes.append(node)
            carriers.update(dict.fromkeys(above if is_thinned else ()))
        return ((batches[depth][0], list(batches[depth][1])) for depth in sorted(batches))

    def _rehearse_carriers(
        self, nodes: list[Posable], overlays: Mapping[str, list[Overlay]], carried: list[Output]
    ) -> None:
        """Has the given nodes follow their overlays, on all the frames on which they carry some outputs."""
        if not nodes:
            return
        index = self._index
        clock = self._state.clock
        whole = np.arange(clock.first, clock.last + 1.0)
        frames = np.unique(np.concatenate([whole, *(output.frames for output in carried)]))
        keyed_objects = {
            name: KeyedObject(index.original(index.objects[name]), overlays[name])
            for name in map(object_of, nodes)
        }
        finish(
            rehearse(
                keyed_objects,
                nodes,
                frames,
                partial(Spline.linear, clock.time(frames)),
                self._poses,
                self._state,
            )
        )

    def _pose(self, outputs: Mapping[Posable, Output], outcomes: Mapping[Posable, Outcome]) -> list[Posed]:
        clock = self._state.clock
        targets = [self._target(node, output, outcomes[node]) for node, output in outputs.items()]
        posed = []
        for node, target, overlays in zip(outputs, targets, pose_overlays(targets), strict=True):
            polish = self.polish(object_of(node))
            overlays = [add_polish(overlay, polish, clock, target.rotation_mode) for overlay in overlays]
            scale = 1.0 if target.parent is None else float(max_scale(target.parent).max())
            posed.append(Posed(overlays, outcomes[node], node, scale, self._growth(node, target.output)))
        if self._thins:
            thin(posed, self._state)
        return posed

    def _growth(self, node: Posable, output: Output) -> float:
        """Returns how many times its size at the start the user's keys make a node."""
        rest = self._poses.rest(node)
        if not (self._thins and rest.moves):
            return 1.0
        sizes = max_scale(rest.at(self._state.clock.time(output.frames)))
        return max(float(sizes.max() / max(sizes[0], SPECK)), 1.0)

    def user_keys(self, name: str) -> UserKeys:
        return partial(self._sample, name)

    def _sample(self, name: str, path: str, window: Window) -> tuple[Array, Array]:
        animation = self._index.original(self._index.objects[name])
        if path == "hide_render" and self._is_spare(name):
            return edge_frame(window), np.zeros((1, 1))
        if not animation.animates(path):
            return edge_frame(window), np.array([animation.rest(path)], float)
        frames = sampled_frames(window, self._index.scene)
        return frames, self._sampler.values([(name, path, frames)])[0]

    def _is_spare(self, name: str) -> bool:
        """Returns whether an object is, or is part of, a wreck that the user keeps out of renders."""
        index = self._index
        wrecks = index.wrecks.keys() & index.hierarchy.lineage(name) if index.wrecks else ()
        return any(index.original(index.objects[wreck]).rest("hide_render") == [True] for wreck in wrecks)

    def _target(self, node: Posable, output: Output, outcome: Outcome) -> PoseTarget:
        actor = outcome.actor
        name = object_of(node)
        bone = bone_of(node)
        clock = self._state.clock
        poses = self._poses
        # A barrel goes along with its base's offsets, so it is keyed against the base's plan.
        if not poses.actual.keys().isdisjoint(outcome.outputs):
            poses = poses.as_planned(outcome.outputs)
        obj: Any = self._index.objects[name]
        has_parent = bone or obj.parent or name in self._index.holders
        until = -math.inf
        if (
            has_parent
            and LOCATION in output.values
            and actor.travels
            and poses.motion(ParentSpace(node)).moves
        ):
            # Under a parent that moves, an object needs keys to stand still.
            until = min(clock.last, self._lifespans.get(name, (0, math.inf))[1] // 1)
        output = keyable(output, clock, until)
        start = None
        if self._steering(node):  # Its own channels jump to its pose as its constraints let go.
            doubled = {path: np.vstack([values[:1], values]) for path, values in output.values.items()}
            output = replace(
                output, frames=np.append(output.frames[0] - _RELEASE, output.frames), values=doubled
            )
            moment = clock.time(output.frames[1:2])
            start = from_matrix(
                compose(inverse(poses.at(ParentSpace(node), moment)), poses.at(node, moment))[0]
            )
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
        shift = self._delta(obj, "delta_location", output.frames[0])
        turn = self._delta(obj, channels.delta_path(mode), output.frames[0])
        turn = None if turn is None else to_quaternions(turn, mode)
        return PoseTarget(output, mode, self.user_keys(name), None, parent, axes, shift, turn, start)

    def _delta(self, obj: Any, path: str | None, start: float) -> Array | None:
        """Returns a delta location or rotation at the start, if it is used. Any later change is an offset."""
        if path and (any(getattr(obj, path)[-3:]) or self._index.original(obj).animates(path)):
            return self._sampler.values([(obj.name_full, path, np.array([start]))])[0][0]
        return None


def shot_overlays(
    outputs: Mapping[str, Output],
    animations: Mapping[str, OriginalAnimation | None],
    state: SimState,
    thins: bool,
) -> dict[str, list[Overlay]]:
    """Returns the overlays for the flights of shots. `animations` are those of their earlier objects."""
    clock = state.clock
    outcomes = [state.shots.get(name) or state.outcomes[name] for name in outputs]
    targets = []
    for outcome, (name, output) in zip(outcomes, outputs.items(), strict=True):
        mode = animation.obj.rotation_mode if (animation := animations[name]) else "QUATERNION"
        start = constant_keys(channels_of(outcome.actor.start_pose(state.view)[0], mode))
        targets.append(PoseTarget(keyable(output, clock), mode, start))
    posed = []
    for outcome, target, overlays in zip(outcomes, targets, pose_overlays(targets), strict=True):
        name = outcome.actor.name
        polish = animation.polish if (animation := animations[name]) else Polish()
        posed.append(
            Posed([add_polish(keys, polish, clock, target.rotation_mode) for keys in overlays], outcome, name)
        )
    if thins:
        thin(posed, state)
    return {name: item.overlays for name, item in zip(outputs, posed, strict=True)}
