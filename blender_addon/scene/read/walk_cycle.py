"""Playing a rig's clips by how it goes, on NLA strips that leave the rig's actions untouched."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...motion.core.gait import Gait, Playing, Role, mix
from ...motion.core.output import Output
from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array, normalize
from ...motion.tolerances import KEY_GAP
from ..animation import channels, keys, nla
from ..animation.actions import Channel, Clip, clip_of, clips, frame_range, new_clip
from ..animation.original import stretch
from ..transaction import Transaction
from . import clip_fitting
from .clip_fitting import Fitting
from .index import SceneIndex

_ROOM = 6 * KEY_GAP  # Between two keys, for the pair of a jump with a gap on either side.


class Choice(NamedTuple):
    """The clips that an actor is to play, by its settings."""

    actions: dict[Role, bpy.types.Action]
    stride: float
    run_stride: float = 1.0
    blend_time: float = 0.25
    phase: float = 0.0

    def summary(self) -> tuple[object, ...]:
        """For a bake's signature. Those of format 1 leave out a plain walk cycle."""
        if not self.actions or (self.actions.keys() == {Role.WALK} and not self.phase):
            return ()
        return *((role.name, action.name) for role, action in self.actions.items()), *self[1:]


@dataclass(frozen=True)
class Cycle:
    """All the clips of one rig."""

    rig: str
    fittings: dict[Role, Fitting]
    travels: dict[Role, float]
    """Their root motion, in the rig's space."""
    gait: Gait
    stretch: float
    """Frames of the keys in one of the timeline."""
    last: int

    def play(
        self, walk: Output, dies: float, rig: bpy.types.Object, active: Clip | None, transaction: Transaction
    ) -> Clip | None:
        """Adds the strips to a rig whose active clip is `active`. Returns the one that is active after."""
        played, start = mix(self.gait, walk, dies, self.last), walk.frames[0] * self.stretch
        clips = {role: self.fittings[role].played(transaction) for role in played}
        masks = active and active.poses_bones and not nla.is_layer(rig.animation_data, active)
        self._keep_pose(rig, clips.values(), active, transaction)
        if active and masks:
            nla.push_down(rig, active, (start - 1, start), transaction)
        for role, playing in played.items():
            strip = nla.add_strip(rig, nla.CYCLE_STRIP, clips[role], start, transaction)
            if role is not Role.WALK:
                strip.name = f"{nla.CYCLE_STRIP} {role.name.title()}"
            self._time(strip, playing, *frame_range(self.fittings[role].clip))
        return None if masks else active

    def _time(self, strip: Any, playing: Playing, first: float, last: float) -> None:
        times = playing.frames * self.stretch
        strip.extrapolation, strip.repeat = "HOLD_FORWARD", 1.0
        strip.scale = max(np.ptp(times) / (last - first), 1.0)
        strip.repeat = max(np.ptp(times) / (strip.frame_end - strip.frame_start), 1.0)
        frames, phases = _wrapped(times, playing.laps) if playing.loops else (times, playing.laps)
        _key(strip, "time", frames, first + phases * (last - first))
        if playing.influence is not None:
            _key(strip, "influence", times, playing.influence)

    def _keep_pose(
        self, rig: bpy.types.Object, clips: Iterable[Clip], active: Clip | None, transaction: Transaction
    ) -> None:
        """Bones that were posed by hand get a strip that holds that pose, until the start and for Clear."""
        playing = (strip for track, strip in nla.strips(rig.animation_data) if not (track.mute or strip.mute))
        theirs = active, *(clip_of(strip) for strip in playing if not nla.is_added(strip))
        keyed, animated = (
            {channel: None for clip in each if clip for channel in transaction.once(_channels, clip)}
            for each in (clips, theirs)
        )
        if posed := {c: v for c in keyed if c not in animated and (v := channels.get(rig, c[0]))}:
            pose = new_clip(f"{self.rig} {nla.POSE_STRIP}", transaction)
            for (path, index), values in posed.items():
                keys.write(
                    pose.curves.new(path, index=index), keys.generated([0], [values[index]], keys.CONSTANT)
                )
            nla.add_strip(rig, nla.POSE_STRIP, pose, 0, transaction)


def _channels(clip: Clip, _: Transaction) -> list[Channel]:
    return list(clip.by_channel())


def _key(strip: Any, name: str, frames: Array, values: Array) -> None:
    setattr(strip, f"use_animated_{name}", True)
    curve = strip.fcurves.find("strip_time" if name == "time" else name)
    curve.keyframe_points.clear()
    keys.fill([curve], frames, values[:, None], keys.LINEAR)


