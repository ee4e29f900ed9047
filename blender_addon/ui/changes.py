"""Sorts what the depsgraph reports into the edits that can change a forecast, and those that cannot."""

from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from typing import Any

import bpy

from ..scene.animation import ledger
from ..scene.animation.actions import clip_of
from ..scene.animation.nla import strips
from ..scene.animation.timing import TIME_SCALE
from ..scene.read.scene_values import is_animated
from ..scene.read.stage import RENDER_SETTINGS
from ..scene.records import is_generated, record
from ..scene.survey.index import INSTRUMENTS, may_have_surface

_COSMETIC = (
    bpy.types.Material,
    bpy.types.World,
    bpy.types.Light,
    bpy.types.Camera,
    bpy.types.Image,
    bpy.types.ShaderNodeTree,
)
_SHAPES = bpy.types.Mesh, bpy.types.Curve, bpy.types.Armature  # Their objects report these changes.

Users = Mapping[int, Set[str]]
"""By `session_uid`, the objects in a forecast that a data-block has a part in."""
Traces = dict[int, int]
"""By `session_uid`, each object's and collection's last `trace`."""
_NOBODY: frozenset[str] = frozenset()
_PLAYER = "action", "action_influence", "action_blend_type", "action_extrapolation", "use_nla", "action_slot"
_STRIP = (
    *("action", "action_slot", "mute", "blend_type", "extrapolation"),
    *("frame_start", "frame_end", "action_frame_start", "action_frame_end"),
)


@dataclass
class Changes:
    """Objects go by name."""

    everything: bool = False
    moved: set[str] = field(default_factory=set)
    reshaped: set[str] = field(default_factory=set)

    def __bool__(self) -> bool:
        return self.everything or bool(self.moved)

    def add(self, depsgraph: Any, users: Users, traces: Traces, scene: Any) -> set[str]:
        """Returns the objects that it took in, and whose edits a change of frame may throw away."""
        animated: set[str] = set()
        is_rebuilt = depsgraph.id_type_updated("SCENE")
        reported = [(update, update.id.original) for update in depsgraph.updates]
        objects = [block for _, block in reported if isinstance(block, bpy.types.Object)]
        # Blender also reports each collection that a setting points at, whenever a member moves.
        are_actors = bool(objects) and all(_is_acting(obj, users) for obj in objects)
        for update, block in reported:
            names = users.get(uid := block.session_uid, _NOBODY)
            if isinstance(block, bpy.types.Object | bpy.types.Collection):
                before, traces[uid] = traces.get(uid), trace(block)
                is_flagged = block.id_type == "OBJECT" and (
                    update.is_updated_transform or update.is_updated_geometry
                )
                is_echo = is_rebuilt or (are_actors and block.id_type == "COLLECTION")
                if is_echo and not is_flagged and before == traces[uid]:
                    continue
            if isinstance(block, bpy.types.Object):
                if names or _may_join(block, users, scene):
                    self.moved |= (names := names | {block.name_full})
                    self.reshaped.update([block.name_full] if update.is_updated_geometry else [])
                    animated.update(names if block.animation_data else ())
            elif _is_global(block, scene, bool(names)):
                self.everything = True
            elif not isinstance(block, (bpy.types.Scene, *_COSMETIC, *_SHAPES)):
                self.moved |= names
                self.reshaped |= names
        return animated


def trace(block: Any) -> int:
    """A hash of a collection, or of what can change in an object with no report that it has moved.

    Blender reports them all whenever it rebuilds a scene, as for a first key on anything, or to play.
    """
    if block.id_type == "COLLECTION":
        members = (each.session_uid for each in (*block.objects, *block.children))
        return hash((block.name_full, block.hide_render, block.instance_offset[:], *members))
    if not (data := block.animation_data):
        return hash((block.name_full, block.hide_render))
    played = (
        (track.mute, track.is_solo, *(getattr(strip, name, None) for name in _STRIP))
        for track, strip in strips(data)
    )
    drivers = ((curve.data_path, curve.mute, curve.driver.expression) for curve in data.drivers)
    return hash(
        (
            block.name_full,
            block.hide_render,
            *(getattr(data, name, None) for name in _PLAYER),
            *played,
            *drivers,
        )
    )


def _is_acting(obj: Any, users: Users) -> bool:
    """Returns whether a forecast has read an object, and it has a behavior or hangs from one that has."""
    settings = record(obj)
    has_kind = bool(settings and settings.is_actor())
    return obj.session_uid in users and (has_kind or bool(obj.parent and _is_acting(obj.parent, users)))


def _may_join(obj: Any, users: Users, scene: Any) -> bool:
    """Whether an object that has had no part in a forecast may have one now."""
    if (settings := record(obj)) and (settings.is_actor() or settings.health):
        return True
    if obj.type in INSTRUMENTS and (obj.parent or obj.constraints):
        return True
    if is_generated(obj) or not may_have_surface(obj):
        return False
    if obj.parent and obj.parent.session_uid in users:
        return True
    has_colliders = (entry := record(scene)) and entry.colliders
    return bool(obj.parent if has_colliders else obj.animation_data or not obj.hide_render)


def _is_global(block: Any, scene: Any, has_users: bool) -> bool:
    """Whether a data-block can matter to more than the objects that are known to use it."""
    if not isinstance(block, bpy.types.Action):
        return isinstance(block, bpy.types.Collection)
    is_new_bake = ledger.text(block) and not has_users
    return bool(is_new_bake or (scene.animation_data and scene.animation_data.action == block))


def setting(scene: Any) -> tuple[Any, ...]:
    """What a forecast needs of the scene itself, which reports nearly every edit as its own."""
    colliders = settings.colliders if (settings := record(scene)) else None
    return (
        *(getattr(scene.render, name) for name in RENDER_SETTINGS),
        _aspect(scene),
        scene.frame_start,
        scene.frame_end,
        scene.background_set and scene.background_set.name_full,
        scene.gravity[:],
        scene.use_gravity,
        scene.unit_settings.scale_length,
        colliders and colliders.name,
        bool(settings and settings.use_markers),
        (clip := clip_of(scene.animation_data)) and (clip.action.name_full, clip.slot),
        # A keyed scale changes with the playhead, and its action reports its own edits.
        None if is_animated(scene, TIME_SCALE) else settings.time_scale if settings else 1.0,
        len(bpy.data.objects),
        (world := scene.rigidbody_world) and (world.enabled, world.substeps_per_frame),
        world and (world.point_cache.is_baked, world.point_cache.frame_start, world.point_cache.frame_end),
        [list(_exclusions(each.layer_collection)) for each in scene.view_layers],
    )


def _exclusions(layer: Any) -> Iterator[str]:
    for child in layer.children:
        yield from [child.name] if child.exclude else _exclusions(child)


def selection(scene: Any, view_layer: Any) -> tuple[Any, ...]:
    active, mode = view_layer.objects.active, settings.preview if (settings := record(scene)) else "SELECTED"
    return (
        view_layer.name,
        mode,
        active and active.name_full,
        [obj.name_full for obj in view_layer.objects.selected if obj],
    )


def _aspect(scene: Any) -> float | None:
    """The shape of the picture, if the scene's camera has to frame by it."""
    render, settings = scene.render, record(scene.camera)
    if not (settings and settings.filmed()):
        return None
    return render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)
