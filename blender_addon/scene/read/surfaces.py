"""Reads as much of each object's surface as a simulation can need."""

from collections import defaultdict
from collections.abc import Collection, Mapping, MutableMapping
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ...motion.collision.mesh import Collider, Mesh
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import CUBE, IDENTITY, Array, bounds
from ...motion.work import Work
from ..animation.actions import Clip
from ..survey.dependencies import is_instancer, only_deforms
from ..transaction import Transaction
from .geometry import Deformation, Detail, Extent, MeshCache, Pieces, Shape, matrix
from .sampling import Batch, Sampler
from .stage import Stage

_MOST_VERTICES = 20_000_000  # Summed over all samples. Past this, a batch is read on whole frames only.
_AT_ONCE = 64  # Objects that are read between two pauses.

_Sample = dict[str, tuple[Pieces, Array]]
"""Each object's pieces and matrix at one moment."""


class Surfaces:
    """Puts each shape into `found` as soon as it is read, so that dropped work need not read it again."""

    def __init__(self, sampler: Sampler, mesh_cache: MeshCache, found: MutableMapping[str, Shape]) -> None:
        self._sampler = sampler
        self._mesh_cache = mesh_cache
        self._found = found
        self._index = sampler.index
        self._clock = sampler.clock
        self._dependencies = sampler.dependencies

    def read(self, wanted: Mapping[str, Extent]) -> Work[None]:
        """Reads each object to its wanted extent, or whole wherever less would save nothing."""
        shown: list[str] = []
        staged: list[str] = []
        outlined: list[str] = []
        glimpsed = {}
        for name, extent in wanted.items():
            obj = self._index.objects[name]
            if not self._sampler.deforms(obj):
                (shown if self._is_at_hand(obj) else staged).append(name)
            elif extent is Detail.WHOLE or self._dependencies.needs_scene(obj):
                staged.append(name)
            elif extent is Detail.OUTLINE:
                (outlined if self._dependencies.scatters(obj) else staged).append(name)
            else:
                glimpsed[name] = extent
            yield None
        yield from self._shown(shown)
        yield from self._glimpse(glimpsed)
        yield from self._outline(outlined)
        for batch, names in (yield from self._sampler.batches(staged, self._sampler.deforms)).items():
            deformed = [name for name in names if only_deforms(self._index.objects[name])]
            yield from self._staged(batch, names, deformed)

    def _is_at_hand(self, obj: Any) -> bool:
        """Returns whether the viewport has an object's unchanging surface ready."""
        layer = self._index.view_layer
        is_shown = obj.evaluated_get(layer.depsgraph).is_evaluated and obj.visible_get(view_layer=layer)
        return is_shown and self._dependencies.shows_true_shape(obj)

    def _shown(self, names: list[str]) -> Work[None]:
        """Reads from the viewport. Blender lists all instances together, so instancers are read at once."""
        objects = self._index.objects
        instancers: list[str] = []
        for first in range(0, len(names), _AT_ONCE):
            plain: list[str] = []
            for name in names[first : first + _AT_ONCE]:
                (instancers if is_instancer(objects[name]) else plain).append(name)
            yield from self._take_shown(plain)
        yield from self._take_shown(instancers)

    def _take_shown(self, names: list[str]) -> Work[None]:
        objects = {self._index.objects[name]: name for name in names}
        for name, pieces in self._mesh_cache.pieces(self._index.view_layer.depsgraph, objects).items():
            self._found[name] = Shape(self._mesh_cache.colliders(name, pieces.values()))
            yield None

    def _sample(self, staged: Stage, graph: Any, names: list[str], is_later: bool = False) -> _Sample:
        stand_ins = {staged.stand_in(self._index.objects[name]): name for name in names}
        pieces = self._mesh_cache.pieces(graph, stand_ins, is_later)
        return {
            name: (pieces[name], matrix(obj.evaluated_get(graph).matrix_world))
            for obj, name in stand_ins.items()
        }

    def _glimpse(self, frames: Mapping[str, int]) -> Work[None]:
        """Reads each object on its one frame."""
        due: dict[float, list[str]] = defaultdict(list)
        for name, frame in frames.items():
            due[frame].append(name)
        samples = yield from self._sampler.walk(
            list(frames),
            sorted(due),
            lambda staged, frame: self._sample(staged, staged.show(frame), due[frame]),
        )
        for sample in samples:
            for name, (pieces, _) in sample.items():
                self._found[name] = Shape(
                    self._mesh_cache.colliders(name, pieces.values()), extent=frames[name]
                )

    def _outline(self, names: list[str]) -> Work[None]:
        """Reads a box around all that each object ever shows. Blender measures that quickly."""
        if not names:
            return

        def boxes(staged: Stage, frame: float) -> Array:
            graph = staged.show(frame)
            stand_ins: list[Any] = [staged.stand_in(self._index.objects[name]) for name in names]
            return np.array([obj.evaluated_get(graph).bound_box for obj in stand_ins])

        moments = self._clock.thirds(np.arange(self._clock.first, self._clock.last + 2.0)).tolist()
        sampler = Sampler(self._index, self._clock, dict.fromkeys(names, _box_instances))
        every = np.array((yield from sampler.walk(names, moments, boxes)))
        for name, corners in zip(names, every.swapaxes(0, 1), strict=True):
            middle, half_size = bounds(corners.reshape(-1, 3))
            overshoot = np.abs(np.diff(corners, axis=0)).max()  # A spline can pass its samples by this much.
            box = Mesh(Spline.still(middle + CUBE * (half_size + overshoot)), np.zeros((0, 3), int))
            self._found[name] = Shape(
                [Collider(name, box, IDENTITY[None], is_outline=True)], extent=Detail.OUTLINE
            )

    def _staged(self, batch: Batch, names: list[str], deformed: Collection[str] = ()) -> Work[None]:
        """Reads objects over time: at the thirds of each frame, unless they are simulated or too large.

        The `deformed` ones have only their vertices read. Any of those whose faces change is read again.
        """
        frames = self._sampler.frames(batch, self._clock.last + 1)
        times = self._clock.time(frames)
        samples: list[_Sample] = []
        deformations: dict[str, Deformation] = {}
        is_coarse = batch.simulated

        def add_sample(staged: Stage, frame: float) -> None:
            nonlocal is_coarse
            if not samples:
                samples.append(self._sample(staged, staged.show(frame), names))
                is_coarse |= _vertex_count(samples[0]) * 3 * len(frames) > _MOST_VERTICES
                for name in () if is_coarse else deformed:
                    pieces, _ = samples[0][name]
                    for piece, _ in pieces.values():  # There is one piece, or none if the mesh has no faces.
                        deformations[name] = Deformation(piece, times)
            elif frame.is_integer() or not is_coarse:
                graph = staged.show(frame)
                for name, deformation in deformations.items():
                    evaluated = staged.stand_in(self._index.objects[name]).evaluated_get(graph)
                    deformation.put(len(samples), evaluated.data)
                others = [name for name in names if name not in deformations]
                samples.append(self._sample(staged, graph, others, is_later=True) if others else {})

        yield from self._sampler.walk(names, self._clock.thirds(frames).tolist(), add_sample)
        for name in names:
            if name not in deformations:
                pieces, worlds = zip(*(sample[name] for sample in samples), strict=True)
                shape = yield from self._mesh_cache.animated(name, times, pieces, np.array(worlds))
                self._found[name] = shape
            elif deformations[name].keeps_faces:
                self._found[name] = self._mesh_cache.deformed(name, deformations[name])
                yield None
        if remeshed := [name for name, deformation in deformations.items() if not deformation.keeps_faces]:
            yield from self._staged(batch, remeshed)


def _vertex_count(sample: _Sample) -> int:
    """Returns how many vertices the objects have, counting a piece once for all its instances in one."""
    distinct = ({piece for piece, _ in pieces.values()} for pieces, _ in sample.values())
    return sum(len(piece.vertices) for pieces in distinct for piece in pieces)


def _box_instances(obj: Any, _: Clip | None, transaction: Transaction) -> None:
    """Turns an object's instances into boxes in its own mesh, which its `bound_box` then covers."""
    obj.modifiers.new("Playbake", "NODES").node_group = transaction.once(_boxing_tree, None)


def _boxing_tree(_: None, transaction: Transaction) -> Any:
    tree = transaction.new(bpy.data.node_groups.new("Playbake", "GeometryNodeTree"))
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = "NodeGroupInput", "GeometryNodeBoundBox", "GeometryNodeRealizeInstances", "NodeGroupOutput"
    for before, after in pairwise(map(tree.nodes.new, kinds)):
        tree.links.new(before.outputs[0], after.inputs[0])
    return tree
