"""Finds the objects that follow an actor by a constraint, a driver or a modifier, and not as its children."""

from collections.abc import Iterable
from typing import Any

from ...motion.core.hierarchy import Follower
from ...motion.work import Work, paced
from ..animation.channels import TRANSFORMS
from ..links import constraints_of
from ..records import is_generated
from . import carrying
from .dependencies import Dependencies, drivers_of
from .index import SceneIndex
from .riders import holder_of


def find(index: SceneIndex) -> Work[dict[str, Follower]]:
    """Returns, by name, how each object that follows an actor or rides a shot does so."""
    dependencies = Dependencies(index)

    def follower(name: str) -> Follower | None:
        obj = index.objects[name]
        if name in index.keyed or not _may_follow(obj):
            return None
        followed = dependencies.followed(obj)
        leaders = _movers(index, followed)
        above = _movers(index, filter(None, [obj.parent]))
        # An object that only deforms by its own walker's rig goes along as any child does.
        if leaders - above or _is_steered(obj):
            leaders |= above
        else:
            leaders = frozenset()
        carriers = carrying.carriers(obj, dependencies)
        holder = holder_of(obj)
        holder_name = holder.name_full if holder and not is_generated(holder) else ""
        rides_shot = any(map(is_generated, (obj.parent, *carriers)))
        found = Follower(leaders, _movers(index, carriers), holder_name, rides_shot)
        return found if any(found) else None

    names = list(index.objects)
    every = yield from paced(follower, names)
    return {name: found for name, found in zip(names, every, strict=True) if found}


def _may_follow(obj: Any) -> bool:
    """Returns whether an object could follow anything. This quick test rules out most of a large scene."""
    players = obj, obj.data, getattr(obj.data, "shape_keys", None)
    is_driven = any(map(drivers_of, players))
    return bool(
        is_driven
        or obj.modifiers
        or obj.instance_collection
        or constraints_of(obj)
        or is_generated(obj.parent)
    )


def _is_steered(obj: Any) -> bool:
    """Returns whether constraints or drivers move an object."""
    is_driven = any(curve.data_path.startswith(TRANSFORMS) for curve in drivers_of(obj))
    return is_driven or any(constraint.enabled for constraint in obj.constraints)


def _movers(index: SceneIndex, objects: Iterable[Any]) -> frozenset[str]:
    """Returns the actors whose bakes move or pose the given objects."""
    names = (obj.name_full for obj in objects if obj.name_full in index.objects)
    above = {ancestor for name in names for ancestor in index.hierarchy.lineage(name)}
    guns = (index.rig_actors.get(name, ()) for name in above)
    return frozenset(above & index.settings.keys()).union(*guns)
