"""Finds what belongs to an object's bake, and so is locked or applied along with it."""

from collections.abc import Iterator, Mapping
from typing import Any

from ...motion.core.hierarchy import Hierarchy
from ...motion.run.graph import reachable
from ..animation import ledger, nla
from ..animation.ledger import Ledger
from ..animation.original import is_baked
from ..records import NO_KIND, ObjectRecord, record


def _ledger(obj: Any) -> Ledger:
    bakes = (clip.action for clip in nla.played_clips(obj.animation_data) if ledger.text(clip.action))
    return next((ledger.load(action, obj.name) for action in bakes), Ledger(obj.name_full))


def _rig(obj: Any) -> Any:
    """Returns the object that holds the keys for an actor's bones: the rig that it turns, or else itself."""
    settings = record(obj)
    posing = settings.posing() if settings and settings.kind != NO_KIND else None
    return posing.rig if posing else obj


def inseparable(names: set[str], objects: Mapping[str, Any], actors: Mapping[str, ObjectRecord]) -> set[str]:
    """Returns the given objects, and the actors whose keys cannot change without theirs.

    Those are the guns on one rig, which share its action, and flights whose keys undo a parent's shrinking.
    """

    def tied(name: str) -> Iterator[str]:
        rig = _rig(objects[name])
        yield from (other for other in actors if _rig(objects[other]) == rig)
        for partner in actors.keys() & _ledger(objects[name]).partners:
            if "delta_scale" in _ledger(objects[partner]).paths:
                yield partner

    return reachable(names, tied)


def belongings(name: str, objects: Mapping[str, Any], hierarchy: Hierarchy) -> set[str]:
    """Returns an object, and the parts, rig, riders and victims with no behavior that its bake has keyed."""
    obj = objects[name]
    partners = (objects.keys() & _ledger(obj).partners) - hierarchy.roots
    parts = hierarchy.all_parts([name, *partners]) | {_rig(obj).name_full}
    return {name, *(part for part in objects.keys() & parts if is_baked(objects[part]))}
