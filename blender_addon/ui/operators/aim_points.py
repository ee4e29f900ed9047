"""Aims a flight at a point on its target's surface."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.props import FloatVectorProperty
from bpy_extras import view3d_utils
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ... import simulation
from ...behaviors.references import shortened
from ...behaviors.settings import ObjectSettings, acting, chosen, settings_of
from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array, compose, transform_point
from ...scene.read.checks import check_editable
from ...scene.read.geometry import MeshCache, matrix
from ...scene.records import record
from .base import Operator

_ACROSS = 20  # So many aim points would span the part that they are on.
_ASK = "Click the point on {} to aim at. Esc to cancel"
_VIEW_EVENTS = "MIDDLEMOUSE", "WHEEL", "TRACKPAD", "NDOF", "NUMPAD", "MOUSEMOVE"


class _Surface(NamedTuple):
    """A mesh of a target's, in the world. `triangles` are given where it is the `part`'s own."""

    part: Any
    tree: Any
    triangles: Array | None


class PLAYBAKE_OT_add_aim_point(Operator):
    """Click a point on the target's surface, to aim at an empty that rides along there"""

    bl_idname = "playbake.add_aim_point"
    bl_label = "Add Aim Point"

    location: FloatVectorProperty(
        name="Location",
        description="The surface's nearest point to this is taken",
        subtype="TRANSLATION",
        min=-1e9,
        max=1e9,
        options={"SKIP_SAVE"},
    )

    @classmethod
    def lacks(cls, context: Any) -> str:
        if not ((shared := chosen(context.object)) and shared.target):
            return "The active object has no target"
        if (theirs := acting(shared.target)) and theirs.shot_count() > 1:
            return "Its target is a salvo, whose shots cannot carry an aim point"
        return "A salvo with Targets aims at those: put empties among them" if shared.has_targets() else ""

    def invoke(self, context: Any, event: Any) -> Any:
        if self.properties.is_property_set("location") or bpy.app.background:
            return self.execute(context)
        context.window.cursor_modal_set("EYEDROPPER")
        context.workspace.status_text_set(_ASK.format(_target(chosen(context.object)).name))
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type.startswith(_VIEW_EVENTS):
            return {"PASS_THROUGH"}
        if event.type in {"ESC", "RIGHTMOUSE"} or self.lacks(context):
            self.cancel(context)
            return {"CANCELLED"}
        if (event.type, event.value) != ("LEFTMOUSE", "PRESS") or not (point := _clicked(context, event)):
            return {"RUNNING_MODAL"}
        self.cancel(context)
        self.location = point
        return self.execute(context)

    def cancel(self, context: Any) -> None:
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)

    def act(self, context: Any) -> None:
        check_editable(obj := context.object)
        target = _target(shared := chosen(obj))
        found: list[Any] = [
            (*each.tree.find_nearest(self.location), each) for each in _surfaces(context, target)
        ]
        if not (found := [each for each in found if each[0] is not None]):
            raise PlaybakeError(f"{target.name} has no surface on this frame to put an aim point on")
        point, _, triangle, _, surface = min(found, key=lambda each: each[3])
        aim, name = shared.target, f"{shortened(obj.name)} Aim"
        is_own = aim != target and aim.name.startswith(name) and not aim.library
        if not is_own or aim.users > len(aim.users_collection) + 1:  # Something else uses it too.
            aim = bpy.data.objects.new(name, None)
            context.scene.collection.objects.link(aim)
        aim.empty_display_type, aim.empty_display_size = (
            "SPHERE",
            surface.part.dimensions.length / _ACROSS or 0.2,
        )
        _attach(aim, *_bearer(context, surface, triangle), point)
        settings_of(aim).target = target  # From which it is known what the next click may be on.
        shared.target, shared.subtarget = aim, ""


def _target(shared: ObjectSettings) -> Any:
    """What it aims at, or what its aim point is on."""
    target = shared.target
    is_point = target.type == "EMPTY" and not (target.children or target.instance_collection)
    if not (is_point and target.parent):
        return target
    whole = record(target) and settings_of(target).target
    return whole if whole and target in whole.children_recursive else target.parent


def _surfaces(context: Any, target: Any) -> Iterator[_Surface]:
    index, depsgraph = simulation.index_scene(context.scene), context.evaluated_depsgraph_get()
    names = index.hierarchy.parts(target.name_full) & index.in_scene
    shown = {index.objects[name]: name for name in sorted(names) if index.objects[name].visible_get()}
    for name, pieces in MeshCache().pieces(depsgraph, shown).items():
        part = index.objects[name]
        for key, (piece, placed) in pieces.items():
            vertices = transform_point(compose(matrix(part.matrix_world), placed), piece.vertices)
            if np.ptp(vertices, axis=0).any():  # A bake scales what is gone to nothing.
                tree = BVHTree.FromPolygons(vertices.tolist(), piece.triangles.tolist())
                yield _Surface(part, tree, piece.triangles if key is None else None)


def _clicked(context: Any, event: Any) -> Vector | None:
    """The point of the target that is under the pointer, in any 3D view."""
    views = (area for area in context.screen.areas if area.type == "VIEW_3D")
    for region in (region for area in views for region in area.regions if region.type == "WINDOW"):
        at = event.mouse_x - region.x, event.mouse_y - region.y
        if 0 <= at[0] < region.width and 0 <= at[1] < region.height:
            eye = view3d_utils.region_2d_to_origin_3d(region, region.data, at)
            way = view3d_utils.region_2d_to_vector_3d(region, region.data, at)
            surfaces = _surfaces(context, _target(chosen(context.object)))
            hits = [hit for each in surfaces if (hit := each.tree.ray_cast(eye, way))[0] is not None]
            return min(hits, key=lambda hit: hit[3])[0] if hits else None
    return None


def _bearer(context: Any, surface: _Surface, triangle: int) -> tuple[Any, str]:
    """The object that carries a triangle, and on a rig the bone that weighs most there."""
    part, weights = surface.part, Counter[str]()
    if (rig := part.find_armature()) and surface.triangles is not None:
        vertices = part.evaluated_get(context.evaluated_depsgraph_get()).data.vertices
        for each in (each for corner in surface.triangles[triangle] for each in vertices[corner].groups):
            if (bone := part.vertex_groups[each.group].name) in rig.data.bones:
                weights[bone] += each.weight
    if weights:
        return rig, weights.most_common(1)[0][0]
    return (part.parent, part.parent_bone) if part.parent_type == "BONE" else (part, "")


def _attach(aim: Any, parent: Any, bone: str, point: Vector) -> None:
    space = parent.matrix_world
    if pose := bone and parent.pose.bones[bone]:  # A bone's children hang from its tail.
        space = space @ pose.matrix @ Matrix.Translation((0, pose.bone.length, 0))
    aim.parent = parent
    aim.parent_type, aim.parent_bone = "BONE" if bone else "OBJECT", bone
    aim.matrix_parent_inverse, aim.location = space.inverted_safe(), point


CLASSES = (PLAYBAKE_OT_add_aim_point,)
