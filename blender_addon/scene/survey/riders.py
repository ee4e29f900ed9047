"""Finds the riders: cameras, lights and speakers that must keep working when what they hang from vanishes."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mathutils import Matrix

from ..links import constraints_of, pointers
from ..records import is_generated, record
from .dependencies import is_keyed
from .index import SceneIndex

_TAKE_SCALE = {"ARMATURE", "CHILD_OF", "COPY_SCALE", "COPY_TRANSFORMS"}
_TRACKING = {"DAMPED_TRACK", "LOCKED_TRACK", "TRACK_TO"}
_TAKE_PLACE = {"COPY_LOCATION", "LIMIT_DISTANCE"}


class Link(NamedTuple):
    """How an object depends on the object `above` it."""

    above: Any
    inverse: Matrix | None = None
    """The matrix from the object's space to that of `above`, if it simply hangs from that."""
    takes_scale: bool = True


def links_up(obj: Any) -> Iterator[Link]:
    """Yields links to an object's parent and its constraints' targets, but not to those it only looks at."""
    constraints = [
        constraint
        for constraint in constraints_of(obj)
        if constraint.enabled and constraint.type not in _TRACKING
    ]
    if obj.parent:
        is_plain = obj.parent_type == "OBJECT" and obj.parent.type != "CURVE" and not constraints
        yield Link(obj.parent, obj.matrix_parent_inverse if is_plain else None)
    for constraint in constraints:
        is_plain = len(constraints) == 1 and not obj.parent and _is_as_parent(constraint, obj)
        takes_scale = constraint.type not in _TAKE_PLACE or bool(constraint.subtarget)
        for _, _, block in pointers(constraint):
            if block.id_type == "OBJECT" and block != obj:
                yield Link(block, constraint.inverse_matrix if is_plain else None, takes_scale)


def _is_as_parent(constraint: Any, obj: Any) -> bool:
    """Returns whether a constraint is a Child Of that is wholly on, on every frame."""
    if constraint.type != "CHILD_OF" or constraint.subtarget or constraint.name not in obj.constraints:
        return False
    kinds = "location", "rotation", "scale"
    is_whole = all(getattr(constraint, f"use_{kind}_{axis}") for kind in kinds for axis in "xyz")
    return is_whole and constraint.influence == 1 and not is_keyed(constraint)


def holder_of(obj: Any) -> Any:
    """Returns the object whose scale a parentless object takes by a constraint, or `None`."""
    holding = (
        constraint
        for constraint in obj.constraints
        if constraint.enabled and constraint.influence and constraint.type in _TAKE_SCALE
    )
    blocks = (block for constraint in holding for _, _, block in pointers(constraint))
    return None if obj.parent else next(blocks, None)


def riders(index: SceneIndex) -> set[str]:
    """Returns the cameras, lights and speakers that hang from something, and the empties they look at."""
    found: set[Any] = set()
    for obj in (obj for obj in index.instruments if obj.parent or obj.constraints):
        found.add(obj)
        if not goes_out(obj):
            aims = [constraint.target for constraint in obj.constraints if constraint.type in _TRACKING]
            aims += [obj.data.dof.focus_object] if obj.type == "CAMERA" else []
            found.update(filter(_is_aim, aims))
    return {obj.name_full for obj in found if not is_generated(obj)} & index.in_scene


def goes_out(obj: Any) -> bool:
    """Returns whether an object is a light that is set to vanish with its parent."""
    settings = record(obj) if obj.type == "LIGHT" else None
    return bool(settings and settings.use_vanish)


def _is_aim(obj: Any) -> bool:
    return bool(
        obj and obj.type == "EMPTY" and obj.instance_type == "NONE" and obj.parent and not obj.children
    )


def chains_up(obj: Any, stops: Callable[[Any], bool] = lambda _: False) -> Iterator[list[Link]]:
    """Yields the chains of links up from an object, shortest first. None goes past an object that `stops`."""
    pending = [[link] for link in links_up(obj)]
    seen = {obj}
    for chain in pending:
        yield chain
        above = chain[-1].above
        if above not in seen and not stops(above):
            seen.add(above)
            pending += ([*chain, link] for link in links_up(above))
