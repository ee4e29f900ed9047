"""The aspects of a salvo's model and of its shots, in terms that can be compared."""

from collections.abc import Sequence
from typing import Any

import bpy

from ...motion.core.output import THRUST
from ..records import is_generated
from . import aspects
from .aspects import PINS, Aspects
from .inventory import Role, bake_of, given, role_of

_FLOWN = "location", "rotation_", "scale", THRUST  # What its flight decides of a shot.


class Names:
    """What stands for each data-block in a salvo's aspects: the name that it had when it was first seen.

    So renaming a mesh or a material does not look like a change to each shot that uses it. The salvo's
    `collection` stores these names. A shot goes by the name of its model.
    """

    def __init__(self, collection: Any = None) -> None:
        rows = collection.playbake.sources if collection else ()
        self._known: dict[Any, str] = {row.block: row.name for row in rows if row.block}
        self._used: dict[Any, str] = {}

    def __call__(self, block: Any) -> str:
        if isinstance(block, bpy.types.Object) and is_generated(block):
            block = block.playbake.source or block  # type: ignore[attr-defined]
        if block not in self._known:
            name = block.name_full
            while name in self._known.values():
                name += "+"
            self._known[block] = name
        self._used[block] = self._known[block]
        return self._known[block]

    def store(self, collection: Any, parts: Sequence[Any]) -> None:
        """Other objects than the `parts` are left out, since a pointer would keep one that is deleted."""
        rows = collection.playbake.sources
        rows.clear()
        for block, name in self._used.items():
            if block in parts or not isinstance(block, bpy.types.Object | bpy.types.Action):
                row = rows.add()
                row.block, row.name = block, name


def pins_of(source: Any, model: Any) -> tuple[str, ...]:
    """What a shot does not take from its model, or from a child of that."""
    if source == model:
        return *PINS, THRUST, "parent", "action"
    return ("hide_viewport",) if model.hide_viewport else ()  # A model is often hidden, children and all.


def of_model(source: Any, model: Any, names: Names) -> Aspects:
    return _without_given_body(aspects.describe(source, names, pins_of(source, model)), source)


def of_shot(obj: Any, names: Names) -> Aspects:
    """Of a shot or a part of one."""
    flown: tuple[str, ...] = _FLOWN if role_of(obj) == Role.SHOT else ()
    if (bake := bake_of(obj)) and bake.animates("hide_viewport"):
        flown = *flown, "hide_viewport"
    found = aspects.without(aspects.describe(obj, names), *flown, *given(obj).get("hidden", ()))
    return _without_given_body(found, obj)


def _without_given_body(found: Aspects, obj: Any) -> Aspects:
    if obj.rigid_body and obj.playbake.given_mass:
        found.pop("rigid_body", None)
    return found


def edits(obj: Any, names: Names, model: Aspects | None) -> set[str]:
    """The aspects of a shot that the user has changed. One that agrees with the `model` is not among them."""
    found = of_shot(obj, names)
    paths = aspects.changed(given(obj).get("aspects", found), found)
    return paths if model is None else paths & aspects.changed(model, found)
