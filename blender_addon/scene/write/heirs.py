"""Puts one object in the place of a shot that cannot be updated, or that is made real."""

from typing import Any

import bpy

from ..generated import aspects
from ..generated.claims import held_by_scenes
from ..records import is_generated
from ..transaction import Transaction
from .disposal import delete


class Heirs:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._heirs: dict[Any, Any] = {}
        self._edits: dict[Any, set[str]] = {}

    def add(self, old: Any, heir: Any, edited: set[str]) -> None:
        """Deletes a shot. Its heir gets the `edited` aspects, the user's name for it, and its users."""
        if not self._heirs:
            self._transaction.on_success(self._hand_over)
        self._heirs[old], self._edits[old] = heir, edited
        if old.name != old.playbake.name:
            self._transaction.name(heir, old.name)
        delete(old, self._transaction)

    def _hand_over(self) -> None:
        users: Any = bpy.data.user_map(subset=[*self._heirs, *self._heirs.values()])
        held = set(held_by_scenes())
        for old, heir in self._heirs.items():
            aspects.transfer(self._edits[old], old, heir, self._heirs)
            homes, own = (
                {each for each in users[obj] if each.id_type == "COLLECTION"} for obj in (old, heir)
            )
            # It is filed as the old one was. One that is made real has a collection of its own.
            for home in homes:
                home.objects.unlink(old)
                if home not in own and not is_generated(home):
                    home.objects.link(heir)
            for home in filter(is_generated, own - homes):
                home.objects.unlink(heir)
            others = (each for each in users[old] - homes if each not in self._heirs)
            if old in held or any(each.id_type != "SCENE" for each in others):
                old.user_remap(heir)  # This takes a search of the whole file.
