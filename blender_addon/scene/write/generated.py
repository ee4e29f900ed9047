"""What a bake adds to a scene: shots, salvos of instances, trails, effects, speakers and markers."""

from collections.abc import Sequence
from typing import Any, cast

import bpy
from mathutils import Matrix

from ...motion.numeric.vectors import Array
from ..animation.actions import clip_of, play
from ..animation.channels import TRANSFORMS
from ..animation.curves import clip_from
from ..animation.nla import strips
from ..read.dependencies import redirect
from ..transaction import Transaction
from . import transparency

_PINS = *TRANSFORMS, "hide_", "constraints"


class ObjectFactory:
    """Makes generated objects, each in a collection that belongs to the object whose bake it is part of."""

    def __init__(self, scene: bpy.types.Scene, transaction: Transaction) -> None:
        self._scene, self._transaction = scene, transaction
        self._collections: dict[tuple[Any, str], Any] = {}
        self._speakers: dict[tuple[Any, Any], Any] = {}
        self._speaker: Any = None
        self._made: list[Any] = []

    def _collection(self, owner: Any, what: str) -> Any:
        if (owner, what) not in self._collections:
            title = f"{owner.name} {what}"
            collection: Any = self._transaction.new(bpy.data.collections.new(title), title)
            collection.playbake.is_generated, collection.playbake.owner = True, owner
            self._scene.collection.children.link(collection)
            self._collections[owner, what] = collection
        return self._collections[owner, what]

    def keep(self, owner: Any, what: str, *blocks: Any) -> None:
        """Has some data-blocks go when one of an object's generated collections does."""
        made = self._collection(owner, what).playbake.made
        for block in blocks:
            made.add().block = block

    def see_through(self, owner: Any) -> None:
        self._collection(owner, "Effects").playbake.has_smoke = True
        transparency.allow(self._scene, self._transaction)

    def _add(self, obj: Any, name: str, owner: Any, what: str) -> Any:
        obj.name = name
        self._transaction.name(obj, name)
        obj.property_unset("playbake")
        obj.playbake.is_generated, obj.playbake.owner, obj.playbake.name = True, owner, name
        self._collection(owner, what).objects.link(obj)
        self._made.append(obj)
        return obj

    def finish(self) -> None:
        """A copy of a selected object comes out selected."""
        for view_layer in self._scene.view_layers:
            for obj in self._made:
                obj.select_set(False, view_layer=view_layer)

    def shot(self, name: str, owner: Any, parts: Sequence[Any], matrix: Array) -> list[Any]:
        """Linked copies of a model and its children, which come after it in `parts`."""
        copies = {
            part: self._add(self._transaction.copy(part), each, owner, "Shots")
            for part, each in zip(parts, names_of_parts(name, parts), strict=True)
        }
        for copy in copies.values():
            redirect(copy, copies)
        set_free(shot := list(copies.values()), matrix, self._transaction)
        if clip := clip_of(shot[0].animation_data):
            cast(Any, clip.action).playbake.is_generated = True
        return shot

    def player(self, name: str, owner: Any, what: str, data: Any, group: Any) -> Any:
        """An object whose node group plays its data."""
        obj = self._add(self._transaction.new(bpy.data.objects.new(name, data)), name, owner, what)
        obj.modifiers.new("Playbake", "NODES").node_group = group
        self.keep(owner, what, data, group)
        return obj

    def effect(self, name: str, owner: Any, collection: Any, matrix: Array) -> Any:
        obj = self._add(self._transaction.new(bpy.data.objects.new(name, None)), name, owner, "Effects")
        obj.instance_type, obj.instance_collection, obj.empty_display_size = "COLLECTION", collection, 0.1
        _put(obj, matrix)
        return obj

    def speaker(self, owner: Any, sound: Any, point: Array, frame: float, number: int) -> None:
        if (owner, sound) not in self._speakers:
            data: Any = self._transaction.new(bpy.data.speakers.new(sound.name), f"{owner.name} {sound.name}")
            data.sound, data.playbake.is_generated = sound, True
            self._speakers[owner, sound] = data
        obj = self._add(
            self._transaction.copy(self._model_speaker()), f"{owner.name} Sound {number:03}", owner, "Effects"
        )
        obj.data, obj.location = self._speakers[owner, sound], point.tolist()
        # Only the strip's start matters: the sound plays to its end.
        obj.animation_data.nla_tracks[0].strips[0].frame_start_ui = frame

    def _model_speaker(self) -> Any:
        """Only an operator can make a sound strip. It runs in a scene apart, to spare the selection."""
        if not self._speaker:
            scene: Any = self._transaction.new(bpy.data.scenes.new("Playbake"))
            with bpy.context.temp_override(
                scene=scene, view_layer=scene.view_layers[0], collection=scene.collection, edit_object=None
            ):
                bpy.ops.object.speaker_add()
            self._speaker = scene.objects[0]
            for block in (
                scene,
                self._transaction.new(self._speaker),
                self._transaction.new(self._speaker.data),
            ):
                self._transaction.delete(block)
        return self._speaker

    def marker(self, owner: Any, name: str, frame: int) -> None:
        markers, entries = self._scene.timeline_markers, self._scene.playbake.markers  # type: ignore[attr-defined]
        marker = markers.new(name, frame=frame)
        self._transaction.on_failure(markers.remove, marker)
        marker.select = False
        entry = entries.add()
        self._transaction.on_failure(entries.remove, len(entries) - 1)
        entry.name, entry.frame, entry.owner = marker.name, frame, owner


def names_of_parts(name: str, parts: Sequence[Any]) -> list[str]:
    """Those of a shot and its children, which are copies of some `parts`."""
    return [name, *(f"{name} {part.name}" for part in parts[1:])]


def set_free(copies: Sequence[Any], matrix: Array, transaction: Transaction) -> None:
    """Makes a shot of copies of a model and its children. It stands at a matrix, and nothing moves it."""
    root = copies[0]
    root.parent = None
    root.constraints.clear()
    _unpin(root, transaction)
    root.delta_location = root.delta_rotation_euler = 0, 0, 0
    root.delta_rotation_quaternion, root.delta_scale = (1, 0, 0, 0), (1, 1, 1)
    _put(root, matrix)
    for copy in reversed(copies):  # A model is often hidden, children and all.
        copy.hide_viewport &= not root.hide_viewport
        copy.hide_render &= not root.hide_render


def _unpin(obj: Any, transaction: Transaction) -> None:
    """Takes off a copy the animation that would move or hide it. The rest, such as its bones', plays on."""
    if not (data := obj.animation_data):
        return
    if active := clip_of(data):
        kept = [curve for curve in active.curves if not curve.data_path.startswith(_PINS)]
        play(data, clip_from(kept, active.action.name, transaction) if kept else None)
        if not active.action.users:
            transaction.release(active.action)
    for track in {track for track, strip in strips(data) if (c := clip_of(strip)) and c.animates(*_PINS)}:
        data.nla_tracks.remove(track)
    for curve in [curve for curve in data.drivers if curve.data_path.startswith(_PINS)]:
        data.drivers.remove(curve)


def _put(obj: Any, matrix: Array) -> None:
    obj.rotation_mode, obj.matrix_basis = "QUATERNION", Matrix([*matrix.tolist(), (0, 0, 0, 1)])
