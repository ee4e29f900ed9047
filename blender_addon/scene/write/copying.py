"""Copies a model for each shot, and merges the model's later changes into the copy by a three-way merge."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...motion.numeric.vectors import Array
from ..animation import curves, nla
from ..animation.actions import clip_of, frame_range, play, switch
from ..generated import aspects, models
from ..generated.aspects import PINS, Aspects
from ..generated.inventory import Identity, Role, bake_of, baseline, update_baseline
from ..keying import placing
from ..links import links, redirect
from ..transaction import Transaction
from .factory import ObjectFactory

# Modifiers that hold data that no script can copy from one object to another.
_BOUND = {
    *("CLOTH", "CORRECTIVE_SMOOTH", "DYNAMIC_PAINT", "FLUID", "HOOK", "LAPLACIANDEFORM", "MESH_DEFORM"),
    *("PARTICLE_SYSTEM", "SOFT_BODY", "SURFACE_DEFORM"),
}


class ShotCopier:
    """Makes and updates the shots of one owner. `parts` are their model, and then its children."""

    def __init__(self, owner: Any, parts: Sequence[Any], factory: ObjectFactory) -> None:
        self._owner = owner
        self._parts = parts
        self._model = parts[0]
        self._factory = factory
        self._names = models.Names(factory.collection(owner, Role.SHOTS))
        self._wanted = {part: models.of_model(part, parts[0], self._names) for part in parts}

    def shot(self, number: int, name: str, matrix: Array) -> list[Any]:
        """Returns the objects of one shot, in the order of the parts."""
        factory = self._factory
        model = self._model
        copies: dict[Any, Any] = {}
        replaced: dict[Any, Any] = {}
        for part, title in zip(self._parts, names_of_parts(name, self._parts), strict=True):
            identity = shot_identity(self._owner, number, part, model)
            copies[part] = old = factory.find(identity, title)
            if not (old and self._can_follow(old, part)):
                copies[part] = self._copy(identity, title, part)
                replaced[part] = old
        for part, copy in copies.items():
            if part not in replaced:
                factory.change(copy, self._follow, part, copies)
                continue
            redirect(copy, copies)
            if model.hide_viewport:  # A model is often hidden, children and all.
                copy.hide_viewport = False
            if part == model:
                set_free(copy, matrix, factory.transaction)
            if old := replaced[part]:
                self._replace(old, copy, part)
        return list(copies.values())

    def finish(self) -> None:
        collection = self._factory.collection(self._owner, Role.SHOTS)
        if collection and not collection.override_library:
            self._factory.transaction.on_success(self._names.store, collection, self._parts)

    def _can_follow(self, obj: Any, part: Any) -> bool:
        """Returns whether every change to a part can be carried over to its copy."""
        wanted = self._wanted[part]
        before = baseline(obj).get("aspects", wanted)
        if not obj.override_library and baseline(obj).get("loops", False) != models.loops(self._model):
            return False
        if obj.override_library or before == wanted:
            return True
        paths = aspects.changed(before, wanted) - models.edits(obj, self._names, None)
        bound = (modifier.path_from_id() for modifier in part.modifiers if modifier.type in _BOUND)
        has_lost_body = "rigid_body" in paths and bool(part.rigid_body) != bool(obj.rigid_body)
        has_other_type = "data" in paths and obj.type != part.type
        return not (has_other_type or has_lost_body) and paths.isdisjoint(bound)

    def _copy(self, identity: Identity, name: str, part: Any) -> Any:
        copy = self._factory.add(identity, name, self._factory.transaction.copy(part))
        if not keeps_clip(part, self._model) and copy.animation_data:
            play(copy.animation_data, None)
        # The strips of the model's last bake stay on it until this one has succeeded.
        for track in {track for track, strip in nla.strips(copy.animation_data) if nla.is_added(strip)}:
            if all(map(nla.is_added, track.strips)):
                copy.animation_data.nla_tracks.remove(track)
        copy.playbake.source = part
        if part.rigid_body and part.playbake.given_mass:  # A bake of the model alone added the body.
            copy.playbake.given_mass = part.playbake.given_mass
        update_baseline(
            copy, aspects=self._wanted[part], **({"loops": True} if models.loops(self._model) else {})
        )
        return copy

    def _replace(self, old: Any, new: Any, part: Any) -> None:
        """Puts a new copy in an old one's place. It takes over the action, and so the user's keys."""
        transaction = self._factory.transaction
        self._factory.replacements.add(old, new, models.edits(old, self._names, self._wanted[part]))
        transaction.set(old.playbake, "role", "")  # Or the new one would count as a duplicate of it.
        bake = bake_of(old)
        if bake and keeps_clip(part, self._model):
            nla.add_layer(new, nla.Layer.BAKE, bake, frame_range(bake)[0], transaction)
        elif bake:
            switch(new, bake, transaction)

    def _follow(self, obj: Any, part: Any, copies: Mapping[Any, Any]) -> None:
        """Merges the changes to a part into its copy. Where both have changed, the copy wins."""
        wanted = self._wanted[part]
        before: Aspects | None = baseline(obj).get("aspects")
        if before != wanted:
            found = models.of_shot(obj, self._names)
            edited = aspects.changed(before, found) if before is not None else set()
            paths = aspects.changed(found, wanted) - (edited - {"modifiers", "constraints"})
            aspects.transfer(paths, part, obj, copies, models.pins_of(part, self._model))
            # The user's edits keep their old baseline, so that they still count as edits.
            kept = {path: (before or {}).get(path) for path in edited & aspects.changed(found, wanted)}
            update_baseline(obj, aspects={path: code for path, code in (wanted | kept).items() if code})
        # A part that the user has deleted is made anew, and the others have lost their pointers to it.
        remade = {source for source, copy in copies.items() if self._factory.is_new(copy)}
        lost = remade and {_aspect_of(holder) for holder, _, block in links(part) if block in remade}
        if lost:
            aspects.transfer(lost & wanted.keys(), part, obj, copies)
        if obj.playbake.source != part:
            obj.playbake.source = part


def _aspect_of(holder: Any) -> str:
    """Returns the path of the aspect that a pointer on an object, modifier or constraint belongs to."""
    if isinstance(holder, bpy.types.Object):
        return "parent"
    return holder.path_from_id() if isinstance(holder, bpy.types.Modifier | bpy.types.Constraint) else ""


def keeps_clip(part: Any, model: Any) -> bool:
    """Returns whether the copies of a part share its active clip, as those of a rig below the model do."""
    clip = clip_of(part.animation_data)
    return part != model and bool(clip and clip.poses_bones) and not models.loops(model)


def shot_identity(owner: Any, number: int, part: Any, model: Any) -> Identity:
    if part == model:
        return Identity(owner, Role.SHOT, str(number))
    return Identity(owner, Role.PART, str(number), part)


def names_of_parts(name: str, parts: Sequence[Any]) -> list[str]:
    """Returns the names of a shot and its children, which are copies of the `parts`."""
    return [name, *(f"{name} {part.name}" for part in parts[1:])]


def set_free(copy: Any, matrix: Array, transaction: Transaction) -> None:
    """Puts a copy of a model at a matrix, and removes all that would move it from there."""
    copy.parent = None
    copy.constraints.clear()
    _unpin(copy, transaction)
    copy.delta_location = copy.delta_rotation_euler = 0, 0, 0
    copy.delta_rotation_quaternion = 1, 0, 0, 0
    copy.delta_scale = 1, 1, 1
    copy.rotation_mode = "QUATERNION"
    for path, values in placing.channels_of(matrix, copy.rotation_mode).items():
        setattr(copy, path, values)


def _unpin(obj: Any, transaction: Transaction) -> None:
    """Removes the animation that would move or hide a copy. The rest, such as its bones', plays on."""
    if not (data := obj.animation_data):
        return
    if active := clip_of(data):
        kept = [curve for curve in active.curves if not curve.data_path.startswith(PINS)]
        play(data, curves.clip_from(kept, active.action.name, transaction) if kept else None)
        if not active.action.users:
            transaction.release(active.action)
    # A bake's strips go at the commit. Blender would crash if their tracks were gone by then.
    leaving = {track for track, strip in nla.strips(data) if nla.is_added(strip)}
    clips = ((track, clip_of(strip)) for track, strip in nla.strips(data) if track not in leaving)
    for track in {track for track, clip in clips if clip and clip.animates(*PINS)}:
        data.nla_tracks.remove(track)
    for curve in [curve for curve in data.drivers if curve.data_path.startswith(PINS)]:
        data.drivers.remove(curve)
