"""Walks the timeline, and fits splines to what it finds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ...motion.core.clock import Clock
from ...motion.core.hierarchy import split_node
from ...motion.numeric.spline import Spline, thirds
from ...motion.numeric.vectors import Array, compose, inverse
from ..animation import channels
from .dependencies import Dependencies
from .geometry import MeshCache, Shape, matrix
from .index import SceneIndex
from .stage import Animator, Stage, stage

_ROUGH = 3e-3  # A third difference above this means that a frame holds more than one cubic can follow.
_REFINEMENTS = 2
_MOST_VERTICES = 20_000_000  # Over all samples. Past this, a deforming mesh is read on whole frames only.
Key = TypeVar("Key")


class Sampler:
    def __init__(
        self, index: SceneIndex, clock: Clock, library: MeshCache, animators: Mapping[str, Animator]
    ) -> None:
        self._index, self._clock, self._library, self._animators = index, clock, library, animators
        self.dependencies = Dependencies(index)
        self._animated = index.hierarchy.all_descendants(animators)

    def _batches(
        self, keys: Iterable[Key], name: Callable[[Key], str], varies: Callable[[Any], bool]
    ) -> dict[tuple[bool, bool, bool], list[Key]]:
        """Sorts keys by whether their objects vary, need the scene itself, and are simulated."""
        batches: dict[tuple[bool, bool, bool], list[Key]] = {}
        for key in keys:
            obj = self._index.objects[name(key)]
            changes = name(key) in self._animated or varies(obj)
            kind = changes, self.dependencies.needs_scene(obj), self.dependencies.is_simulated(obj)
            batches.setdefault(kind, []).append(key)
        return batches

    def _frames(self, varies: bool, simulated: bool, last: int) -> Array:
        first = min(self._clock.first, self._index.scene.frame_start) if simulated else self._clock.first
        if simulated and (world := self._index.scene.rigidbody_world):
            first = min(first, world.point_cache.frame_start)
        return np.arange(first, (last if varies else first) + 1, dtype=float)

    def _stage(self, names: Iterable[str]) -> Any:
        return stage(
            self._index,
            self.dependencies,
            {self._index.objects[name]: None for name in names},
            self._animators,
        )

    def motions(self, nodes: Iterable[str]) -> dict[str, Spline]:
        found: dict[str, Spline] = {}
        for (varies, _, simulated), some in self._batches(
            nodes, lambda node: split_node(node)[0], self.dependencies.changes
        ).items():
            frames = self._frames(varies, simulated, self._clock.beyond)
            with self._stage(split_node(node)[0] for node in some) as staged:
                readers = [self._reader(staged, node) for node in some]

                def sample(frame: float, staged: Stage = staged, readers: list[Any] = readers) -> list[Any]:
                    depsgraph = staged.show(frame)
                    return [read(depsgraph) for read in readers]

                fit: Callable[[Array, Array], Spline]
                if simulated or not varies:
                    fit, samples = Spline.linear, np.array([sample(frame) for frame in frames])
                else:
                    fit, (frames, samples) = Spline.cubic, _refined(frames, sample)
            found |= {
                node: fit(frames / self._clock.fps, samples[:, index]) for index, node in enumerate(some)
            }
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

    def shapes(self, names: Iterable[str]) -> dict[str, Shape]:
        objects, library = self._index.objects, self._library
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
            name: Shape(library.colliders(name, each.values()))
            for name, each in library.snapshots(depsgraph, shown).items()
        }
        batches = self._batches(staged_names, str, lambda obj: self._deforms(obj.name_full))
        for (varies, _, simulated), some in batches.items():
            frames = self._frames(varies, simulated, self._clock.last + 1)
            with self._stage(some) as staged:
                cast = {staged.stand_in(objects[name]): name for name in some}
                takes = [self._take(staged, cast, frames[0], again=False)]
                size = sum(
                    len(p.vertices)
                    for snapshot, _ in takes[0].values()
                    for p in {piece for piece, _ in snapshot.values()}
                )
                moments = frames if simulated or size * 3 * len(frames) > _MOST_VERTICES else thirds(frames)
                takes += [self._take(staged, cast, frame, again=True) for frame in moments[1:]]
            for name in some:
                snapshots, worlds = zip(*(take[name] for take in takes), strict=True)
                found[name] = library.animated(name, frames / self._clock.fps, snapshots, np.array(worlds))
        return found

    def _deforms(self, name: str) -> bool:
        obj = self._index.objects[name]
        return self.dependencies.deforms(obj) or (name in self._animated and obj.find_armature() is not None)

    def _take(self, staged: Stage, cast: Mapping[Any, str], frame: float, again: bool) -> dict[str, Any]:
        depsgraph = staged.show(frame)
        snapshots = self._library.snapshots(depsgraph, cast, again)
        return {
            name: (snapshots[name], matrix(obj.evaluated_get(depsgraph).matrix_world))
            for obj, name in cast.items()
        }

    def values(self, wanted: Sequence[tuple[str, str, Array]]) -> list[Array]:
        """Properties by the user's animation alone. Each is asked for by object, data path and frames."""
        owns = [self._index.original(self._index.objects[name]) for name, _, _ in wanted]
        found: list[Any] = [
            None if path in own.mixed else own.values(path, frames)
            for own, (_, path, frames) in zip(owns, wanted, strict=True)
        ]
        if mixed := [index for index, values in enumerate(found) if values is None]:
            frames = np.unique(np.concatenate([wanted[index][2] for index in mixed]))
            with self._stage(wanted[index][0] for index in mixed) as staged:
                asked = [(staged.stand_in(owns[index].obj), wanted[index][1]) for index in mixed]
                graphs = map(staged.show, frames)
                rows = [
                    [channels.get(obj.evaluated_get(graph), path) or [0.0] for obj, path in asked]
                    for graph in graphs
                ]
            for column, index in enumerate(mixed):
                found[index] = np.array([row[column] for row in rows], float)[
                    np.searchsorted(frames, wanted[index][2])
                ]
        return found


def _refined(frames: Array, sample: Callable[[float], list[Any]]) -> tuple[Array, Array]:
    """Seams and the samples at their thirds, with more where a fast spin or a key between frames is."""
    taken: dict[float, list[Any]] = {}
    for depth in range(_REFINEMENTS + 1):
        moments = thirds(frames).round(9).tolist()
        taken |= {moment: sample(moment) for moment in moments if moment not in taken}
        samples = np.array([taken[moment] for moment in moments])
        a, b, c, d = samples[:-1:3], samples[1::3], samples[2::3], samples[3::3]
        rough = np.abs(d - 3 * c + 3 * b - a) > _ROUGH + 2e-6 * np.abs(a)
        holds = (np.abs(c - a).max(axis=(2, 3)) < 0.01 * np.abs(d - a).max(axis=(2, 3))) & (depth > 0)
        rough = (rough.any(axis=(2, 3)) & ~holds).any(axis=1)
        if depth == _REFINEMENTS or not rough.any():
            break
        frames = np.union1d(frames, np.array(moments[:-1]).reshape(-1, 3)[rough, 1:])
    return frames, samples
