"""Makes a shot of a model, and keeps it like that model but for what the user has changed on it."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...motion.numeric.vectors import Array
from ..animation import curves
from ..animation.actions import clip_of, new_clip, play, switch, writable
from ..animation.nla import strips
from ..generated import aspects, models
from ..generated.aspects import PINS, Aspects
from ..generated.claims import own_curves
from ..generated.inventory import Identity, Role, given, note_given
from ..links import links, redirect
from ..records import is_generated
from ..transaction import Transaction
from . import cleanup, placing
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
        for part, title in zip(self._parts, names_of_parts(name, self._parts), strict=True):
            role = (Role.SHOT, str(number)) if part == model else (Role.PART, str(number), part)
            identity = Identity(self._owner, *role)
            old = factory.find(identity, title)
            copies[part] = (
                old if old and self._can_follow(old, part) else self._copy(identity, title, part, old)
            )
        for part, copy in copies.items():
            if not factory.is_new(copy):
                factory.change(copy, self._follow, part, copies)
                continue
            redirect(copy, copies)
            copy.hide_viewport &= not model.hide_viewport  # A model is often hidden, children and all.
            if part == model:
                set_free(copy, matrix, factory.transaction)
        return list(copies.values())

    def finish(self) -> None:
        if (
            collection := self._factory.collection(self._owner, Role.SHOTS)
        ) and not collection.override_library:
            self._factory.transaction.on_success(self._names.store, collection, self._parts)

    def _can_follow(self, obj: Any, part: Any) -> bool:
        """Whether all that has changed on a part can be carried over to its copy."""
        wanted = self._wanted[part]
        if obj.override_library or (before := given(obj).get("aspects", wanted)) == wanted:
            return True
        paths = aspects.changed(before, wanted)
        bound = (each for each in part.modifiers if each.type in _BOUND)
        has_lost_body = "rigid_body" in paths and bool(part.rigid_body) != bool(obj.rigid_body)
        return (
            obj.type == part.type and not has_lost_body and paths.isdisjoint(m.path_from_id() for m in bound)
        )

    def _copy(self, identity: Identity, name: str, part: Any, old: Any) -> Any:
        transaction = self._factory.transaction
        copy = self._factory.add(identity, name, transaction.copy(part))
        if not keeps_clip(part, self._parts[0]) and copy.animation_data:
            play(copy.animation_data, None)
        copy.playbake.source = part
        if part.rigid_body and part.playbake.given_mass:  # From a bake of the model alone.
            copy.playbake.given_mass = part.playbake.given_mass
        note_given(copy, aspects=self._wanted[part])
        if old:
            bequeath(old, copy, models.edits(old, self._names, self._wanted[part]), transaction)
            transaction.set(old.playbake, "role", "")  # Or the copy would count as a duplicate of it.
        return copy

    def _follow(self, obj: Any, part: Any, copies: Mapping[Any, Any]) -> None:
        wanted, entry = self._wanted[part], obj.playbake
        before: Aspects | None = given(obj).get("aspects")
        if before != wanted:
            found = models.of_shot(obj, self._names)
            theirs = aspects.changed(before, found) if before is not None else set()
            paths = aspects.changed(found, wanted) - (theirs - {"modifiers", "constraints"})
            aspects.transfer(paths, part, obj, copies, models.pins_of(part, self._parts[0]))
            # What the user has changed goes on differing from what is noted, and so stays theirs.
            kept = {path: (before or {}).get(path) for path in theirs & aspects.changed(found, wanted)}
            note_given(obj, aspects={path: each for path, each in (wanted | kept).items() if each})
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


def bequeath(old: Any, heir: Any, edited: set[str], transaction: Transaction) -> None:
    """Deletes a shot. Its heir gets the `edited` aspects, the user's keys and name, and all that used it."""
    if theirs := own_curves(old):
        if not (clip := clip_of(heir.animation_data)):
            switch(heir, clip := new_clip(f"{heir.name}Action", transaction), transaction)
        for curve in theirs:
            curves.copy_curve(curve, writable(clip))
    if old.name != old.playbake.name:
        transaction.name(heir, old.name)
    transaction.on_success(_hand_over, old, heir, edited, transaction)
    cleanup.delete(old, transaction)
    transaction.once(_heirs, None)[old] = heir


def _heirs(_key: None, _transaction: Transaction) -> dict[Any, Any]:
    return {}


def _users(_: None, transaction: Transaction) -> Mapping[Any, set[Any]]:
    return bpy.data.user_map(subset=list(transaction.once(_heirs, None)))


def _hand_over(old: Any, heir: Any, edited: set[str], transaction: Transaction) -> None:
    heirs, users = transaction.once(_heirs, None), transaction.once(_users, None)[old]
    aspects.transfer(edited, old, heir, heirs)
    homes = {each for each in users if isinstance(each, bpy.types.Collection) and is_generated(each)}
    for home in homes:
        home.objects.unlink(old)
    if not homes and is_generated(heir):  # The user has filed it elsewhere.
        for home in filter(is_generated, heir.users_collection):
            home.objects.unlink(heir)
    if not homes or any(each not in heirs and each.id_type != "SCENE" for each in users - homes):
        old.user_remap(heir)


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
