"""Walks the timeline, and fits splines to what it finds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from ...motion.core.clock import Clock
from ...motion.core.hierarchy import split_node
from ...motion.numeric.spline import HOLDS, Spline, thirds
from ...motion.numeric.vectors import Array, compose, inverse
from ...motion.work import Work
from ..animation import channels
from .dependencies import Dependencies
from .geometry import MeshCache, Pieces, Shape, matrix
from .index import SceneIndex
from .stage import Animator, Stage, stage

_ROUGH = 3e-3  # A third difference above this means that a frame holds more than one cubic can follow.
_NOISE = 2e-6  # Of a value: the third difference that its 32 bits alone can make.
_REFINEMENTS = 2  # Each cuts a rough piece in three.
_FRAME_DIGITS = 9  # Moments that agree so far are sampled once.
_MOST_VERTICES = 20_000_000  # Over all samples. Past this, a deforming mesh is read on whole frames only.


class _Batch(NamedTuple):
    """Objects that are alike in these ways are sampled on one stage."""

    varies: bool
    needs_scene: bool
    simulated: bool


class Sampler:
    def __init__(
        self, index: SceneIndex, clock: Clock, mesh_cache: MeshCache, animators: Mapping[str, Animator]
    ) -> None:
        self._index, self._clock, self._mesh_cache, self._animators = index, clock, mesh_cache, animators
        self.dependencies = Dependencies(index)
        self._animated = index.hierarchy.all_descendants(animators)

    def _batches(self, nodes: Iterable[str], varies: Callable[[Any], bool]) -> dict[_Batch, list[str]]:
        batches: dict[_Batch, list[str]] = {}
        for node in nodes:
            obj = self._index.objects[name := split_node(node)[0]]
            changes = name in self._animated or varies(obj)
            batch = _Batch(changes, self.dependencies.needs_scene(obj), self.dependencies.is_simulated(obj))
            batches.setdefault(batch, []).append(node)
        return batches

    def _frames(self, batch: _Batch, last: int) -> Array:
        varies, _, simulated = batch
        first = min(self._clock.first, self._index.scene.frame_start) if simulated else self._clock.first
        if simulated and (world := self._index.scene.rigidbody_world):
            first = min(first, world.point_cache.frame_start)
        return np.arange(first, (last if varies else first) + 1, dtype=float)

    def _stage(self, nodes: Iterable[str]) -> AbstractContextManager[Stage]:
        objects = dict.fromkeys(self._index.objects[split_node(node)[0]] for node in nodes)
        return stage(self._index, self.dependencies, objects, self._animators)

    def motions(self, nodes: Iterable[str]) -> Work[dict[str, Spline]]:
        found: dict[str, Spline] = {}
        for batch, some in self._batches(nodes, self.dependencies.changes).items():
            frames, smooth = self._frames(batch, self._clock.beyond), batch.varies and not batch.simulated
            with self._stage(some) as staged:
                recording = _Recording(staged, [self._reader(staged, node) for node in some])
                if smooth:
                    frames, samples = yield from recording.refined(frames)
                else:
                    samples = yield from recording.at(frames)
            fit, times = Spline.cubic if smooth else Spline.linear, frames / self._clock.fps
            found |= {node: fit(times, samples[:, column]) for column, node in enumerate(some)}
        return found

    def _reader(self, staged: Stage, node: str) -> Callable[[Any], Array]:
        name, bone = split_node(node)
        obj: Any = staged.stand_in(self._index.objects[name])
        if bone == "" and not (space := staged.space_of(self._index.objects[name])):
            return lambda graph: compose(
                matrix((e := obj.evaluated_get(graph)).matrix_world), inverse(matrix(e.matrix_basis))
            )
        if bone:
            return lambda graph: matrix(
                (e := obj.evaluated_get(graph)).matrix_world @ e.pose.bones[bone].matrix
            )
        obj = obj if bone is None else space
        return lambda graph: matrix(obj.evaluated_get(graph).matrix_world)

    def shapes(self, names: Iterable[str]) -> Work[dict[str, Shape]]:
        objects, mesh_cache = self._index.objects, self._mesh_cache
        depsgraph = self._index.view_layer.depsgraph
        shown, staged_names = {}, []
        for name in names:
            obj = objects[name]
            at_hand = obj.evaluated_get(depsgraph).is_evaluated and obj.visible_get(
                view_layer=self._index.view_layer
            )
            if at_hand and not self._deforms(name) and self.dependencies.shows_true_shape(obj):
                shown[obj] = name
            else:
                staged_names.append(name)
        found = {
            name: Shape(mesh_cache.colliders(name, each.values()))
            for name, each in mesh_cache.pieces(depsgraph, shown).items()
        }
        yield None
        for batch, some in self._batches(staged_names, lambda obj: self._deforms(obj.name_full)).items():
            found |= yield from self._staged_shapes(batch, some)
        return found

    def _staged_shapes(self, batch: _Batch, names: list[str]) -> Work[dict[str, Shape]]:
        frames = self._frames(batch, self._clock.last + 1)
        with self._stage(names) as staged:
            stand_ins = {staged.stand_in(self._index.objects[name]): name for name in names}
            samples = [self._sample(staged, stand_ins, frames[0], again=False)]
            size = sum(
                len(piece.vertices)
                for pieces, _ in samples[0].values()
                for piece in {p for p, _ in pieces.values()}
            )
            coarse = batch.simulated or size * 3 * len(frames) > _MOST_VERTICES
            for frame in (frames if coarse else thirds(frames))[1:]:
                yield None
                samples.append(self._sample(staged, stand_ins, frame, again=True))
        found = {}
        for name in names:
            yield None
            pieces, worlds = zip(*(sample[name] for sample in samples), strict=True)
            found[name] = self._mesh_cache.animated(name, frames / self._clock.fps, pieces, np.array(worlds))
        return found

    def _deforms(self, name: str) -> bool:
        obj = self._index.objects[name]
        return self.dependencies.deforms(obj) or (name in self._animated and obj.find_armature() is not None)

    def _sample(
        self, staged: Stage, stand_ins: Mapping[Any, str], frame: float, again: bool
    ) -> dict[str, tuple[Pieces, Array]]:
        depsgraph = staged.show(frame)
        pieces = self._mesh_cache.pieces(depsgraph, stand_ins, again)
        return {
            name: (pieces[name], matrix(obj.evaluated_get(depsgraph).matrix_world))
            for obj, name in stand_ins.items()
        }

    def values(self, wanted: Sequence[tuple[str, str, Array]]) -> list[Array]:
        """Properties by the user's animation alone. Each is asked for by object, data path and frames."""
        owns = [self._index.original(self._index.objects[name]) for name, _, _ in wanted]
        found: list[Any] = [
            None if path in own.mixed else own.values(path, frames)
            for own, (_, path, frames) in zip(owns, wanted, strict=True)
        ]
        if mixed := [row for row, values in enumerate(found) if values is None]:
            frames = np.unique(np.concatenate([wanted[row][2] for row in mixed]))
            with self._stage(wanted[row][0] for row in mixed) as staged:
                asked = [(staged.stand_in(owns[row].obj), wanted[row][1]) for row in mixed]
                samples = [
                    [channels.get(obj.evaluated_get(graph), path) or [0.0] for obj, path in asked]
                    for graph in map(staged.show, frames)
                ]
            for row, values in zip(mixed, zip(*samples, strict=True), strict=True):
                found[row] = np.array(values, float)[np.searchsorted(frames, wanted[row][2])]
        return found


