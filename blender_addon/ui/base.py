"""What the operators share."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..behaviors.settings import acting
from ..motion.errors import PlaybakeError
from ..scene.records import record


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


def selected(context: Any) -> list[Any]:
    """The selected objects, or else the active one. A shot stands for the turret that fired it."""
    objects = context.selected_objects or filter(None, [context.object])
    return [s.owner if (s := record(obj)) and s.is_generated and s.owner else obj for obj in objects]


def box_corners(obj: Any) -> np.ndarray:
    """The corners of the boxes of an object and its children, along its own axes at the world's scale."""
    space = Matrix.Diagonal((*obj.matrix_world.to_scale(), 1)) @ obj.matrix_world.inverted_safe()
    parts = [part for part in (obj, *obj.children_recursive) if part.dimensions.length > 0] or [obj]
    return np.array(
        [space @ part.matrix_world @ Vector(corner) for part in parts for corner in part.bound_box]
    )
