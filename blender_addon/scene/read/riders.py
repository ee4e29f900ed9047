"""What hangs from other objects and has to keep working when those vanish: cameras, lights and speakers."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from mathutils import Matrix

from ...motion.core.hierarchy import bone_node, space_node
from ..animation.actions import clip_of
from ..links import links
from ..records import is_generated, record
from .index import SceneIndex

_COPY_SCALE = {"ARMATURE", "CHILD_OF", "COPY_SCALE", "COPY_TRANSFORMS"}


class Hold(NamedTuple):
    """How an object hangs from a `bearer`, or from its `bone`. It inherits the bearer's scale."""

    bearer: Any
    bone: str
    inverse: Matrix | None
    """From the object's own space to the bearer's, or `None` if a constraint overrides its channels."""
    is_parent: bool


def hold_of(obj: Any) -> Hold | None:
    if obj.parent and obj.parent_type not in {"VERTEX", "VERTEX_3"}:
        bone = obj.parent_bone if obj.parent_type == "BONE" else ""
        return Hold(obj.parent, bone, obj.matrix_parent_inverse, True)
    for each in (each for each in obj.constraints if each.type in _COPY_SCALE and each.enabled):
        if bearer := next(filter(None, (one.target for one in getattr(each, "targets", [each]))), None):
            bone = getattr(each, "subtarget", "")
            bone = bone if bearer.pose and bone in bearer.pose.bones else ""
            is_whole = each.type == "CHILD_OF" and each.influence == 1 and _is_plain(each, obj)
            return Hold(bearer, bone, each.inverse_matrix if is_whole else None, False)
    return None


def _is_plain(constraint: Any, obj: Any) -> bool:
    """Whether a Child Of passes on all of its target's scale, on every frame."""
    animated = {curve.data_path for curve in getattr(clip_of(obj.animation_data), "curves", ())}
    is_even = constraint.use_scale_x and constraint.use_scale_y and constraint.use_scale_z
    return bool(is_even) and constraint.path_from_id("influence") not in animated


def holds(obj: Any) -> Iterator[Hold]:
    """From an object upward."""
    seen = {obj}
    while (hold := hold_of(obj)) and hold.bearer not in seen:
        yield hold
        seen.add(obj := hold.bearer)


def riders(index: SceneIndex) -> set[str]:
    """The cameras, lights and speakers that hang from something, and the empties that those look at."""
    found: set[Any] = set()
    for obj in filter(hold_of, index.instruments):
        found.add(obj)
        if not goes_out(obj):
            aims = [block for _, how, block in links(obj) if how == "target"]
            aims += [obj.data.dof.focus_object] if obj.type == "CAMERA" else []
            carriers = {hold.bearer for hold in holds(obj)}
            found.update(each for each in aims if _is_aim(each) and each not in carriers)
    return {obj.name_full for obj in found if not is_generated(obj)} & index.in_scene


def goes_out(obj: Any) -> bool:
    return bool(obj.type == "LIGHT" and (settings := record(obj)) and settings.use_vanish)


def _is_aim(obj: Any) -> bool:
    return bool(
        obj and obj.type == "EMPTY" and obj.instance_type == "NONE" and not obj.children and hold_of(obj)
    )


def nodes(index: SceneIndex, actors: Collection[str]) -> Iterator[str]:
    """Those that tell where riders sit, on any of some actors or on what can be destroyed."""
    for name in sorted(riders(index)):
        every = list(holds(index.objects[name]))
        names = [hold.bearer.name_full for hold in every]
        if all(map(index.objects.__contains__, names)) and any(
            n in actors or n in index.health for n in names
        ):
            yield space_node(name) if every[0].is_parent else bone_node(names[0], every[0].bone)
            yield from names
