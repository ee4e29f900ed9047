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
from .disposal import release, wake
from .heirs import Heirs

_HOMES = {Role.SHOT: Role.SHOTS, Role.PART: Role.SHOTS, Role.SALVO: Role.SHOTS}


def _home_of(identity: Identity) -> Identity:
    return Identity(identity.owner, _HOMES.get(identity.role, Role.EFFECTS))


class ObjectFactory:
    def __init__(self, scene: Any, transaction: Transaction) -> None:
        self.scene, self.transaction, self.inventory = scene, transaction, Inventory(scene)
        self.used: set[Any] = set()
        """The objects, collections and markers that this bake has found or made."""
        self.heirs = Heirs(transaction)
        self._new: dict[Any, None] = {}
        self._homes: dict[Identity, Any] = {}
        self._visited: set[Identity] = set()
        transaction.on_success(disown, self.inventory.duplicates)

    def find(self, identity: Identity, name: str) -> Any:
        """The object that an earlier bake made, or `None`. It gets the name, unless the user chose one."""
        if not (obj := self.inventory.blocks.get(identity)):
            return None
        if obj.mode == "EDIT" and obj.data in made_with(obj):
            raise PlaybakeError(
                f"{obj.name} is in Edit Mode, where a bake cannot update it: leave that first"
            )
        self.used.add(obj)
        self._rename(obj, name)
        self._visit(identity)
        if obj not in self._placed:  # The user has deleted it, and something still points at it.
            self._link(self._home(identity).objects, obj)
        if (override := obj.override_library) and override.is_system_override:
            self.transaction.set(override, "is_system_override", False)
        if "hidden" in obj.playbake.given:
            self.transaction.on_success(wake, obj)
        return obj

    def add(self, identity: Identity, name: str, obj: Any) -> Any:
        """Takes in an object that the transaction has just made."""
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
        """The object that an earlier bake made, or else a new one with some `data`."""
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
        """Has some data-blocks go with an object, in place of those that did."""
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
        """One of an owner's generated collections, or `None`."""
        identity = Identity(owner, role)
        return self._homes.get(identity) or self.inventory.blocks.get(identity)

    @cached_property
    def _placed(self) -> set[Any]:
        """The objects and collections that are in any scene."""
        scenes = list(bpy.data.scenes)
        return {each for scene in scenes for each in (*scene.objects, *scene.collection.children_recursive)}

    def _visit(self, identity: Identity) -> None:
        """Brings the name of the collection for an identity up to date, and has this scene show that."""
        if (home := _home_of(identity)) in self._visited:
            return
        self._visited.add(home)
        if not (collection := self.inventory.blocks.get(home)):
            return
        self._rename(collection, f"{home.owner.name} {home.role}")
        # For an owner that is in this scene alone, it is the user who has moved the collection to another.
        is_shared = collection in self._placed and len(home.owner.users_scene) > 1
        is_wanted = collection not in self._placed or is_shared
        if is_wanted and collection not in self._here and self._here.isdisjoint(collection.objects):
            self._link(self.scene.collection.children, collection)
            self._placed.update(collection.objects)

    @cached_property
    def _here(self) -> set[Any]:
        return {*self.scene.objects, *self.scene.collection.children_recursive}

    def _home(self, identity: Identity) -> Any:
        """The collection that an object is first filed in."""
        self._visit(identity)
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
        """A copy of a selected object comes out selected."""
        for view_layer in self.scene.view_layers:
            _ = view_layer.objects.active  # Asking has it catch up with the scene's collections.
            shown = set(view_layer.objects.selected)
            for obj in shown.intersection(self._new):
                obj.select_set(False, view_layer=view_layer)
