"""Finds what can make an object move or change shape, so that only such objects are sampled over time."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import bpy

from ..animation.actions import clip_of
from ..animation.channels import TRANSFORMS
from ..animation.nla import strips
from ..links import constraints_of, driver_variables, links, node_inputs, pointers
from ..records import is_generated, record
from .index import SceneIndex
from .visibility import REPEATS_CHILDREN

# The modifiers and nodes that carry state from frame to frame, and those that read the frame itself.
_SIMULATIONS = {"CLOTH", "SOFT_BODY", "DYNAMIC_PAINT", "FLUID", "EXPLODE", "GeometryNodeSimulationOutput"}
_CLOCKS = {
    "BUILD",
    "MESH_CACHE",
    "MESH_SEQUENCE_CACHE",
    "WAVE",
    "GeometryNodeInputSceneTime",
    "GeometryNodeBake",
}
# The modifiers that cannot change a mesh's faces without changing its number of vertices.
_DEFORMERS = {"ARMATURE", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LATTICE", "SMOOTH", "SUBSURF"}
_SCATTER = "GeometryNodeInstanceOnPoints"
_TRACKING = {"CAMERA_SOLVER", "FOLLOW_TRACK", "OBJECT_SOLVER"}  # These read the scene's clip and camera.


def drivers_of(block: Any) -> Iterable[Any]:
    data = getattr(block, "animation_data", None)
    return data.drivers if data else ()


def is_keyed(struct: Any) -> bool:
    """Returns whether an object's active clip animates one of its constraints or modifiers."""
    clip = clip_of(struct.id_data.animation_data)
    return bool(clip and clip.animates(struct.path_from_id()))


def is_tree(block: Any) -> bool:
    return isinstance(block, bpy.types.NodeTree)


def _is_object(block: Any) -> bool:
    return isinstance(block, bpy.types.Object)


def _buried_by(block: Any) -> list[Any]:
    """Returns what cannot be redirected to copies: a block that is no object, or an object's node inputs."""
    if not _is_object(block):
        return [block]
    inputs = (
        value for modifier in block.modifiers if modifier.type == "NODES" for value in node_inputs(modifier)
    )
    return list(filter(_is_object, inputs))


def _is_physical(obj: Any) -> bool:
    """Returns whether an object can push anything that Blender simulates."""
    is_field = obj.field and obj.field.type != "NONE"
    settings = record(obj)
    was_given = settings and settings.given_mass  # A cache outlasts a body that is removed.
    return bool(
        obj.rigid_body
        or was_given
        or is_field
        or any(modifier.type == "COLLISION" for modifier in obj.modifiers)
    )


def runs_on_scene_clock(block: Any, rigid_bodies: bool = True) -> bool:
    """Returns whether an object or a node tree changes by the frame itself, not by keys or particles."""
    nodes = getattr(block, "nodes", ())
    kinds = {modifier.type for modifier in getattr(block, "modifiers", ())} | {
        node.bl_idname for node in nodes
    }
    images = filter(None, (getattr(node, "image", None) for node in nodes))
    drivers = drivers_of(block)
    targets = (
        target for curve in drivers for variable in curve.driver.variables for target in variable.targets
    )
    return bool(
        kinds & (_CLOCKS | _SIMULATIONS - {"EXPLODE"})
        or (rigid_bodies and getattr(block, "rigid_body", None))
        or any(image.source in {"SEQUENCE", "MOVIE"} for image in images)
        or any(re.search(r"\bframe\b", curve.driver.expression) for curve in drivers)
        or any(target.data_path.startswith("frame_") for target in targets)
    )


def is_inert(obj: Any) -> bool:
    """Returns whether an object is only a mesh that is still in its parent's space, as most objects are."""
    if obj.type != "MESH" or obj.animation_data or obj.modifiers or obj.constraints or obj.rigid_body:
        return False
    is_plain = obj.instance_type == "NONE" and obj.parent_type == "OBJECT"
    return is_plain and not (obj.data.shape_keys or obj.data.animation_data)


