"""Makes a shot of a model, and keeps it like that model but for what the user has changed on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...motion.numeric.vectors import Array
from ..animation import curves, nla
from ..animation.actions import clip_of, frame_range, play, switch
from ..animation.nla import strips
from ..generated import aspects, models
from ..generated.aspects import PINS, Aspects
from ..generated.inventory import Identity, Role, bake_of, baseline, update_baseline
from ..keying import placing
from ..links import links, redirect
from ..transaction import Transaction
from .generated import ObjectFactory

# These hold data that no script can copy from one object to another.
_BOUND = {
    *("CLOTH", "CORRECTIVE_SMOOTH", "DYNAMIC_PAINT", "FLUID", "HOOK", "LAPLACIANDEFORM", "MESH_DEFORM"),
    *("PARTICLE_SYSTEM", "SOFT_BODY", "SURFACE_DEFORM"),
}


class ShotCopier:
    """For the shots of one owner. `parts` are their model, and then its children."""

    def __init__(self, owner: Any, parts: Sequence[Any], factory: ObjectFactory) -> None:
        self._owner, self._parts, self._factory = owner, parts, factory
        self._names = models.Names(factory.collection(owner, Role.SHOTS))
        self._wanted = {part: models.of_model(part, parts[0], self._names) for part in parts}

    def shot(self, number: int, name: str, matrix: Array) -> list[Any]:
        """The objects of one shot, in the order of the parts."""
        factory, model = self._factory, self._parts[0]
        copies: dict[Any, Any] = {}
        replaced: dict[Any, Any] = {}
        for part, title in zip(self._parts, names_of_parts(name, self._parts), strict=True):
            identity = shot_identity(self._owner, number, part, model)
            copies[part] = old = factory.find(identity, title)
            if not (old and self._can_follow(old, part)):
                copies[part], replaced[part] = self._copy(identity, title, part), old
        for part, copy in copies.items():
            if part not in replaced:
                factory.change(copy, self._follow, part, copies)
                continue
            redirect(copy, copies)
            copy.hide_viewport &= not model.hide_viewport  # A model is often hidden, children and all.
            if part == model:
                set_free(copy, matrix, factory.transaction)
            if old := replaced[part]:
                self._replace(old, copy, part)
        return list(copies.values())

    def finish(self) -> None:
        if (
            collection := self._factory.collection(self._owner, Role.SHOTS)
        ) and not collection.override_library:
            self._factory.transaction.on_success(self._names.store, collection, self._parts)

    def _can_follow(self, obj: Any, part: Any) -> bool:
        """Whether all that has changed on a part can be carried over to its copy."""
        wanted = self._wanted[part]
        if obj.override_library or (before := baseline(obj).get("aspects", wanted)) == wanted:
            return True
        paths = aspects.changed(before, wanted) - models.edits(obj, self._names, None)
        bound = (each for each in part.modifiers if each.type in _BOUND)
        has_lost_body = "rigid_body" in paths and bool(part.rigid_body) != bool(obj.rigid_body)
        has_other_type = "data" in paths and obj.type != part.type
        return not (has_other_type or has_lost_body) and paths.isdisjoint(m.path_from_id() for m in bound)

    def _copy(self, identity: Identity, name: str, part: Any) -> Any:
        copy = self._factory.add(identity, name, self._factory.transaction.copy(part))
        if not keeps_clip(part, self._parts[0]) and copy.animation_data:
            play(copy.animation_data, None)
        copy.playbake.source = part
        if part.rigid_body and part.playbake.given_mass:  # From a bake of the model alone.
            copy.playbake.given_mass = part.playbake.given_mass
        update_baseline(copy, aspects=self._wanted[part])
        return copy

    def _replace(self, old: Any, new: Any, part: Any) -> None:
        """The new copy goes on with the old one's action, and so with the user's keys."""
        transaction = self._factory.transaction
        self._factory.heirs.add(old, new, models.edits(old, self._names, self._wanted[part]))
        transaction.set(old.playbake, "role", "")  # Or the new one would count as a duplicate of it.
        if (bake := bake_of(old)) and keeps_clip(part, self._parts[0]):
            nla.add_layer(new, nla.Layer.BAKE, bake, frame_range(bake)[0], transaction)
        elif bake:
            switch(new, bake, transaction)

    def _follow(self, obj: Any, part: Any, copies: Mapping[Any, Any]) -> None:
        wanted, entry = self._wanted[part], obj.playbake
        before: Aspects | None = baseline(obj).get("aspects")
        if before != wanted:
            found = models.of_shot(obj, self._names)
            theirs = aspects.changed(before, found) if before is not None else set()
            paths = aspects.changed(found, wanted) - (theirs - {"modifiers", "constraints"})
            aspects.transfer(paths, part, obj, copies, models.pins_of(part, self._parts[0]))
            # What the user has changed goes on differing from what is noted, and so stays theirs.
            kept = {path: (before or {}).get(path) for path in theirs & aspects.changed(found, wanted)}
            update_baseline(obj, aspects={path: each for path, each in (wanted | kept).items() if each})
        # A part that the user has deleted is made anew, and the others have lost their pointers to it.
        remade = {each for each, copy in copies.items() if self._factory.is_new(copy)}
        if lost := {
            _aspect_of(holder) for holder, _, block in (links(part) if remade else ()) if block in remade
        }:
            aspects.transfer(lost & wanted.keys(), part, obj, copies)
        if entry.source != part:
            entry.source = part


def _aspect_of(holder: Any) -> str:
    """For an object, or one of its modifiers or constraints, that points at something."""
    if isinstance(holder, bpy.types.Object):
        return "parent"
    return holder.path_from_id() if isinstance(holder, bpy.types.Modifier | bpy.types.Constraint) else ""


def keeps_clip(part: Any, model: Any) -> bool:
    """Whether the copies of a part share its active clip, as those of a rig below the model do."""
    return part != model and bool((clip := clip_of(part.animation_data)) and clip.poses_bones)


def shot_identity(owner: Any, number: int, part: Any, model: Any) -> Identity:
    """Of the copy of a model, or of one of its parts."""
    if part == model:
        return Identity(owner, Role.SHOT, str(number))
    return Identity(owner, Role.PART, str(number), part)


def names_of_parts(name: str, parts: Sequence[Any]) -> list[str]:
    """Those of a shot and its children, which are copies of some `parts`."""
    return [name, *(f"{name} {part.name}" for part in parts[1:])]


def set_free(copy: Any, matrix: Array, transaction: Transaction) -> None:
    """Makes a shot of a copy of a model. It stands at a matrix, and nothing moves it."""
    copy.parent = None
    copy.constraints.clear()
    _unpin(copy, transaction)
    copy.delta_location = copy.delta_rotation_euler = 0, 0, 0
    copy.delta_rotation_quaternion, copy.delta_scale = (1, 0, 0, 0), (1, 1, 1)
    copy.rotation_mode = "QUATERNION"
    for path, values in placing.channels_of(matrix, copy.rotation_mode).items():
        setattr(copy, path, values)


def _unpin(obj: Any, transaction: Transaction) -> None:
    """Takes off a copy the animation that would move or hide it. The rest, such as its bones', plays on."""
    if not (data := obj.animation_data):
        return
    if active := clip_of(data):
        kept = [curve for curve in active.curves if not curve.data_path.startswith(PINS)]
        play(data, curves.clip_from(kept, active.action.name, transaction) if kept else None)
        if not active.action.users:
            transaction.release(active.action)
    for track in {track for track, strip in strips(data) if (c := clip_of(strip)) and c.animates(*PINS)}:
        data.nla_tracks.remove(track)
    for curve in [curve for curve in data.drivers if curve.data_path.startswith(PINS)]:
        data.drivers.remove(curve)
