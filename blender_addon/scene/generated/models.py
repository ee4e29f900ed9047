"""Describes a salvo's model and its shots as aspects that can be compared with each other."""

from collections.abc import Sequence
from typing import Any

import bpy

from ...motion.core.output import THRUST
from ..records import is_generated, record
from . import aspects
from .aspects import PINS, Aspects
from .inventory import Role, bake_of, baseline, made_with, role_of

_FLOWN = "location", "rotation_", "scale", THRUST  # The paths that a shot's flight sets.
_LOOPED = "action", "pose.bones"  # The paths that a loop sets.


class Names:
    """A `Namer` for a salvo's aspects, which calls each data-block by the name that it had when first seen.

    Renaming a mesh or a material thus does not look like an edit to each shot that uses it. The salvo's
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
        """Saves the names in use, except of actions and of objects outside `parts`: a pointer keeps them."""
        rows = collection.playbake.sources
        rows.clear()
        for block, name in self._used.items():
            if block in parts or not isinstance(block, bpy.types.Object | bpy.types.Action):
                row = rows.add()
                row.block, row.name = block, name


def pins_of(source: Any, model: Any) -> tuple[str, ...]:
    """Returns the prefixes of the paths that are not copied from `source`, which is a model or its child."""
    looped = _LOOPED if loops(model) else ()
    if source == model:
        return *PINS, THRUST, "parent", "action", *looped
    hidden = ["hide_viewport"] if model.hide_viewport else []  # Users often hide a whole model.
    return *hidden, *looped


def loops(model: Any) -> bool:
    """Returns whether a model's shots each play a loop, in place of its rig's active clip."""
    return bool((settings := record(model)) and settings.loop())


def of_model(source: Any, model: Any, names: Names) -> Aspects:
    """Returns the aspects that a shot should take from `source`, which is a model or its child."""
    return _without_given_body(aspects.describe(source, names, pins_of(source, model)), source)


def of_shot(obj: Any, names: Names) -> Aspects:
    """Returns the aspects of a shot or a part of one, without those that the bake sets."""
    flown: tuple[str, ...] = _FLOWN if role_of(obj) == Role.SHOT else ()
    if (bake := bake_of(obj)) and bake.animates("hide_viewport"):
        flown = *flown, "hide_viewport"
    flown += _LOOPED if baseline(obj).get("loops") else ()
    source = obj.playbake.source  # A shot's own copy of a mesh stands for the model's.
    originals = {obj.data: source.data} if source and obj.data in made_with(obj) else {}
    found = aspects.describe(obj, lambda block: names(originals.get(block, block)))
    found = aspects.without(found, *flown, *baseline(obj).get("hidden", ()))
    return _without_given_body(found, obj)


def _without_given_body(found: Aspects, obj: Any) -> Aspects:
    """Drops the aspect of a rigid body that a bake added."""
    if obj.rigid_body and obj.playbake.given_mass:
        found.pop("rigid_body", None)
    return found


def edits(obj: Any, names: Names, model: Aspects | None) -> set[str]:
    """Returns the paths of the aspects that the user has changed on a shot, and that differ from `model`."""
    found = of_shot(obj, names)
    paths = aspects.changed(baseline(obj).get("aspects", found), found)
    return paths if model is None else paths & aspects.changed(model, found)
