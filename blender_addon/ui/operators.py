"""The operators that add and remove behaviors, and their smaller kin."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, StringProperty
from mathutils import Vector

from .. import baking, examples, export, simulation, wording
from ..behaviors import BEHAVIORS
from ..behaviors.clips import STRIDES, Clips
from ..behaviors.settings import KINDS, acting, settings_of
from ..motion.causes import Setting
from ..motion.errors import PlaybakeError
from ..motion.numeric.quaternions import AXES
from ..scene.read import stride
from ..scene.read.checks import check_editable
from ..scene.read.walk_cycle import Choice, CycleReader
from ..scene.records import NO_KIND
from .base import Operator, box_corners, selected

_BEFORE_CAMERA = 0.95  # Of an example's camera's distance. From the camera itself, that would be in the way.
# Before Blender 4.5 every path could start with //, and there was no such option.
_RELATIVE: Any = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
_ASIDE = 0.15  # Of the view's distance, to leave room for the sidebar.
_UPRIGHT = 0.9999  # The cosine of a lean that is only an importer's rounding.


class PLAYBAKE_OT_add(Operator):
    """Give the selected objects a behavior"""

    bl_idname = "playbake.add"
    bl_label = "Add Behavior"

    kind: EnumProperty(name="Behavior", items=KINDS)

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if selected(context) else "Select an object first"

    def act(self, context: Any) -> None:
        chosen, behavior = set(selected(context)), BEHAVIORS[self.kind]
        # An import selects a model's every part, and it is the model that should act.
        hierarchy = simulation.index_scene(context.scene).hierarchy
        names = {obj.name_full for obj in chosen}
        roots = [o for o in chosen if names.isdisjoint(hierarchy.ancestors(o.name_full)) or acting(o)]
        for obj in roots:
            check_editable(obj)
        for obj in roots:
            shared = settings_of(obj)
            shared.kind, shared.frame_start = self.kind, context.scene.frame_start
            nose = "-Y" if obj.type == "ARMATURE" else behavior.nose(np.ptp(box_corners(obj), axis=0))
            # Importers stand a Y-up model on its feet by turning it a quarter about X.
            if behavior.stands and obj.matrix_world.col[1].xyz.normalized().z > _UPRIGHT:
                shared.up_axis, nose = "Y", "Z" if obj.type == "ARMATURE" else "-Z"
            if nose:
                shared.forward_axis = nose


class PLAYBAKE_OT_remove(Operator):
    """Clear the bake of the selected objects, and take their behavior away"""

    bl_idname = "playbake.remove"
    bl_label = "Remove Behavior"

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if any(acting(obj) for obj in selected(context)) else "No selected object has a behavior"

    def act(self, context: Any) -> None:
        objects = [obj for obj in selected(context) if acting(obj)]
        for obj in objects:
            check_editable(obj)
        if names := baking.clear(objects, scene=context.scene):
            self.report({"INFO"}, f"Cleared {wording.listed(names)}")
        for obj in objects:
            settings_of(obj).kind = NO_KIND


def _cycles(obj: bpy.types.Object | None) -> Choice | None:
    """The clips of an object that has any with a stride."""
    choice = (
        group.choice() if (shared := acting(obj)) and isinstance(group := shared.group(), Clips) else None
    )
    return choice if choice and choice.actions.keys() & STRIDES.keys() else None


class PLAYBAKE_OT_measure_stride(Operator):
    """Set the active object's strides from how far its cycles travel, or how fast the feet slide in them"""

    bl_idname = "playbake.measure_stride"
    bl_label = "Measure Stride"

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if _cycles(context.object) else "The active object is not a walker with a Walk Cycle"

    def act(self, context: Any) -> None:
        check_editable(obj := context.object)
        index, shared, choice = simulation.index_scene(context.scene), settings_of(obj), _cycles(obj)
        assert choice
        axes, roles = (
            np.array([AXES[shared.forward_axis], AXES[shared.up_axis]]),
            choice.actions.keys() & STRIDES.keys(),
        )
        try:
            cycle = CycleReader(index).read(obj.name_full, choice, axes[0])
            strides = {role: stride.measure(index, obj.name_full, cycle, role, axes) for role in roles}
        except PlaybakeError as error:
            raise PlaybakeError(f"{obj.name} {error}") from None
        for role, value in strides.items():
            setattr(shared.group(), STRIDES[role], value)


