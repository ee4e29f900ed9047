"""Finds the objects that stop bodies and sight: the scene's Colliders, or else all that is rendered."""

from collections.abc import Collection
from itertools import compress

from ...motion.work import Work, paced
from .index import SceneIndex


def find_blockers(index: SceneIndex, absent: Collection[str]) -> Work[frozenset[str]]:
    """Ammo, effects and the `absent` never block, nor does what rides a shot or what the `absent` carry."""
    hierarchy = index.hierarchy
    riding = (name for name, follower in hierarchy.followers.items() if follower.rides_shot)
    carried = hierarchy.carried_by(absent) | hierarchy.all_descendants(riding)
    effects = (obj.name_full for effect in index.effects if effect for obj in effect.all_objects)
    candidates = index.members(index.colliders) & index.objects.keys() if index.colliders else index.in_scene
    names = candidates.difference(
        hierarchy.all_parts((*absent, *index.ammo, *index.wrecks)),
        carried - hierarchy.all_parts(index.settings),
        () if index.colliders else (*effects, *index.duplicates),
    )

    def blocks(name: str) -> bool:
        return index.may_have_surface(name) and (bool(index.colliders) or index.is_rendered(name))

    return frozenset(compress(names, (yield from paced(blocks, names))))


def find_blinking(index: SceneIndex, names: Collection[str]) -> Work[list[str]]:
    """Returns which of some objects block only on the frames on which they are rendered."""
    chosen = index.members(index.colliders)

    def blinks(name: str) -> bool:
        obj = index.objects[name]
        return bool(obj.animation_data) and name not in chosen and index.original(obj).animates("hide_render")

    return list(compress(names, (yield from paced(blinks, names))))
