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
        self._uses: dict[Any, list[Any]] = defaultdict(list)
        for used, users in bpy.data.user_map().items():
            for user in users if not isinstance(used, bpy.types.Scene) else ():
                self._uses[user].append(used)
        members = set(scene.objects)
        others = [other for other in bpy.data.scenes if other != scene]
        found = self._reach([scene], set())
        self.elsewhere = self._reach(others, members) & found
        """The blocks that another scene uses too, other than through this one's objects."""
        self.shared = [other.name for other in others if not members.isdisjoint(other.objects)]
        """The other scenes that have some of the same objects."""
        objects = [block for block in found if isinstance(block, bpy.types.Object)]
        left = {*self._restarted(objects), *self._remade(objects), *(() if with_cameras else self._cameras())}
        self.blocks = sorted(found - left, key=lambda block: (block.id_type, block.name_full))

    def _reach(self, roots: Iterable[Any], stops: set[Any]) -> set[Any]:
        return reachable(roots, lambda block: (used for used in self._uses[block] if used not in stops))

    def is_locked(self, obj: Any) -> bool:
        """Returns whether no bake will time an object or a marker anew, so that it has to be moved."""
        owner = obj.playbake.owner if is_generated(obj) else obj
        return not owner or owner.name_full in self._index.frozen

    def _restarted(self, objects: list[Any]) -> Iterator[Any]:
        """Yields what plays in the effects that restart, which keep their own time."""
        restarting = [each for each in map(record, objects) if each and each.use_effect_restart]
        effects = {
            effect
            for settings in restarting
            for effect in (settings.effect, settings.destroy_effect, *(c.cue_effect for c in settings.cues))
        }
        for effect in filter(None, effects):
            yield from EffectContents(effect, self._index.scene).moving

    def _remade(self, objects: list[Any]) -> Iterator[Any]:
        """Yields what the next bake times anew: nodes, particles, and the restarted copies of effects."""
        for obj in (obj for obj in objects if is_generated(obj) and not self.is_locked(obj)):
            for block in made_with(obj):
                if isinstance(block, bpy.types.Collection):
                    yield from (row.block for row in block.playbake.made)  # type: ignore[attr-defined]
                elif isinstance(block, bpy.types.NodeTree | bpy.types.ParticleSettings):
                    yield block

    def _cameras(self) -> Iterator[Any]:
        """Yields the cameras, with the parents and paths that do nothing but carry them."""
        index = self._index
        for camera in (obj for obj in index.instruments if obj.type == "CAMERA"):
            rig = []
            for name in index.hierarchy.lineage(camera.name_full):
                carried = map(index.objects.get, index.hierarchy.descendants(name))
                if name in index.settings or any(obj and not self._is_rig_part(obj) for obj in carried):
                    break
                rig.append(index.objects[str(name)])
            rig += (
                c.target for obj in rig[:] for c in obj.constraints if c.type == "FOLLOW_PATH" and c.target
            )
            yield from (block for obj in rig for block in (obj, obj.data))

    def _is_rig_part(self, obj: Any) -> bool:
        return (
            obj.type in _RIG_PARTS
            and not obj.instance_collection
            and obj.name_full not in self._index.settings
        )
