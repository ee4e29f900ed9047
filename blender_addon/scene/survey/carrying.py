"""Finds what carries an object or is tied to it. What the object only looks at does not count."""

from itertools import chain
from typing import Any

from ..links import pointers
from .dependencies import Dependencies, drivers_of, is_keyed

_CARRYING = {
    *("ARMATURE", "CHILD_OF", "COPY_LOCATION", "COPY_TRANSFORMS"),
    *("FOLLOW_PATH", "LIMIT_DISTANCE", "STRETCH_TO"),
}


def carriers(obj: Any, dependencies: Dependencies) -> set[Any]:
    """Returns the objects that take an object along, or one end of it, other than as its parents."""
    found = {obj}
    pending = _holders(obj)
    for block in pending:
        if block.id_type != "OBJECT":  # A driver reads it.
            found |= dependencies.behind(block)
        elif block not in found:
            found.add(block)
            pending += filter(None, (block.parent, *_holders(block)))
    return found - {obj}


def _holders(obj: Any) -> list[Any]:
    """Returns the data-blocks that an object's place follows directly, or that the object is tied to."""
    structs = [*_carrying(obj), *filter(_is_tie, obj.modifiers)]
    for curve in drivers_of(obj):
        if "location" in curve.data_path:
            structs += curve.driver.variables
    # A skin goes along only if all its root bones do. A hand that holds on to something is not enough.
    rig = obj.find_armature()
    if rig and rig.pose:
        by_root = [_carrying(bone) for bone in rig.pose.bones if not bone.parent]
        if all(by_root):
            structs += chain.from_iterable(by_root)
    return [block for struct in structs for _, _, block in pointers(struct)]


def _carrying(owner: Any) -> list[Any]:
    return [
        constraint for constraint in owner.constraints if constraint.enabled and constraint.type in _CARRYING
    ]


def _is_tie(modifier: Any) -> bool:
    """Returns whether a modifier is a Curve, or a Hook at full strength with no falloff and no keys."""
    if modifier.type != "HOOK":
        return bool(modifier.type == "CURVE")
    return modifier.strength == 1 and not modifier.falloff_radius and not is_keyed(modifier)
