"""Finds what carries an object or is tied to it. What the object only looks at does not count."""

from typing import Any

from ..animation.actions import clip_of
from ..links import pointers
from .dependencies import Dependencies

_CARRYING = {
    *("ARMATURE", "CHILD_OF", "COPY_LOCATION", "COPY_TRANSFORMS"),
    *("FOLLOW_PATH", "LIMIT_DISTANCE", "STRETCH_TO"),
}


def carriers(obj: Any, dependencies: Dependencies) -> set[Any]:
    """The objects that take an object along, or one end of it, other than as its parents."""
    found, pending = {obj}, _holders(obj)
    for block in pending:
        if block.id_type != "OBJECT":  # A driver reads it.
            found |= dependencies.behind(block)
        elif block not in found:
            found.add(block)
            pending += filter(None, (block.parent, *_holders(block)))
    return found - {obj}


def _holders(obj: Any) -> list[Any]:
    """The data-blocks that an object's place follows directly, or that it is tied to."""
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    structs = [*_carrying(obj), *filter(_is_tie, obj.modifiers)]
    structs += [each for curve in drivers if "location" in curve.data_path for each in curve.driver.variables]
    # A hand that holds on to something does not take the whole skin along.
    if (rig := obj.find_armature()) and rig.pose:
        roots = [_carrying(bone) for bone in rig.pose.bones if not bone.parent]
        structs += [each for held in roots for each in held] if all(roots) else ()
    return [block for each in structs for _, _, block in pointers(each)]


def _carrying(owner: Any) -> list[Any]:
    return [each for each in owner.constraints if each.enabled and each.type in _CARRYING]


def _is_tie(modifier: Any) -> bool:
    """A rope's hook holds wholly and always, unlike that which makes a net bulge or a bridge sag."""
    if modifier.type != "HOOK":
        return bool(modifier.type == "CURVE")
    is_keyed = (clip := clip_of(modifier.id_data.animation_data)) and clip.animates(modifier.path_from_id())
    return modifier.strength == 1 and not modifier.falloff_radius and not is_keyed