def rig_of(index: SceneIndex, walker: str) -> Any:
    """Itself or its first armature, or `None`."""
    rigs = index.hierarchy.parts(walker) & index.rigs
    return index.objects[walker if walker in rigs else min(rigs)] if rigs else None


class CycleReader:
    """A crowd's rigs are alike, so what is found of a clip is kept for the next."""

    def __init__(self, index: SceneIndex) -> None:
        self._index, self._samples, self._bones = (
            index,
            cache(clip_fitting.sample),
            cache(lambda clip: clip.bones),
        )
        self._fitted: dict[Hashable, tuple[dict[Role, Fitting], dict[Role, float], float]] = {}

    def read(self, walker: str, choice: Choice, nose: Array) -> Cycle:
        """An error's text reads on from its name."""
        index, scene = self._index, self._index.scene
        if not (rig := rig_of(index, walker)):
            label = _named(next(iter(choice.actions)))
            raise PlaybakeError(f"has {label}, but has no armature to play it: choose another, or clear it")
        bones = frozenset(bone.path_from_id() for bone in rig.pose.bones)
        chosen = tuple(
            (role, self._clip(role, action, rig, bones)) for role, action in choice.actions.items()
        )
        place, part = Matrix(), rig
        while part != index.objects[walker]:
            place, part = part.matrix_parent_inverse @ part.matrix_basis @ place, part.parent
        ahead = normalize(np.array(place.to_3x3().inverted_safe()) @ nose).round(4)
        if (key := (chosen, rig.data, ahead.tobytes())) not in self._fitted:
            self._fitted[key] = self._fit(dict(chosen), rig, ahead)
        fittings, travels, run_phase = self._fitted[key]
        lengths = {role: float(np.ptp(frame_range(clip))) / stretch(scene) for role, clip in chosen}
        blend = choice.blend_time * scene.render.fps / scene.render.fps_base / stretch(scene)
        gait = Gait(lengths, choice.stride, choice.run_stride, blend, choice.phase, run_phase)
        return Cycle(rig.name_full, fittings, travels, gait, stretch(scene), scene.frame_end)

    def _clip(self, role: Role, action: bpy.types.Action, rig: Any, bones: frozenset[str]) -> Clip:
        """An action may hold the clips of several rigs."""
        clip = max(
            clips(action), key=lambda clip: (len(self._bones(clip) & bones), clip.slot[2:] == rig.name)
        )
        if not self._bones(clip) & bones:
            raise PlaybakeError(
                f"has {_named(role)}, but {action.name} poses no bones of {rig.name}: "
                "choose another, or clear it"
            )
        return clip

    def _fit(
        self, chosen: dict[Role, Clip], rig: Any, ahead: Array
    ) -> tuple[dict[Role, Fitting], dict[Role, float], float]:
        fittings, travels, lead = {}, {}, chosen.get(Role.IDLE) or next(iter(chosen.values()))
        for role, clip in chosen.items():
            travels[role], drifts = (0.0, ()) if role is Role.DEATH else clip_fitting.travel(clip, rig, ahead)
            flips = (
                clip_fitting.flips(self._samples(clip), self._samples(lead)) if clip != lead else frozenset()
            )
            fittings[role] = Fitting(clip, drifts, flips, clip.animates(*channels.TRANSFORMS))
        if not {Role.WALK, Role.RUN} <= chosen.keys():
            return fittings, travels, 0.0
        run, walk = fittings[Role.RUN], fittings[Role.WALK]
        run_phase = clip_fitting.phase_of(
            self._samples(run.clip), self._samples(walk.clip), run.flips ^ walk.flips
        )
        return fittings, travels, run_phase


def _named(role: Role) -> str:
    return f"{'an' if role is Role.IDLE else 'a'} {role.value}"


def _wrapped(frames: Array, laps: Array) -> tuple[Array, Array]:
    """The fractional part of `laps`, with a pair of keys for each jump back to the cycle's other end."""
    whole = np.floor(laps)
    rows = np.flatnonzero(np.diff(whole))
    rows = rows[frames[rows + 1] - frames[rows] > _ROOM]
    forward = laps[rows + 1] > laps[rows]
    fraction = (whole[rows] + forward - laps[rows]) / (laps[rows + 1] - laps[rows])
    jumps = np.clip(
        frames[rows] + fraction * (frames[rows + 1] - frames[rows]),
        frames[rows] + 2 * KEY_GAP,
        frames[rows + 1] - 2 * KEY_GAP,
    )
    every = np.concatenate([frames, jumps - KEY_GAP / 2, jumps + KEY_GAP / 2])
    order = np.argsort(every)
    return every[order], np.concatenate([laps - whole, forward, ~forward])[order]