class _Recording:
    """The matrices that some readers find on a stage. No moment is shown twice."""

    def __init__(self, staged: Stage, readers: list[Callable[[Any], Array]]) -> None:
        self._staged, self._readers = staged, readers
        self._taken: dict[float, list[Array]] = {}

    def at(self, frames: Array) -> Work[Array]:
        for frame in frames.tolist():
            if frame not in self._taken:
                depsgraph = self._staged.show(frame)
                self._taken[frame] = [read(depsgraph) for read in self._readers]
                yield None
        return np.array([self._taken[frame] for frame in frames.tolist()])

    def refined(self, frames: Array) -> Work[tuple[Array, Array]]:
        """Seams and the samples at their thirds, with more where a fast spin or a key between frames is."""
        for depth in range(_REFINEMENTS + 1):
            samples = yield from self.at(moments := thirds(frames).round(_FRAME_DIGITS))
            a, b, c, d = samples[:-1:3], samples[1::3], samples[2::3], samples[3::3]
            rough = np.abs(d - 3 * c + 3 * b - a) > _ROUGH + _NOISE * np.abs(a)
            holds = (np.abs(c - a).max(axis=(2, 3)) < HOLDS * np.abs(d - a).max(axis=(2, 3))) & (depth > 0)
            rough = (rough.any(axis=(2, 3)) & ~holds).any(axis=1)
            if depth == _REFINEMENTS or not rough.any():
                break
            frames = np.union1d(frames, moments[:-1].reshape(-1, 3)[rough, 1:])
        return frames, samples
