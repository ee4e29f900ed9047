"""What a bake adds to a scene: shots, salvos of instances, effects, speakers and markers."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, cast

import bpy
import numpy as np

from ...motion.numeric.quaternions import from_matrix, scale_shear
from ...motion.numeric.vectors import Array
from ..animation import ledger
from ..animation.actions import clip_of, play
from ..animation.channels import TRANSFORMS
from ..animation.curves import clip_from
from ..animation.nla import strips
from ..read.dependencies import redirect
from ..records import is_generated, record
from ..transaction import Transaction

_PINS = *TRANSFORMS, "hide_", "constraints"


def remove(scene: Any, owners: Collection[Any], transaction: Transaction) -> None:
    """Removes what the bakes of some objects have added, and of any that have been deleted."""

    @cache
    def is_due(owner: Any) -> bool:
        return owner is None or owner in owners or not owner.users_scene

    def are_due(blocks: Any) -> list[Any]:
        return [block for block in blocks if is_generated(block) and is_due(block.playbake.owner)]

    objects = _originals(are_due(scene.objects), transaction)
    _remove_objects(objects, transaction)
    for collection in are_due(scene.collection.children_recursive):
        transaction.delete(collection)
        # Whatever the user has put in it stays.
        for child in collection.children:
            if child.users == 1:
                transaction.on_success(scene.collection.children.link, child)
        for obj in set(collection.objects).difference(objects):
            if len(obj.users_collection) == 1:
                transaction.on_success(scene.collection.objects.link, obj)
    if entry := record(scene):
        due = [index for index, marker in enumerate(entry.markers) if is_due(marker.owner)]
        found: dict[tuple[str, int], list[Any]] = {}
        for marker in scene.timeline_markers if due else ():
            found.setdefault((marker.name, marker.frame), []).append(marker)
        for index in reversed(due):
            if alike := found.get((entry.markers[index].name, entry.markers[index].frame)):
                transaction.on_success(scene.timeline_markers.remove, alike.pop())
            transaction.on_success(entry.markers.remove, index)


def _originals(objects: list[Any], transaction: Transaction) -> list[Any]:
    """Those that a bake itself made. Their duplicates lose the name in their record, and stay for good."""
    made: dict[tuple[Any, str], Any] = {}
    for obj in sorted(objects, key=lambda obj: (obj.name != obj.playbake.name, obj.name)):
        if obj.playbake.name and made.setdefault((obj.playbake.owner, obj.playbake.name), obj) != obj:
            transaction.set(obj.playbake, "name", "")
            transaction.set(obj.playbake, "owner", None)
    return list(made.values())


def _remove_objects(objects: list[Any], transaction: Transaction) -> None:
    users = bpy.data.user_map(subset=objects, value_types={"OBJECT", "CAMERA"}) if objects else {}
    every = set(objects)
    for obj in objects:
        transaction.delete(obj)
        if followers := users[obj] - every:
            transaction.on_success(_hand_over, obj, followers, transaction)
        if obj.type in {"SPEAKER", "CURVES"}:
            groups = (each.node_group for each in obj.modifiers if each.type == "NODES")
            for block in filter(is_generated, (obj.data, *groups)):
                transaction.release(block)
        for player in obj.animation_data, *(strip for _, strip in strips(obj.animation_data)):
            if (clip := clip_of(player)) and (entry := record(clip.action)):
                for action in clip.action, entry.source:
                    if action and (ledger.text(action) or is_generated(action)):
                        transaction.release(action)


def _hand_over(old: Any, followers: set[Any], transaction: Transaction) -> None:
    """A camera that rides or tracks a shot goes on to the new shot of that name."""
    if new := transaction.heir(old):
        for follower in followers:
            if isinstance(follower, bpy.types.Object):
                redirect(follower, {old: new})
            elif follower.dof.focus_object == old:
                follower.dof.focus_object = new


class ObjectFactory:
    """Makes generated objects, each in a collection that belongs to the object whose bake it is part of."""

    def __init__(self, scene: bpy.types.Scene, transaction: Transaction) -> None:
        self._scene, self._transaction = scene, transaction
        self._collections: dict[tuple[Any, str], Any] = {}
        self._speakers: dict[tuple[Any, Any], Any] = {}
        self._speaker: Any = None
        self._made: list[Any] = []

    def _add(self, obj: Any, name: str, owner: Any, what: str) -> Any:
        if (owner, what) not in self._collections:
            title = f"{owner.name} {what}"
            collection: Any = self._transaction.new(bpy.data.collections.new(title), title)
            collection.playbake.is_generated, collection.playbake.owner = True, owner
            self._scene.collection.children.link(collection)
            self._collections[owner, what] = collection
        obj.name = name
        self._transaction.name(obj, name)
        obj.property_unset("playbake")
        obj.playbake.is_generated, obj.playbake.owner, obj.playbake.name = True, owner, name
        self._collections[owner, what].objects.link(obj)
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

    def salvo(self, name: str, owner: Any, curves: Any, group: Any) -> None:
        obj = self._add(self._transaction.new(bpy.data.objects.new(name, curves)), name, owner, "Shots")
        obj.modifiers.new("Playbake", "NODES").node_group = group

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
    rotation = from_matrix(matrix)
    obj.rotation_mode = "QUATERNION"
    obj.location, obj.rotation_quaternion = matrix[:, 3].tolist(), rotation.tolist()
    obj.scale = np.diag(scale_shear(matrix)).tolist()
