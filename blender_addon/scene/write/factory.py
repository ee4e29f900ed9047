"""Gives a bake its objects: those that the last bake made, and new ones where there are none.

A new object is set up at once, and deleted if the bake fails. One that exists changes only when the bake can
no longer fail, so there is nothing to take back.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import bpy

from ...motion.errors import PlaybakeError
from ..generated.inventory import Identity, Inventory, Role, disown, made_with
from ..records import FORMAT, is_generated
from ..transaction import Transaction
from . import transparency
from .disposal import release, unpark
from .replacements import Replacements

_HOMES = {Role.SHOT: Role.SHOTS, Role.PART: Role.SHOTS, Role.SALVO: Role.SHOTS}


def _home_of(identity: Identity) -> Identity:
    """Returns the identity of the collection in which a bake puts an object."""
    return Identity(identity.owner, _HOMES.get(identity.role, Role.EFFECTS))


def contents_of(scene: Any) -> set[Any]:
    return {*scene.objects, *scene.collection.children_recursive}


class ObjectFactory:
    def __init__(self, scene: Any, transaction: Transaction) -> None:
        self.scene = scene
        self.transaction = transaction
        self.inventory = Inventory(scene)
        self.used: set[Any] = set()
        """The objects, collections and markers that this bake has found or made."""
        self.replacements = Replacements(transaction)
        self._new: dict[Any, None] = {}
        self._homes: dict[Identity, Any] = {}
        self._refreshed: set[Identity] = set()
        transaction.on_success(disown, self.inventory.duplicates)

    def find(self, identity: Identity, name: str) -> Any:
        """Returns the object that an earlier bake made, or `None`. Renames it, unless the user has."""
        if not (obj := self.inventory.blocks.get(identity)):
            return None
        if obj.mode == "EDIT" and obj.data in made_with(obj):
            raise PlaybakeError(
                f"{obj.name} is in Edit Mode, where a bake cannot update it: leave that first"
            )
        self.used.add(obj)
        self._rename(obj, name)
        self._refresh_home(identity)
        if obj not in self._in_any_scene:  # The user has deleted it, and something still points at it.
            self._link(self._home(identity).objects, obj)
        if (override := obj.override_library) and override.is_system_override:
            self.transaction.set(override, "is_system_override", False)
        if "hidden" in obj.playbake.given:
            self.transaction.on_success(unpark, obj)
        return obj

    def add(self, identity: Identity, name: str, obj: Any) -> Any:
        """Registers an object that the transaction has just made."""
        obj.name = name
        self.transaction.name(obj, name)
        obj.property_unset("playbake")
        identity.stamp(obj.playbake, name)
        obj.playbake.format = FORMAT
        self._home(identity).objects.link(obj)
        self.used.add(obj)
        self._new[obj] = None
        return obj

    def obtain(self, identity: Identity, name: str, data: Callable[[], Any] = lambda: None) -> Any:
        """Returns the object that an earlier bake made, or else a new one with the result of `data`."""
        return self.find(identity, name) or self.add(
            identity, name, self.transaction.new(bpy.data.objects.new(name, data()))
        )

    def is_new(self, obj: Any) -> bool:
        return obj in self._new

    def change(self, obj: Any, change: Callable[..., object], *arguments: object) -> None:
        """Calls `change(obj, *arguments)`, at once for a new object and else on success."""
        if obj in self._new:
            change(obj, *arguments)
        else:
            self.transaction.on_success(change, obj, *arguments)

    def keep(self, obj: Any, blocks: Iterable[Any], has_smoke: bool = False) -> None:
        """Records the data-blocks that were made for an object, and releases those that they replace."""
        self.change(obj, self._keep, made_with(obj), list(blocks), has_smoke)
        if has_smoke:
            self.transaction.once(transparency.allow, self.scene)

    def _keep(self, obj: Any, before: list[Any], blocks: list[Any], has_smoke: bool) -> None:
        entry = obj.playbake
        entry.has_smoke = has_smoke
        release(set(before).difference(blocks), self.transaction)
        if before != blocks and not obj.override_library:
            entry.made.clear()
            for block in blocks:
                entry.made.add().block = block

    def collection(self, owner: Any, role: Role) -> Any:
        """Returns one of an owner's generated collections, or `None`."""
        identity = Identity(owner, role)
        return self._homes.get(identity) or self.inventory.blocks.get(identity)

    @cached_property
    def _in_any_scene(self) -> set[Any]:
        return set().union(*map(contents_of, bpy.data.scenes))

    def _refresh_home(self, identity: Identity) -> None:
        """Updates the name of the collection for an identity, and links it into this scene if need be."""
        if (home := _home_of(identity)) in self._refreshed:
            return
        self._refreshed.add(home)
        if not (collection := self.inventory.blocks.get(home)):
            return
        self._rename(collection, f"{home.owner.name} {home.role}")
        # If the owner is in this scene alone, the user has moved the collection to another on purpose.
        is_shared = collection in self._in_any_scene and len(home.owner.users_scene) > 1
        is_wanted = collection not in self._in_any_scene or is_shared
        if is_wanted and self._in_this_scene.isdisjoint([collection, *collection.objects]):
            self._link(self.scene.collection.children, collection)
            self._in_any_scene.update(collection.objects)

    @cached_property
    def _in_this_scene(self) -> set[Any]:
        return contents_of(self.scene)

    def _home(self, identity: Identity) -> Any:
        """Returns the collection for a new object, which is made if there is none."""
        self._refresh_home(identity)
        if (home := _home_of(identity)) not in self._homes:
            collection = self.inventory.blocks.get(home)
            if not collection or collection.override_library:  # An override's members are its library's.
                self._check_linked(home.owner)
                collection = self._local_collection(home._replace(number="local") if collection else home)
            self._homes[home] = collection
            self.used.add(collection)
        return self._homes[home]

    def _local_collection(self, home: Identity) -> Any:
        if collection := self.inventory.blocks.get(home):
            return collection
        name = f"{home.owner.name} {home.role}"
        collection = self.transaction.new(bpy.data.collections.new(name), name)
        home.stamp(collection.playbake, name)
        self.scene.collection.children.link(collection)
        return collection

    def _check_linked(self, owner: Any) -> None:
        reference = owner.override_library and owner.override_library.reference
        for obj in self.scene.objects if reference else ():
            if obj.library and is_generated(obj) and obj.playbake.owner == reference:
                raise PlaybakeError(
                    f"{owner.name} is baked in its library, and {obj.name} is still linked from there: "
                    "override that too, or clear the bake in the library"
                )

    def _link(self, members: Any, block: Any) -> None:
        if block not in members.values():
            members.link(block)
            self.transaction.on_failure(members.unlink, block)

    def _rename(self, block: Any, name: str) -> None:
        if block.name == block.playbake.name != name:
            self.transaction.name(block, name)
            self.transaction.on_success(setattr, block.playbake, "name", name)

    def finish(self) -> None:
        """Deselects the new objects, since a copy of a selected object comes out selected."""
        for view_layer in self.scene.view_layers:
            _ = view_layer.objects.active  # Reading this syncs the view layer with the collections.
            for obj in set(view_layer.objects.selected).intersection(self._new):
                obj.select_set(False, view_layer=view_layer)
