"""Reads the clips that are chosen for a rig, and fits them to it and to each other."""

import math
from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...motion.acting.gait import GESTURES, ClipRole, Gait
from ...motion.core.output import Output
from ...motion.core.performance import Performance
from ...motion.core.time_map import Clock
from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import basis
from ...motion.numeric.vectors import Array
from ..acting import matching
from ..acting.fitting import Fitting
from ..acting.morphs import blended
from ..acting.repertoire import Cycle, Morph, Repertoire
from ..animation import channels, nla
from ..animation.actions import Channel, Clip, clips, frame_range, shape_clips
from ..survey.index import SceneIndex

BLEND_TIME = 0.25
"""The seconds in which one clip gives way to another, where no setting says."""


class Choice(NamedTuple):
    """The clips that an actor's settings tell it to play."""

    actions: dict[ClipRole, bpy.types.Action]
    stride: float
    run_stride: float = 1.0
    blend_time: float = BLEND_TIME
    phase: float = 0.0

    def summary(self) -> tuple[object, ...]:
        """Returns this choice's part in a bake's signature. A plain walk cycle has none, as in format 1."""
        if not self.actions or (self.actions.keys() == {ClipRole.WALK} and not self.phase):
            return ()
        return *((role.name, action.name) for role, action in self.actions.items()), *self[1:]


def rig_of(index: SceneIndex, walker: str) -> Any:
    """Returns the walker if it is an armature, else the first armature among its parts, or `None`."""
    rigs = index.hierarchy.parts(walker) & index.rigs
    return index.objects[walker if walker in rigs else min(rigs)] if rigs else None


def rig_axes(index: SceneIndex, walker: str, axes: Array) -> Array:
    """Returns a walker's right, nose and top in the space of its rig, as columns. `axes` are the last two."""
    place = Matrix()
    part = rig_of(index, walker)
    while part != index.objects[walker]:
        place = part.matrix_parent_inverse @ part.matrix_basis @ place
        part = part.parent
    return basis(*(axes @ np.array(place.to_3x3().inverted_safe()).T))


def morphs_of(index: SceneIndex, walker: str, action: bpy.types.Action) -> list[Morph]:
    """Returns the clip of an action that suits each of a walker's parts with shape keys."""
    found = []
    for name in sorted(index.hierarchy.parts(walker)) if (candidates := shape_clips(action)) else ():
        if shapes := getattr(index.objects[name].data, "shape_keys", None):
            counts = {
                clip: sum(channels.get(shapes, curve.data_path) is not None for curve in clip.curves)
                for clip in candidates
            }
            best = max(counts, key=lambda clip: (counts[clip], clip.slot[2:] == shapes.name))
            found += [Morph(name, best)] if counts[best] else []
    return found


def shape_outputs(
    index: SceneIndex, repertoire: Repertoire, performance: Performance, clock: Clock
) -> dict[str, Output]:
    """Returns what a walker's clips do to the shape keys of its parts."""

    def rest(name: str, path: str) -> float | None:
        part = index.objects[name]
        values = index.original(part).rest(path)
        return values[0] * (not any(nla.data_curves(part.data, [path]))) if values else None

    has_any = any(any(cycle.morphs.values()) for cycle in repertoire.cycles)
    return blended(repertoire.strips(performance, clock), clock.last, rest) if has_any else {}


class _Fit(NamedTuple):
    """The parts of a `Cycle` that all rigs of one kind share."""

    fittings: dict[ClipRole, Fitting]
    travels: dict[ClipRole, float]
    means: dict[Channel, float]
    moved: dict[Channel, float]
    run_phase: float = 0.0
    counts: tuple[int, int] = (1, 1)


