"""Reads as much of each object's surface as a simulation can need."""

from collections import defaultdict
from collections.abc import Callable, Mapping, MutableMapping
from functools import partial
from itertools import pairwise
from typing import Any

import bpy
import numpy as np

from ...motion.collision.mesh import Collider, Mesh
from ...motion.numeric.spline import Spline, thirds
from ...motion.numeric.vectors import CUBE, IDENTITY, Array, bounds
from ...motion.work import Work
from ..animation.actions import Clip
from ..survey.dependencies import is_instancer
from ..transaction import Transaction
from .geometry import Detail, Extent, MeshCache, Pieces, Shape, matrix
from .sampling import Batch, Sampler
from .stage import Stage

_MOST_VERTICES = 20_000_000  # Over all samples. Past this, a deforming mesh is read on whole frames only.
_AT_ONCE = 64  # Objects that are read between two pauses.

_Sample = dict[str, tuple[Pieces, Array]]
"""By object, its pieces and its matrix at one moment."""


class Surfaces:
    """Each goes into `found` as soon as it is read, so that work that is dropped need not read it again."""

    def __init__(self, sampler: Sampler, mesh_cache: MeshCache, found: MutableMapping[str, Shape]) -> None:
        self._sampler, self._mesh_cache, self._found = sampler, mesh_cache, found
        self._index, self._clock, self._dependencies = sampler.index, sampler.clock, sampler.dependencies

    def read(self, wanted: Mapping[str, Extent]) -> Work[None]:
        """An object is read whole wherever less would save nothing."""
        shown, staged, outlined = (list[str]() for _ in range(3))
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
        for batch, some in (yield from self._sampler.batches(staged, self._sampler.deforms)).items():
            yield from self._staged(batch, some)

    def _is_at_hand(self, obj: Any) -> bool:
        """Whether the viewport has an object's unchanging surface ready."""
        layer = self._index.view_layer
        is_shown = obj.evaluated_get(layer.depsgraph).is_evaluated and obj.visible_get(view_layer=layer)
        return is_shown and self._dependencies.shows_true_shape(obj)

    def _shown(self, names: list[str]) -> Work[None]:
        """Instances come only in one list for the whole scene, so all that have any are read at once."""
        objects, instancers = self._index.objects, []
        for first in range(0, len(names), _AT_ONCE):
            some = names[first : first + _AT_ONCE]
            instancers += (more := [name for name in some if is_instancer(objects[name])])
            yield from self._take_shown([name for name in some if name not in more])
        yield from self._take_shown(instancers)

    def _take_shown(self, names: list[str]) -> Work[None]:
        objects = {self._index.objects[name]: name for name in names}
        for name, pieces in self._mesh_cache.pieces(self._index.view_layer.depsgraph, objects).items():
            self._found[name] = Shape(self._mesh_cache.colliders(name, pieces.values()))
            yield None

    def _watch(
        self, due: Callable[[float], list[str]], again: bool, staged: Stage
    ) -> Callable[[float], _Sample]:
        def look(frame: float) -> _Sample:
            stand_ins = {staged.stand_in(self._index.objects[name]): name for name in due(frame)}
            pieces = self._mesh_cache.pieces(graph := staged.show(frame), stand_ins, again)
            return {n: (pieces[n], matrix(o.evaluated_get(graph).matrix_world)) for o, n in stand_ins.items()}

        return look

    def _glimpse(self, frames: Mapping[str, int]) -> Work[None]:
        due: dict[float, list[str]] = defaultdict(list)
        for name, frame in frames.items():
            due[frame].append(name)
        watch = partial(self._watch, due.__getitem__, False)
        for sample in (yield from self._sampler.walk(list(frames), sorted(due), watch)):
            for name, (pieces, _) in sample.items():
                self._found[name] = Shape(
                    self._mesh_cache.colliders(name, pieces.values()), extent=frames[name]
                )

    def _outline(self, names: list[str]) -> Work[None]:
        """A box round all that each object ever shows. Blender measures it far quicker than Python could."""
        if not names:
            return

        def watch(staged: Stage) -> Callable[[float], Array]:
            stand_ins: list[Any] = [staged.stand_in(self._index.objects[name]) for name in names]
            return lambda frame: np.array(
                [obj.evaluated_get(graph).bound_box for graph in [staged.show(frame)] for obj in stand_ins]
            )

        moments = thirds(np.arange(self._clock.first, self._clock.last + 2.0)).tolist()
        sampler = Sampler(self._index, self._clock, dict.fromkeys(names, _box_instances))
        every = np.array((yield from sampler.walk(names, moments, watch)))
        for name, corners in zip(names, every.swapaxes(0, 1), strict=True):
            middle, half_size = bounds(corners.reshape(-1, 3))
            overshoot = np.abs(np.diff(corners, axis=0)).max()  # Of a spline through the samples.
            box = Mesh(Spline.still(middle + CUBE * (half_size + overshoot)), np.zeros((0, 3), int))
            self._found[name] = Shape(
                [Collider(name, box, IDENTITY[None], is_outline=True)], extent=Detail.OUTLINE
            )

    def _staged(self, batch: Batch, names: list[str]) -> Work[None]:
        frames, walk = self._sampler.frames(batch, self._clock.last + 1), partial(self._sampler.walk, names)
        samples = yield from walk(frames[:1].tolist(), partial(self._watch, lambda _: names, False))
        size = sum(
            len(piece.vertices) for each, _ in samples[0].values() for piece in {p for p, _ in each.values()}
        )
        coarse = batch.simulated or size * 3 * len(frames) > _MOST_VERTICES
        if batch.varies:  # From the start again, since physics runs only in order.
            moments = (frames if coarse else thirds(frames)).tolist()
            samples = yield from walk(moments, partial(self._watch, lambda _: names, True))
        for name in names:
            pieces, worlds = zip(*(sample[name] for sample in samples), strict=True)
            times = self._clock.time(frames)
            self._found[name] = yield from self._mesh_cache.animated(name, times, pieces, np.array(worlds))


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
