"""Where objects are evaluated frame by frame, as they would be without any bake.

A temporary scene links only the objects that are asked for, so the rest of the file costs nothing and
nothing that the user has not keyed yet is thrown away. Physics runs only in the scene itself.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import Any

import bpy

from ...motion.tolerances import INSTANT
from ..animation import channels
from ..animation.actions import Clip, clip_of, play
from ..animation.unbake import unbake
from ..transaction import Transaction
from .dependencies import Dependencies, links, redirect
from .index import SceneIndex

Animator = Callable[[bpy.types.Object, Clip | None, Transaction], object]


class Stage:
    def __init__(
        self, scene: Any, view_layer: Any, stand_ins: Mapping[Any, Any], transaction: Transaction | None
    ) -> None:
        self._scene = scene
        self._view_layer = view_layer
        self._stand_ins = stand_ins
        self._transaction = transaction

    def stand_in(self, obj: bpy.types.Object) -> bpy.types.Object:
        return self._stand_ins.get(obj, obj)

    def space_of(self, obj: bpy.types.Object) -> bpy.types.Object | None:
        """An empty that is parented as an object is, or `None` where the scene may not be added to."""
        if not self._transaction:
            return None
        empty = self._transaction.new(bpy.data.objects.new("Playbake", None))
        empty.parent = self.stand_in(obj.parent)  # type: ignore[arg-type]
        for name in "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse":
            setattr(empty, name, getattr(obj, name))
        self._scene.collection.objects.link(empty)
        return empty

    def show(self, frame: float) -> bpy.types.Depsgraph:
        whole = math.floor(frame + INSTANT)
        self._scene.frame_set(whole, subframe=max(frame - whole, 0))
        return self._view_layer.depsgraph


@contextmanager
def stage(
    index: SceneIndex, dependencies: Dependencies, objects: Iterable[Any], animators: Mapping[str, Animator]
) -> Iterator[Stage]:
    """A stage for some objects. `animators` add animation to the stand-ins of those that they name."""
    objects = list(objects)
    if any(map(dependencies.needs_scene, objects)):
        with _suspended(index, dependencies.bakes(objects)):
            yield Stage(index.scene, index.view_layer, {}, None)
        return
    with Transaction(trial=True) as transaction:
        scene: Any = transaction.new(bpy.data.scenes.new("Playbake"))
        scene.render.fps, scene.render.fps_base = index.scene.render.fps, index.scene.render.fps_base
        scene.frame_start, scene.frame_end = index.scene.frame_start, index.scene.frame_end
        animated = index.hierarchy.all_descendants(animators)
        copies: dict[Any, Any] = {}
        pending = list(objects)
        while pending:
            obj = pending.pop()
            if obj not in copies and (obj.name_full in animated or dependencies.needs_copy(obj)):
                copies[obj] = _stand_in(obj, index, animators.get(obj.name_full), transaction)
                pending += [block for _, _, block in links(obj) if isinstance(block, bpy.types.Object)]
        for copy in copies.values():
            redirect(copy, copies)
        for obj in dict.fromkeys([*(copies.get(obj, obj) for obj in objects), *copies.values()]):
            scene.collection.objects.link(obj)
        buried = dependencies.bakes(objects, buried=True)
        with _suspended(index, buried) if buried else nullcontext():
            yield Stage(scene, scene.view_layers[0], copies, transaction)


@contextmanager
def _suspended(index: SceneIndex, objects: Iterable[Any]) -> Iterator[None]:
    """Takes the bakes off some of the scene's own objects for a while."""
    with playhead_kept(index.scene), Transaction(trial=True) as transaction:
        for obj in objects:
            unbake(index.original(obj), obj, transaction)
        yield


def _stand_in(
    obj: Any, index: SceneIndex, animator: Animator | None, transaction: Transaction
) -> bpy.types.Object:
    copy = transaction.new(obj.copy())
    own = index.original(obj)
    active = unbake(own, copy, transaction)
    copy.hide_viewport = False
    if own.animates("hide_viewport"):
        copy.driver_remove("hide_viewport")
        if active and active.curves and active.curves.find("hide_viewport"):
            active = active.copy(transaction)
            active.curves.remove(active.curves.find("hide_viewport"))
            play(copy.animation_data, active)
    if obj.name_full in index.settings:
        copy.constraints.clear()
    if animator:
        animator(copy, active, transaction)
    return copy


@contextmanager
def playhead_kept(scene: Any) -> Iterator[None]:
    """Puts back the playhead, and the edits to animated properties that moving it throws away."""
    objects = list(scene.objects)
    blocks = {
        *objects,
        *(obj.data for obj in objects),
        *(getattr(obj.data, "shape_keys", None) for obj in objects),
    }
    clips = ((block, clip_of(getattr(block, "animation_data", None))) for block in blocks)
    values = {(block, curve.data_path): None for block, clip in clips if clip for curve in clip.curves}
    shown = {(block, path): channels.get(block, path) for block, path in values}
    frame, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        for (block, path), value in shown.items():
            if channels.get(block, path) != value:
                channels.put(block, path, value)