class CycleReader:
    """Reads walkers' cycles. A crowd's rigs are alike, so what is found of a clip is kept for the next."""

    def __init__(self, index: SceneIndex) -> None:
        self._index = index
        self._samples = cache(matching.sample)
        self._bones = cache(lambda clip: clip.bones)
        self._channels = cache(lambda clip: frozenset(clip.by_channel()))
        self._fitted: dict[Hashable, _Fit] = {}

    def read(self, walker: str, choice: Choice, axes: Array, beneath: Cycle | None = None) -> Cycle:
        """Returns a walker's cycle, fit to blend with one `beneath` it. `axes` are its nose and top.

        An error follows the walker's name.
        """
        index = self._index
        timing = index.frame_rate
        rig = rig_of(index, walker)
        morphs = {role: morphs_of(index, walker, action) for role, action in choice.actions.items()}
        bones = frozenset(bone.path_from_id() for bone in rig.pose.bones) if rig else frozenset[str]()
        chosen = {}
        for role, action in choice.actions.items():
            if clip := self._clip(action, rig, bones):
                chosen[role] = clip
            elif not morphs[role]:
                lack = f"{action.name} poses no bones of {rig.name}" if rig else "has no armature to play it"
                if shape_clips(action):
                    lack = f"{action.name} moves none of its shape keys"
                raise PlaybakeError(f"has {_named(role)}, but {lack}: choose another, or clear it")
        fit = _Fit({}, {}, {}, {})
        if chosen:
            up = rig_axes(index, walker, axes)[:, 2].round(4)
            held = self._held(rig, chosen)
            modes = "".join(bone.rotation_mode for bone in rig.pose.bones)
            key = *chosen.items(), rig.data, modes, up.tobytes(), *held.items(), id(beneath and beneath.means)
            if key not in self._fitted:
                self._fitted[key] = self._fit(chosen, rig, up, held, beneath)
            fit = self._fitted[key]
        timed = {role: chosen.get(role) or morphs[role][0].clip for role in choice.actions}
        lengths = {
            role: timing.from_key_time(float(np.ptp(frame_range(clip)))) for role, clip in timed.items()
        }
        blend = choice.blend_time * timing.fps
        gait = Gait(lengths, choice.stride, choice.run_stride, blend, choice.phase, fit.run_phase, fit.counts)
        name = rig.name_full if rig else walker
        return Cycle(name, fit.fittings, morphs, fit.travels, fit.means, fit.moved, gait, choice.summary())

    def _clip(self, action: bpy.types.Action, rig: Any, bones: frozenset[str]) -> Clip | None:
        """Returns the action's clip that poses most of a rig's bones. An action may serve several rigs."""
        fitting = (clip for clip in clips(action) if self._bones(clip) & bones)
        return max(
            fitting,
            key=lambda clip: (len(self._bones(clip) & bones), clip.slot[2:] == rig.name),
            default=None,
        )

    def _held(self, rig: Any, chosen: dict[ClipRole, Clip]) -> dict[Channel, float]:
        """Returns the channels in which the rig's active clip would show through, each with its rest.

        An active clip for a part of the body, such as a grip, is meant to show.
        """
        active = self._index.original(rig).masked_clip
        if not active or all(self._channels(active) <= self._channels(clip) for clip in chosen.values()):
            return {}
        if not GESTURES.isdisjoint(chosen) or any(map(active.is_part_of, chosen.values())):
            return {}
        return dict(matching.moved(self._samples(active, ()), rig))

    def _fit(
        self,
        chosen: dict[ClipRole, Clip],
        rig: Any,
        up: Array,
        held: dict[Channel, float],
        beneath: Cycle | None,
    ) -> _Fit:
        fit = _Fit({}, {}, dict(beneath.means) if beneath else {}, (beneath.moved if beneath else {}) | held)
        samples = {}
        for role in sorted(chosen, key=lambda role: role is not ClipRole.IDLE):
            clip = chosen[role]
            modes = matching.foreign_modes(clip, rig)
            samples[role] = self._samples(clip, modes)
            loops = role not in {*GESTURES, ClipRole.DEATH}
            fit.travels[role], root_motion = matching.root_motion(clip, rig, up, loops)
            flips = matching.flips(samples[role], fit.means)
            left_out = channels.TRANSFORMS if clip.animates(*channels.TRANSFORMS) else ()
            fit.fittings[role] = Fitting(clip, root_motion, flips, left_out, modes)
            for channel in samples[role].keys() - fit.means.keys():
                fit.means[channel] = samples[role][channel].mean() * (-1 if channel[0] in flips else 1)
            fit.moved.update(() if role in GESTURES else matching.moved(samples[role], rig))
        for role in chosen.keys() - GESTURES:
            lacking = sorted(fit.moved.keys() - samples[role].keys())
            rests = ((channel, _signed(channel, fit.moved[channel], fit.means)) for channel in lacking)
            fit.fittings[role] = fit.fittings[role]._replace(rests=tuple(rests))
        if not {ClipRole.WALK, ClipRole.RUN} <= chosen.keys():
            return fit
        walk, run = fit.fittings[ClipRole.WALK], fit.fittings[ClipRole.RUN]
        counts = matching.cycle_count(walk.clip, walk.modes), matching.cycle_count(run.clip, run.modes)
        walking, running = (
            self._samples(each.clip, each.modes, count * matching.PHASES)
            for each, count in zip((walk, run), counts, strict=True)
        )
        return fit._replace(
            run_phase=matching.phase_of(running, walking, run.flips ^ walk.flips), counts=counts
        )


def _signed(channel: Channel, rest: float, means: dict[Channel, float]) -> float:
    """Returns a value at rest, which for a quaternion is in the hemisphere of the other clips."""
    return math.copysign(rest, means.get(channel, 1)) if channel[0].endswith("rotation_quaternion") else rest


def _named(role: ClipRole) -> str:
    return f"{'an' if role is ClipRole.IDLE else 'a'} {role.value}"
