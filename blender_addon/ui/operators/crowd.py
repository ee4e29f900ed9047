"""A mixed crowd on an area, from the selected walkers."""

import math
from random import Random
from typing import Any

import numpy as np
from bpy.props import IntProperty, StringProperty
from mathutils import Quaternion, Vector

from ... import simulation
from ...behaviors import walker
from ...behaviors.settings import settings_of
from ...motion.errors import PlaybakeError
from ...motion.flight.salvo import SEED_BITS
from ...motion.limits import check_limit
from ...motion.numeric.quaternions import AXES
from ...motion.numeric.vectors import Array
from ...motion.work import finish
from ...preparation import prepare
from ...scene.animation.channels import rotation_path
from ...scene.read.checks import check_editable
from ...scene.read.reader import Reader
from ...scene.transaction import Transaction
from ...scene.write.shots import parts_of
from .base import Operator, kind_of, selected
from .copies import move, placements, unbaked_copies, vary


def _walkers(context: Any) -> list[Any]:
    return sorted(
        {obj for obj in selected(context) if kind_of(obj) == walker.BEHAVIOR.kind}, key=lambda o: o.name_full
    )


def _triangles(obj: Any, context: Any) -> Array:
    """Returns the corners of an object's triangles in the world, as it is at the playhead."""
    evaluated = obj.evaluated_get(context.evaluated_depsgraph_get())
    if obj.type not in {"MESH", "CURVE", "SURFACE", "FONT"} or not (mesh := evaluated.to_mesh()):
        return np.zeros((0, 3, 3))
    mesh.transform(evaluated.matrix_world)
    points = np.empty(3 * len(mesh.vertices))
    corners = np.empty(3 * len(mesh.loop_triangles), np.int32)
    mesh.vertices.foreach_get("co", points)
    mesh.loop_triangles.foreach_get("vertices", corners)
    evaluated.to_mesh_clear()
    return points.reshape(-1, 3)[corners.reshape(-1, 3)[:, :: -1 if obj.matrix_world.is_negative else 1]]


class PLAYBAKE_OT_add_crowd(Operator):
    """Fill an area with a mix of linked copies of the selected walkers"""

    bl_idname = "playbake.add_crowd"
    bl_label = "Add Crowd"

    count: IntProperty(name="Count", description="How many more to add", default=20, min=1, soft_max=200)
    area: StringProperty(name="Area", description="Name of the object on whose surface they stand")
    seed: IntProperty(name="Seed", description="Chooses among random crowds")

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if _walkers(context) else "No selected object is a walker"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.prop(self, "count")
        layout.prop_search(self, "area", context.scene, "objects")
        layout.prop(self, "seed")

    def invoke(self, context: Any, event: Any) -> Any:
        others = (
            obj for obj in context.selected_objects if obj.type == "MESH" and not (obj.parent or kind_of(obj))
        )
        self.area = next((obj.name for obj in others), self.area)
        return context.window_manager.invoke_props_dialog(self)

    def act(self, context: Any) -> None:
        models = _walkers(context)
        check_limit("copies", self.count, "The crowd", "lower Count")
        if not (area := context.scene.objects.get(self.area)):
            raise PlaybakeError(
                f"The scene has no object {self.area!r}: choose an Area for the crowd to stand on"
            )
        if not len(triangles := _triangles(area, context)):
            raise PlaybakeError(f"The Area {area.name} has no faces: choose a mesh")
        index = simulation.index_scene(context.scene)
        for obj in models:
            check_editable(obj)
            index.check_unlocked(obj)
        every = [name for name, kind in index.kinds.items() if kind == walker.BEHAVIOR.kind]
        state, _ = finish(prepare(index, every, Reader()))
        actors = [state.actors[name] for name in every]
        random = Random(self.seed)
        rows = [every.index(models[number % len(models)].name_full) for number in range(self.count)]
        random.shuffle(rows)
        origins, ups = walker.WalkerSettings.places_on(triangles, actors, rows, state.view, random)
        if len(origins) < self.count:
            raise PlaybakeError(
                f"{area.name} has room for only {len(origins)} more: lower Count, or enlarge it"
            )
        copies = []
        with Transaction() as transaction:
            for row, origin, up in zip(rows, origins, ups, strict=True):
                actor = actors[row]
                obj = index.objects[actor.name]
                copies.append(copy := unbaked_copies(index, parts_of(index, actor.name), [], transaction)[0])
                ((shift, tilt),) = placements(actor, state.view, origin[None], up[None])
                top = obj.matrix_basis.to_quaternion() @ Vector(AXES[settings_of(obj).up_axis].tolist())
                turn = tilt @ Quaternion(top, random.uniform(0, math.tau))
                own = index.original(obj)
                move(
                    copy,
                    (shift, turn),
                    own.animates("location"),
                    own.animates(rotation_path(obj.rotation_mode)),
                )
                settings_of(copy).seed = random.getrandbits(SEED_BITS)
                vary(settings_of(copy), 1, str(random.random()), paces=0)
        context.view_layer.update()
        area.select_set(False)  # The next command is meant for the crowd.
        for copy in copies:
            copy.select_set(copy.visible_get())


CLASSES = (PLAYBAKE_OT_add_crowd,)
