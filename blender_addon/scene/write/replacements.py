"""Puts one object in the place of a shot that cannot be updated, or that is made real."""

from typing import Any

import bpy

from ..generated import aspects
from ..generated.claims import held_by_scenes
from ..records import is_generated
from ..transaction import Transaction
from .disposal import delete


class Replacements:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._new_by_old: dict[Any, Any] = {}
        self._edits: dict[Any, set[str]] = {}

    def add(self, old: Any, new: Any, edited: set[str]) -> None:
        """Deletes a shot. The new object gets its `edited` aspects, the user's name for it, and its users."""
        if not self._new_by_old:
            self._transaction.on_success(self._apply)
        self._new_by_old[old] = new
        self._edits[old] = edited
        if old.name != old.playbake.name:
            self._transaction.name(new, old.name)
        delete(old, self._transaction)

    def _apply(self) -> None:
        users: Any = bpy.data.user_map(subset=[*self._new_by_old, *self._new_by_old.values()])
        held = set(held_by_scenes())
        for old, new in self._new_by_old.items():
            aspects.transfer(self._edits[old], old, new, self._new_by_old)
            old_homes = {user for user in users[old] if user.id_type == "COLLECTION"}
            new_homes = {user for user in users[new] if user.id_type == "COLLECTION"}
            # The new object goes in the old one's collections. A shot made real has one of its own.
            for home in old_homes:
                home.objects.unlink(old)
                if home not in new_homes and not is_generated(home):
                    home.objects.link(new)
            for home in filter(is_generated, new_homes - old_homes):
                home.objects.unlink(new)
            others = (user for user in users[old] - old_homes if user not in self._new_by_old)
            if old in held or any(user.id_type != "SCENE" for user in others):
                old.user_remap(new)  # This searches the whole file.
