"""Finds what belongs to an object's bake, and so is locked or applied along with it."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ...motion.core.hierarchy import Hierarchy
from ...motion.run.graph import reachable
from ..animation import ledger, nla
from ..animation.ledger import Ledger
from ..animation.original import is_baked
from ..records import ObjectRecord, record


def _ledger(obj: Any) -> Ledger:
    bakes = (clip.action for clip in nla.played_clips(obj.animation_data) if ledger.text(clip.action))
    return next((ledger.load(action, obj.name) for action in bakes), Ledger(obj.name_full))


def _rig(obj: Any) -> Any:
    """Returns the object that holds the keys for an actor's bones: the rig that it turns, or else itself."""
    settings = record(obj)
    posing = settings.posing() if settings else None
    return posing.rig if posing else obj


def inseparable(names: set[str], objects: Mapping[str, Any], actors: Mapping[str, ObjectRecord]) -> set[str]:
    """Returns the given objects, and the actors whose keys cannot change without theirs.

    Those are the guns on one rig, which share its action, and flights whose keys undo a parent's shrinking.
    """

    on_rig: dict[Any, list[str]] = defaultdict(list)
    for name in actors if names else ():
        on_rig[_rig(objects[name])].append(name)

    def tied(name: str) -> Iterator[str]:
        yield from on_rig[_rig(objects[name])]
        for partner in actors.keys() & _ledger(objects[name]).partners:
            if "delta_scale" in _ledger(objects[partner]).paths:
                yield partner

    return reachable(names, tied)


def belongings(names: Collection[str], objects: Mapping[str, Any], hierarchy: Hierarchy) -> set[str]:
    """Returns some objects, and the parts, rigs, riders and victims with no behavior that they have keyed.

    A victim that others have a hand in destroying is left out.
    """
    partners = objects.keys() & {partner for name in names for partner in _ledger(objects[name]).partners}
    others = hierarchy.roots.difference(names)
    own = (name for name in partners - hierarchy.roots if others.isdisjoint(_ledger(objects[name]).partners))
    parts = hierarchy.all_parts([*names, *own]) | {_rig(objects[name]).name_full for name in names}
    return {*names, *(part for part in objects.keys() & parts if is_baked(objects[part]))}


def has_vanishing(obj: Any) -> bool:
    """Returns whether an object's bake has it vanish."""
    entry = _ledger(obj).paths.get("hide_render")
    return bool(entry and math.isfinite(entry["window"][1]))
