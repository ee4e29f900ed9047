"""The pose that a rig's clips give some of its bones on each frame, beneath the user's layers and its acting.

Blender can play any rig. Where the bones are plain, the same blend is made here in a small part of the time.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...motion.acting.gait import GESTURES
from ...motion.acting.skeleton import Pose, Skeleton, Trait
from ...motion.core.performance import Performance
from ...motion.core.time_map import Clock
from ...motion.numeric.spline import interpolate
from ...motion.numeric.vectors import Array
from ...motion.work import Work
from ..acting import strips
from ..acting.fitting import Fitting
from ..acting.repertoire import Repertoire
from ..animation import channels, curves, keys, nla
from ..animation.actions import Clip, frame_range
from ..read.sampling import Sampler
from ..read.stage import Stage
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .skeletons import pose_of

_SAMPLES = 4  # Of a clip, in each of its frames.


class Request(NamedTuple):
    """The `solved` bones are in IK chains that end at keyed feet. Only their lengths and hips matter."""

    repertoire: Repertoire
    performance: Performance
    frames: Array
    skeleton: Skeleton
    bones: list[int]
    solved: frozenset[int]

    @property
    def paths(self) -> tuple[str, ...]:
        """The data paths of each bone's location, rotation and scale."""
        names, modes = self.skeleton.names, self.skeleton.modes
        props = ((bone, ("location", channels.rotation_path(modes[bone]), "scale")) for bone in self.bones)
        return tuple(channels.bone_path(names[bone], prop) for bone, three in props for prop in three)


class ClipPoses:
    """Keeps a table of each clip, which all the rigs that play it share."""

    def __init__(self, index: SceneIndex, clock: Clock) -> None:
        self._index = index
        self._clock = clock
        self._tables: dict[tuple[Fitting, tuple[str, ...]], tuple[Array, Array]] = {}

    def poses(self, requests: Sequence[Request]) -> Work[dict[str, Pose]]:
        """Returns the poses in the rigs' own spaces, by the rig's name."""
        batches: dict[tuple[bool, float], dict[str, Request]] = defaultdict(dict)
        for request in requests:
            batches[self._is_plain(request), request.frames[0]][request.repertoire.rig] = request
        found: dict[str, Pose] = {}
        for (is_plain, _), batch in batches.items():
            found |= yield from (self._blended if is_plain else self._played)(batch)
        return found

    def _is_plain(self, request: Request) -> bool:
        """Returns whether nothing but the clips, and one pose beneath those, moves the wanted bones."""
        skeleton = request.skeleton
        original = self._index.original(self._index.objects[request.repertoire.rig])
        is_layer = original.active and original.active not in (original.bake, original.masked_clip)
        layered = nla.curve_paths(original.active) if original.active and is_layer else set()
        walk = request.repertoire.gaits.get(0)
        return (
            bool(walk and walk.fittings and request.performance.phases[0][0] == 0)
            and not any(skeleton.has(bone, Trait.IRREGULAR) for bone in set(request.bones) - request.solved)
            and original.stacked.union(layered).isdisjoint(request.paths)
        )

    def _played(self, batch: Mapping[str, Request]) -> Work[dict[str, Pose]]:
        objects = self._index.objects

        def look(staged: Stage, frame: float) -> list[Array]:
            graph = staged.show(frame)
            return [
                pose_of(staged.stand_in(objects[rig]).evaluated_get(graph))[each.bones]
                for rig, each in batch.items()
            ]

        animators = {rig: partial(_play_clips, request, self._clock) for rig, request in batch.items()}
        frames = next(iter(batch.values())).frames.tolist()
        samples = yield from Sampler(self._index, self._clock, animators, plays=True).walk(
            list(batch), frames, look
        )
        return {
            rig: dict(zip(request.bones, np.swapaxes(matrices, 0, 1), strict=True))
            for (rig, request), matrices in zip(batch.items(), zip(*samples, strict=True), strict=True)
        }

    def _blended(self, batch: Mapping[str, Request]) -> Work[dict[str, Pose]]:
        paths = {rig: request.paths for rig, request in batch.items()}

        def look(staged: Stage, frame: float) -> list[list[Any]]:
            graph = staged.show(frame)
            rigs: dict[str, Any] = {
                rig: staged.stand_in(self._index.objects[rig]).evaluated_get(graph) for rig in batch
            }
            return [[obj.path_resolve(path)[:] for path in paths[rig]] for rig, obj in rigs.items()]

        start = float(next(iter(batch.values())).frames[0])
        (beneath,) = yield from Sampler(self._index, self._clock, {}).walk(list(batch), [start], look)
        found = {}
        for (rig, request), own in zip(batch.items(), beneath, strict=True):
            values = np.tile(np.concatenate(own), (len(request.frames), 1))
            for strip in request.repertoire.strips(request.performance, self._clock):
                laps, influence = strip.playing.at(request.frames)
                if strip.fitting and len(rows := np.flatnonzero(influence)):
                    table, is_keyed = self._table(strip.fitting, paths[rig])
                    played = interpolate(laps[rows], np.linspace(0, 1, len(table)), table)
                    values[rows] += (played - values[rows]) * np.outer(influence[rows], is_keyed)
            columns = iter(np.split(values, np.cumsum([*map(len, own)])[:-1], axis=1))
            by_bone = dict(zip(request.bones, zip(columns, columns, columns, strict=True), strict=True))
            found[rig] = request.skeleton.posed(by_bone)
            yield None
        return found

    def _table(self, fitting: Fitting, paths: tuple[str, ...]) -> tuple[Array, Array]:
        """Returns the channels of some paths throughout a clip, and a mask of those that it keys."""
        if (fitting, paths) not in self._tables:
            with Transaction(trial=True) as transaction:
                clip = fitting.played(transaction)
                first, last = frame_range(clip)
                frames = np.linspace(first, last, math.ceil(last - first) * _SAMPLES + 1)
                keyed = {channel for channel, curve in clip.by_channel().items() if not keys.is_muted(curve)}
                columns = {path: curves.sampled(clip, path, frames) for path in paths}
            mask = [(path, index) in keyed for path in paths for index in range(columns[path].shape[1])]
            self._tables[fitting, paths] = np.hstack([*columns.values()]), np.array(mask)
        return self._tables[fitting, paths]


def _play_clips(
    request: Request, clock: Clock, rig: Any, active: Clip | None, transaction: Transaction
) -> None:
    """Plays a rig's clips, and silences the user's layers over them. Those will add to the acting too."""
    repertoire, performance = request.repertoire, request.performance
    strips.play(repertoire, performance, clock, rig, active, transaction)
    if any(strip.fitting and strip.role not in GESTURES for strip in repertoire.strips(performance, clock)):
        data = rig.animation_data
        for track in reversed(data.nla_tracks):
            if not track.mute and any(map(nla.is_added, track.strips)):
                break
            for strip in track.strips:  # A muted track would leave its channels as they last were.
                transaction.set(strip, "mute", True)
        transaction.set(data, "action_influence", 0.0)