class PLAYBAKE_OT_add_example(Operator):
    """Open a new scene that is ready to bake"""

    bl_idname = "playbake.add_example"
    bl_label = "Open Example"

    name: EnumProperty(
        name="Example",
        items=[
            (name, name.title(), each.description, number)
            for number, (name, each) in enumerate(examples.EXAMPLES.items())
        ],
    )

    def act(self, context: Any) -> None:
        name = self.properties.name
        scene = bpy.data.scenes.new(f"Playbake {name.title()}")
        examples.build(name, scene)
        if context.window:
            context.window.scene = scene
        if view := getattr(context.space_data, "region_3d", None):
            example = examples.EXAMPLES[name]
            turn = scene.camera.rotation_euler.to_quaternion()  # type: ignore[union-attr]
            view.view_distance = math.dist(example.eye, example.subject) * _BEFORE_CAMERA
            view.view_perspective = "PERSP"
            aside = turn @ Vector((_ASIDE * view.view_distance, 0, 0))
            view.view_location, view.view_rotation = Vector(example.subject) + aside, turn


class PLAYBAKE_OT_export_events(Operator):
    """Simulate the scene, and write its events as JSON or CSV, by the file's suffix"""

    bl_idname = "playbake.export_events"
    bl_label = "Export Events"
    bl_options = {"REGISTER"}

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options=_RELATIVE)
    filter_glob: StringProperty(default="*.json;*.csv", options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})

    def invoke(self, context: Any, event: Any) -> Any:
        self.filepath = self.filepath or "events.json"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        export.check_suffix(path := Path(bpy.path.abspath(self.filepath)))
        events = simulation.simulate(scene=context.scene).events
        export.write_events(events, path)
        self.report({"INFO"}, f"Wrote {wording.counted(len(events), 'event')} to {path}")


class PLAYBAKE_OT_apply_value(Operator):
    """Give a setting the value that its message names"""

    bl_idname = "playbake.apply_value"
    bl_label = "Apply Value"
    bl_options = {"REGISTER", "UNDO", "INTERNAL"}

    object: StringProperty(name="Object", options={"HIDDEN"})
    setting: StringProperty(name="Setting", description="Identifier that a reason names", options={"HIDDEN"})
    value: FloatProperty(name="Value", min=-1e9, max=1e9, options={"HIDDEN"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return f"Give {properties.object} the value that the message names"

    def act(self, context: Any) -> None:
        obj = simulation.index_scene(context.scene).objects.get(self.object)
        if not (
            obj and ((shared := settings_of(obj)).kind != NO_KIND or self.setting in shared.bl_rna.properties)
        ):
            raise PlaybakeError(f"The scene has no object {self.object} with a behavior")
        holder = shared.holder(self.setting)
        named = self.setting in set(Setting) and math.isfinite(self.value)
        old = getattr(holder, self.setting, None) if named else None
        if not isinstance(old, int | float):
            raise PlaybakeError(f"{obj.name} has no setting {self.setting} that takes such a number")
        check_editable(obj)
        setattr(holder, self.setting, type(old)(self.value))


class PLAYBAKE_OT_jump(Operator):
    """Go to this event's frame"""

    bl_idname = "playbake.jump"
    bl_label = "Go to Event"
    bl_options = {"INTERNAL"}

    frame: FloatProperty(name="Frame")

    def act(self, context: Any) -> None:
        context.scene.frame_set(math.floor(self.frame + 0.5))


CLASSES = (
    PLAYBAKE_OT_add,
    PLAYBAKE_OT_remove,
    PLAYBAKE_OT_measure_stride,
    PLAYBAKE_OT_add_example,
    PLAYBAKE_OT_export_events,
    PLAYBAKE_OT_apply_value,
    PLAYBAKE_OT_jump,
)
