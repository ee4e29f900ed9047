"""Finds the data-blocks that make up a shot, and sorts out those that must keep their time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from ...motion.run.graph import reachable
from ..generated.inventory import made_with
from ..records import is_generated, record
from ..survey.effect_contents import EffectContents
from ..survey.index import SceneIndex

_RIG_PARTS = {"CAMERA", "EMPTY", "CURVE", "ARMATURE"}


class ShotContents:
    """All that a scene uses, however indirectly. This must not outlast any other edit to the file."""

    def __init__(self, index: SceneIndex, with_cameras: bool) -> None:
        self._index = index
        scene = index.scene
        self._users = bpy.data.user_map()
        self._uses: dict[Any, list[Any]] = defaultdict(list)
        for used, users in self._users.items():
            for user in users if not isinstance(used, bpy.types.Scene) else ():
                self._uses[user].append(used)
        members = set(scene.objects)
        others = [other for other in bpy.data.scenes if other != scene]
        found = self._reach([scene, *index.objects.values()], set())
        self.elsewhere = self._reach(others, members) & found
        """The blocks that another scene uses too, other than through this one's objects."""
        self.shared = [other.name for other in others if not members.isdisjoint(other.objects)]
        """The other scenes that have some of the same objects."""
        objects = [block for block in found if isinstance(block, bpy.types.Object)]
        effects = _restarting(objects)
        restarted = {block for effect in effects for block in EffectContents(effect, scene).moving}
        shown = (index.objects[name] for name in index.in_scene if effects and index.is_rendered(name))
        self.in_effects = restarted & self._reach(shown, effects)
        """What plays in an effect that restarts, and so keeps its own time, but also shows in the scene."""
        self.bound_cameras: list[str] = []
        """The cameras that were to stay in real time, but belong to the action."""
        left = {*restarted, *self._remade(objects), *(() if with_cameras else self._camera_rigs())}
        self.blocks = sorted(found - left, key=lambda block: (block.id_type, block.name_full))

    def _reach(self, roots: Iterable[Any], stops: set[Any]) -> set[Any]:
        return reachable(roots, lambda block: (used for used in self._uses[block] if used not in stops))

    def is_locked(self, obj: Any) -> bool:
        """Returns whether no bake will time an object or a marker anew, so that it has to be moved."""
        owner = obj.playbake.owner if is_generated(obj) else obj
        return not owner or owner.name_full in self._index.frozen

    def _remade(self, objects: list[Any]) -> Iterator[Any]:
        """Yields what the next bake times anew: nodes, particles, and the restarted copies of effects."""
        for obj in (obj for obj in objects if is_generated(obj) and not self.is_locked(obj)):
            for block in made_with(obj):
                if isinstance(block, bpy.types.Collection):
                    yield from (row.block for row in block.playbake.made)  # type: ignore[attr-defined]
                elif isinstance(block, bpy.types.NodeTree | bpy.types.ParticleSettings):
                    yield block

    def _camera_rigs(self) -> Iterator[Any]:
        """Yields the cameras, with the parents and paths that do nothing but carry them."""
        index = self._index
        for camera in (obj for obj in index.instruments if obj.type == "CAMERA"):
            # Keys on the delta scale are those by which a camera outlasts a parent that vanishes.
            if _acts(camera) or index.original(camera).animates("delta_scale"):
                self.bound_cameras.append(camera.name)
                continue
            for obj in reachable([camera], self._carriers):
                yield from (obj, obj.data)

    def _carriers(self, obj: Any) -> Iterator[Any]:
        """Yields an object's parent and paths, unless anything but a camera's rig depends on them."""
        paths = (constraint.target for constraint in obj.constraints if constraint.type == "FOLLOW_PATH")
        for carrier in filter(None, (obj.parent, *paths)):
            if not any(map(_is_in_action, reachable([carrier], self._dependents))):
                yield carrier

    def _dependents(self, obj: Any) -> Iterator[Any]:
        return (user for user in self._users[obj] if isinstance(user, bpy.types.Object))


def _acts(obj: Any) -> bool:
    return bool((settings := record(obj)) and settings.is_actor())


def _is_in_action(obj: Any) -> bool:
    return obj.type not in _RIG_PARTS or bool(obj.instance_collection) or _acts(obj)


def _restarting(objects: list[Any]) -> set[Any]:
    """Returns the collections of the effects that restart."""
    return {
        effect
        for settings in map(record, objects)
        if settings and settings.use_effect_restart
        for effect in (settings.effect, settings.destroy_effect, *(cue.cue_effect for cue in settings.cues))
        if effect
    }
