"""Finds the objects that follow an actor by a constraint, a driver or a modifier, and not as its children."""

from collections.abc import Iterable
from typing import Any

from ...motion.core.hierarchy import Follower
from ...motion.work import Work, paced
from ..animation.channels import TRANSFORMS
from ..links import constraints_of
from ..records import is_generated
from . import carrying
from .dependencies import Dependencies
from .index import SceneIndex
from .riders import holder_of


def find(index: SceneIndex) -> Work[dict[str, Follower]]:
    dependencies = Dependencies(index)

    def follower(name: str) -> Follower | None:
        obj = index.objects[name]
        if name in index.keyed or not _may_follow(obj):
            return None
        followed = dependencies.followed(obj)
        leaders, above = _movers(index, followed), _movers(index, filter(None, [obj.parent]))
        # An object that only deforms by its own walker's rig goes along as any child does.
        if leaders - above or _is_steered(obj):
            leaders |= above
        else:
            leaders = frozenset()
        carriers = carrying.carriers(obj, dependencies)
        holder = each.name_full if (each := holder_of(obj)) and not is_generated(each) else ""
        rides_shot = any(map(is_generated, (obj.parent, *carriers)))
        found = Follower(leaders, _movers(index, carriers), holder, rides_shot)
        return found if any(found) else None

    names = list(index.objects)
    every = yield from paced(follower, names)
    return {name: each for name, each in zip(names, every, strict=True) if each}


def _may_follow(obj: Any) -> bool:
    """A quick test, which most of a large scene fails."""
    players = obj, obj.data, getattr(obj.data, "shape_keys", None)
    is_driven = any((data := getattr(each, "animation_data", None)) and data.drivers for each in players)
    return bool(
        is_driven
        or obj.modifiers
        or obj.instance_collection
        or constraints_of(obj)
        or is_generated(obj.parent)
    )


def _is_steered(obj: Any) -> bool:
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    return any(each.enabled for each in obj.constraints) or any(
        d.data_path.startswith(TRANSFORMS) for d in drivers
    )


def _movers(index: SceneIndex, objects: Iterable[Any]) -> frozenset[str]:
    """The actors whose bakes move or pose some objects."""
    names = (obj.name_full for obj in objects if obj.name_full in index.objects)
    above = {each for name in names for each in index.hierarchy.lineage(name)}
    guns = (index.rig_actors.get(name, ()) for name in above)
    return frozenset(above & index.settings.keys()).union(*guns)
