"""What the operators share."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...behaviors.settings import acting
from ...motion.errors import PlaybakeError
from ...scene.records import record


class Operator(bpy.types.Operator):
    """`act` does the work, and raises a `PlaybakeError` before it has changed anything."""

    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def lacks(cls, context: Any) -> str:
        """Why it cannot run, if it cannot."""
        return ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        if reason := cls.lacks(context):
            cls.poll_message_set(reason)
        return not reason

    def act(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Any) -> Any:
        try:
            self.act(context)
        except PlaybakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class OnActor(Operator):
    """Works on the active object, which must have a behavior."""

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if acting(context.object) else "The active object has no behavior"


def kind_of(obj: bpy.types.Object | None) -> str | None:
    return settings.kind if (settings := acting(obj)) else None


def standing_for(obj: bpy.types.Object | None) -> Any:
    """A shot stands for its turret or its salvo's model, and anything else for itself."""
    owner = (settings := record(obj)) and settings.is_generated and settings.owner
    return owner if owner and owner.users_scene else obj


def selected(context: Any) -> list[Any]:
    """What the selected objects stand for, or else the active one."""
    return list(map(standing_for, context.selected_objects or filter(None, [context.object])))


def select_only(context: Any, objects: list[Any]) -> None:
    """The first becomes the active one. Those that the view layer leaves out stay as they are."""
    context.view_layer.update()
    for obj in context.selected_objects:
        obj.select_set(False)
    for obj in reversed([obj for obj in objects if obj.visible_get()]):
        obj.select_set(True)
        context.view_layer.objects.active = obj


def box_corners(obj: Any) -> np.ndarray:
    """The corners of the boxes of an object and its children, along its own axes at the world's scale."""
    space = Matrix.Diagonal((*obj.matrix_world.to_scale(), 1)) @ obj.matrix_world.inverted_safe()
    parts = [part for part in (obj, *obj.children_recursive) if part.dimensions.length > 0] or [obj]
    return np.array(
        [space @ part.matrix_world @ Vector(corner) for part in parts for corner in part.bound_box]
    )
