"""The small operators: strides, examples, events, remedies and the manual."""

import math
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, IntProperty, StringProperty
from mathutils import Vector

from ... import examples, export, simulation, wording
from ...behaviors.clips import STRIDES, Clips
from ...behaviors.settings import acting, chosen, settings_of
from ...motion.causes import Setting
from ...motion.errors import PlaybakeError
from ...motion.numeric.quaternions import AXES
from ...scene.read.checks import check_editable
from ...scene.read.cycles import Choice, CycleReader
from ...scene.rigs import stride
from .base import Operator

_MANUAL = Path(__file__).resolve().parents[2] / "manual"
_BEFORE_CAMERA = 0.95  # Of an example's camera's distance. From the camera itself, that would be in the way.
# Before Blender 4.5 every path could start with //, and there was no such option.
_RELATIVE: Any = {"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set()
_ASIDE = 0.15  # Of the view's distance, to leave room for the sidebar.


def _cycles(obj: bpy.types.Object | None) -> Choice | None:
    """The clips of an object that has any with a stride."""
    choice = (
        group.choice() if (shared := chosen(obj)) and isinstance(group := shared.group(), Clips) else None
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
        index, shared, choice = simulation.index_scene(context.scene), chosen(obj), _cycles(obj)
        assert choice
        axes, roles = (
            np.array([AXES[shared.forward_axis], AXES[shared.up_axis]]),
            choice.actions.keys() & STRIDES.keys(),
        )
        try:
            cycle = CycleReader(index).read(obj.name_full, choice, axes)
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
            (name, examples.title(name), each.description, number)
            for number, (name, each) in enumerate(examples.EXAMPLES.items())
        ],
    )

    def act(self, context: Any) -> None:
        name = self.properties.name
        scene = bpy.data.scenes.new(f"Playbake {examples.title(name)}")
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
    cue: IntProperty(
        name="Cue",
        description="Index of the cue that has the setting, or -1",
        default=-1,
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return f"Give {properties.object} the value that the message names"

    def act(self, context: Any) -> None:
        obj = simulation.index_scene(context.scene).objects.get(self.object)
        shared = obj and settings_of(obj)
        if not (
            obj and shared and (self.cue >= 0 or acting(obj) or self.setting in shared.bl_rna.properties)
        ):
            raise PlaybakeError(f"The scene has no object {self.object} with a behavior")
        if self.cue >= len(shared.cues):
            raise PlaybakeError(f"{obj.name} has no cue at index {self.cue}")
        holder = (shared if self.cue < 0 else shared.in_cue(self.cue + 1)).holder(self.setting)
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


class PLAYBAKE_OT_open_manual(Operator):
    """Open this part of the manual in a web browser"""

    bl_idname = "playbake.open_manual"
    bl_label = "Playbake Manual"
    bl_options = {"INTERNAL"}

    page: StringProperty(name="Page", default="start")

    def act(self, context: Any) -> None:
        name, mark, section = self.page.partition("#")
        if not (page := next((each for each in _MANUAL.glob("*.html") if each.stem == name), None)):
            raise PlaybakeError(f"The manual has no page {name}")
        # Windows and macOS drop the section from the address of a file, so a page of its own leads there.
        leads = (each for each in _MANUAL.glob("sections/*.html") if each.stem == f"{name}-{section}")
        lead = next(leads, None)
        bpy.ops.wm.url_open(url=lead.as_uri() if lead else page.as_uri() + mark + section)


CLASSES = (
    PLAYBAKE_OT_open_manual,
    PLAYBAKE_OT_measure_stride,
    PLAYBAKE_OT_add_example,
    PLAYBAKE_OT_export_events,
    PLAYBAKE_OT_apply_value,
    PLAYBAKE_OT_jump,
)
