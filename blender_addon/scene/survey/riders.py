"""What hangs from other objects and has to keep working when those vanish: cameras, lights and speakers."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mathutils import Matrix

from ..animation.actions import clip_of
from ..links import constraints_of, pointers
from ..records import is_generated, record
from .index import SceneIndex

_TAKE_SCALE = {"ARMATURE", "CHILD_OF", "COPY_SCALE", "COPY_TRANSFORMS"}
_TRACKING = {"DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO"}
_TAKE_PLACE = {"COPY_LOCATION", "LIMIT_DISTANCE"}


class Link(NamedTuple):
    """How an object depends on the one `above` it."""

    above: Any
    inverse: Matrix | None = None
    """From its own space to that one's, if it simply hangs from that."""
    takes_scale: bool = True


def links_up(obj: Any) -> Iterator[Link]:
    """Its parent, and the targets of its constraints but for those that it only looks at."""
    constraints = [each for each in constraints_of(obj) if each.enabled and each.type not in _TRACKING]
    if obj.parent:
        is_plain = obj.parent_type == "OBJECT" and obj.parent.type != "CURVE" and not constraints
        yield Link(obj.parent, obj.matrix_parent_inverse if is_plain else None)
    for each in constraints:
        is_plain = len(constraints) == 1 and not obj.parent and _is_as_parent(each, obj)
        takes_scale = each.type not in _TAKE_PLACE or bool(each.subtarget)
        for _, _, block in pointers(each):
            if block.id_type == "OBJECT" and block != obj:
                yield Link(block, each.inverse_matrix if is_plain else None, takes_scale)


def _is_as_parent(constraint: Any, obj: Any) -> bool:
    """Whether a constraint is a Child Of that is wholly on, on every frame."""
    if constraint.type != "CHILD_OF" or constraint.subtarget or constraint.name not in obj.constraints:
        return False
    kinds = "location", "rotation", "scale"
    is_whole = all(getattr(constraint, f"use_{kind}_{axis}") for kind in kinds for axis in "xyz")
    is_keyed = (clip := clip_of(obj.animation_data)) and clip.animates(constraint.path_from_id())
    return is_whole and constraint.influence == 1 and not is_keyed


def holder_of(obj: Any) -> Any:
    """The object whose scale one with no parent takes by a constraint, or `None`."""
    holding = (
        each for each in obj.constraints if each.enabled and each.influence and each.type in _TAKE_SCALE
    )
    blocks = (block for each in holding for _, _, block in pointers(each))
    return None if obj.parent else next(blocks, None)


def riders(index: SceneIndex) -> set[str]:
    """The cameras, lights and speakers that hang from something, and the empties that those look at."""
    found: set[Any] = set()
    for obj in (obj for obj in index.instruments if obj.parent or obj.constraints):
        found.add(obj)
        if not goes_out(obj):
            aims = [each.target for each in obj.constraints if each.type in _TRACKING]
            aims += [obj.data.dof.focus_object] if obj.type == "CAMERA" else []
            found.update(filter(_is_aim, aims))
    return {obj.name_full for obj in found if not is_generated(obj)} & index.in_scene


def goes_out(obj: Any) -> bool:
    return bool(obj.type == "LIGHT" and (settings := record(obj)) and settings.use_vanish)


def _is_aim(obj: Any) -> bool:
    return bool(
        obj and obj.type == "EMPTY" and obj.instance_type == "NONE" and obj.parent and not obj.children
    )


def ways_up(obj: Any, stops: Callable[[Any], bool] = lambda _: False) -> Iterator[list[Link]]:
    """The links from an object to each that it depends on, nearest first. None goes past one that `stops`."""
    pending, seen = [[link] for link in links_up(obj)], {obj}
    for way in pending:
        yield way
        if (above := way[-1].above) not in seen and not stops(above):
            seen.add(above)
            pending += ([*way, link] for link in links_up(above))