class Dependencies:
    """Answers questions by searching the graph of data-blocks. Every answer errs on the side of yes.

    `played` names the objects to which a stage will add animation.
    """

    def __init__(self, index: SceneIndex, played: Collection[str] = ()) -> None:
        self._index = index
        self.played = played
        self._sources = cache(self._find_sources)
        self._shapers = cache(self._find_shapers)
        self.changes = cache(lambda block: self._any([block], self._is_animated))
        """Whether anything about a data-block varies over time."""
        self.needs_scene = cache(lambda block: self._any([block], self._reads_scene))
        """Whether a data-block can be evaluated only in the scene itself."""
        self.is_simulated = cache(lambda block: self._any([block], self._simulates))
        self._has_place = cache(lambda block: self._any([block], self._is_placed))
        self.needs_copy = cache(lambda block: self._any([block], self._differs, _is_object))
        """Whether a stage has to use a copy of an object."""

    def _find_shapers(self, obj: bpy.types.Object) -> list[Any]:
        """Returns the data-blocks that an object's surface is made from."""
        blocks: list[Any] = [obj.data, obj.instance_collection if obj.instance_type == "COLLECTION" else None]
        for modifier in obj.modifiers:
            blocks += [block for _, _, block in pointers(modifier)]
            blocks += node_inputs(modifier) if modifier.type == "NODES" else ()
        blocks += obj.children if obj.instance_type in REPEATS_CHILDREN else ()
        blocks += [obj.parent] if obj.parent_type in {"ARMATURE", "LATTICE"} else ()
        return [block for block in blocks if isinstance(block, bpy.types.ID)]

    def _find_sources(self, block: Any) -> list[Any]:
        """Returns the data-blocks that a data-block depends on directly."""
        if isinstance(block, bpy.types.Object):
            return [*(other for _, _, other in links(block)), *self._shapers(block)]
        if isinstance(block, bpy.types.Collection):
            return list(block.all_objects)
        found = [getattr(block, name, None) for name in ("shape_keys", "bevel_object", "taper_object")]
        for node in getattr(block, "nodes", ()):
            found += [other for _, _, other in pointers(node)]
            found += [getattr(socket, "default_value", None) for socket in node.inputs]
            found += [self._index.scene] if node.bl_idname == "GeometryNodeInputActiveCamera" else []
        if hasattr(block, "animation_data"):
            found += [other for variable in driver_variables(block) for _, _, other in pointers(variable)]
        return [
            other
            for other in found
            if isinstance(other, bpy.types.ID) and not isinstance(other, bpy.types.Material)
        ]

    def _reach(self, blocks: Iterable[Any], follow: Callable[[Any], bool] = bool) -> Iterator[Any]:
        """Yields the data-blocks, and all that they depend on through blocks for which `follow` is true."""
        pending = list(blocks)
        seen = set(pending)
        while pending:
            block = pending.pop()
            yield block
            unseen = set(filter(follow, self._sources(block))) - seen
            pending += unseen
            seen |= unseen

    def _any(
        self, blocks: list[Any], test: Callable[[Any], bool], follow: Callable[[Any], bool] = bool
    ) -> bool:
        return any(map(test, self._reach(blocks, follow)))

    def followed(self, obj: Any) -> set[Any]:
        """Returns the objects that an object depends on other than as its parents."""
        first = [*(block for _, how, block in links(obj) if how != "parent"), *self._shapers(obj)]
        return self.behind(*first) - {obj}

    def behind(self, *blocks: Any) -> set[Any]:
        """Returns the objects among the data-blocks, and among all that those depend on."""
        return set(filter(_is_object, self._reach(blocks)))

    def inputs(self, obj: bpy.types.Object) -> Iterator[bpy.types.ID]:
        """Yields an object and every data-block that shapes or moves it, with their actions."""
        for block in [obj] if is_inert(obj) else self._reach([obj]):
            yield block
            data = getattr(block, "animation_data", None)
            players = (data, *(strip for _, strip in strips(data))) if data else ()
            for action in filter(None, (player.action for player in players)):
                yield action
                entry = record(action)
                if entry and entry.source:
                    yield entry.source
            if _is_object(block) and (settings := record(block)) and settings.polish:
                yield settings.polish

    def needing_unbake(self, objects: Sequence[Any], buried: bool = False) -> list[bpy.types.Object]:
        """Returns the objects, among these and their dependencies, that a simulation must see changed.

        Such an object is played, or has a bake or constraints that do not count. With `buried`, this returns
        only those that are reached through other data, where no copy can stand in.
        """
        blocks = self._reach(objects)
        if buried:
            blocks = self._reach([inner for block in blocks for inner in _buried_by(block)])
        elif any(map(self.is_simulated, objects)):
            blocks = self._reach([*objects, *filter(_is_physical, self._index.scene.objects)])
        return [obj for obj in filter(_is_object, blocks) if not obj.library and self._is_altered(obj)]

    def _kinds(self, block: Any) -> set[str]:
        """Returns the types of an object's modifiers, or of a tree's nodes. An emitter counts as a fluid."""
        if isinstance(block, bpy.types.Object):
            emits = any(system.settings.type == "EMITTER" for system in block.particle_systems)
            return {modifier.type for modifier in block.modifiers} | ({"FLUID"} if emits else set())
        return {node.bl_idname for node in getattr(block, "nodes", ())}

    def _simulates(self, block: Any) -> bool:
        body = getattr(block, "rigid_body", None)
        is_free = body and body.type == "ACTIVE" and block.name_full not in self._index.keyed
        return bool(is_free or self._kinds(block) & _SIMULATIONS)

    def _reads_scene(self, block: Any) -> bool:
        if isinstance(block, bpy.types.Scene) or self._simulates(block):
            return True
        if _is_object(block) and any(constraint.type in _TRACKING for constraint in constraints_of(block)):
            return True
        return hasattr(block, "animation_data") and any(
            variable.type == "CONTEXT_PROP" for variable in driver_variables(block)
        )

    def _is_animated(self, block: Any) -> bool:
        if self._reads_scene(block) or self._kinds(block) & _CLOCKS:
            return True
        if isinstance(block, bpy.types.Object):
            return (
                self.is_played(block)
                or self._index.original(block).animates("")
                or any(constraint.type == "TRANSFORM_CACHE" for constraint in block.constraints)
            )
        data = getattr(block, "animation_data", None)
        return bool(data and (data.action or data.drivers or data.nla_tracks))

    def _differs(self, obj: Any) -> bool:
        """Returns whether Blender, left alone, would not show an object as the simulation takes it."""
        return (
            obj.hide_viewport or self._index.original(obj).animates("hide_viewport") or self._is_altered(obj)
        )

    def is_played(self, obj: Any) -> bool:
        return obj.name_full in self.played

    def _is_altered(self, obj: Any) -> bool:
        return (
            self.is_played(obj)
            or self._index.original(obj).is_baked
            or bool(self._index.original(obj).layered_paths)
            or (obj.name_full in self._index.keyed and bool(obj.constraints))
        )

    def is_fixed(self, obj: bpy.types.Object) -> bool:
        """Returns whether an object keeps its place in its parent's space."""
        if is_inert(obj):
            return True
        steered = obj.name_full not in self._index.keyed and (
            obj.constraints or (self._simulates(obj) and obj.rigid_body)
        )
        return not (steered or self._index.original(obj).animates(*TRANSFORMS))

    def has_plain_parent(self, obj: bpy.types.Object) -> bool:
        """Returns whether an object's space is the world, or just its parent's matrix and parent inverse."""
        if obj.name_full in self._index.holders or is_generated(obj.parent):
            return False
        parent: Any = obj.parent
        return not parent or (
            obj.parent_type == "OBJECT" and not (parent.type == "CURVE" and parent.data.use_path)
        )

    def deforms(self, obj: bpy.types.Object) -> bool:
        """Returns whether an object's surface changes over time in its own space."""
        if is_inert(obj):
            return False
        shapers = [block for block in self._shapers(obj) if not self._only_carries(block, obj)]
        if obj.modifiers and (
            self._kinds(obj) & (_CLOCKS | _SIMULATIONS) or self._index.original(obj).animates("modifiers")
        ):
            return True
        if any(map(self.changes, shapers)):
            return True
        return obj.instance_type != "COLLECTION" and any(map(self._has_place, shapers)) and self.changes(obj)

    def _only_carries(self, block: Any, obj: Any) -> bool:
        """Returns whether a block is an object's rig and holds one pose, and so acts as a plain parent."""
        if not (block == obj.parent and block.type == "ARMATURE" and obj.parent_type == "OBJECT"):
            return False
        is_posed = self._index.original(block).animates("pose.") or self.changes(block.data)
        return self.is_fixed(obj) and not (is_posed or any(bone.constraints for bone in block.pose.bones))

    def scatters(self, obj: bpy.types.Object) -> bool:
        """Returns whether Geometry Nodes put instances on a mesh object's points."""
        is_plain = obj.type == "MESH" and obj.instance_type == "NONE" and not obj.particle_systems
        return is_plain and self._any(
            self._shapers(obj), lambda block: _SCATTER in self._kinds(block), is_tree
        )

    def _is_placed(self, block: Any) -> bool:
        """Returns whether a surface that is made from a data-block can depend on where its object is."""
        is_spatial = isinstance(block, bpy.types.Object | bpy.types.Collection)
        return is_spatial or "GeometryNodeSelfObject" in self._kinds(block)

    def shows_true_shape(self, obj: bpy.types.Object) -> bool:
        """Returns whether the viewport's evaluation of an object's unchanging surface is free of any bake."""
        if is_inert(obj):
            return True
        if obj.type == "MESH" and self._index.original(obj).ledger.data:  # A bake plays its shape keys.
            return False
        borrows = any(map(_is_object, self._shapers(obj))) or is_instancer(obj)
        return not (borrows and (self.needs_copy(obj) or self.needing_unbake([obj])))


def only_deforms(obj: Any) -> bool:
    """Returns whether an object's surface is one mesh, and all its modifiers are `_DEFORMERS`."""
    return (
        not is_instancer(obj)
        and not obj.data.is_editmode
        and all(modifier.type in _DEFORMERS for modifier in obj.modifiers)
    )


def is_instancer(obj: bpy.types.Object) -> bool:
    """Returns whether part of an object's surface may come as instances, as that of curves and text does."""
    return (
        obj.type != "MESH"
        or obj.instance_type != "NONE"
        or any(modifier.type in {"NODES", "PARTICLE_SYSTEM"} for modifier in obj.modifiers)
    )
