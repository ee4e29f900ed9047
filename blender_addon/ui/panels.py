"""The sidebar tab and the menus. They only read the forecast."""

from collections.abc import Iterable
from typing import Any

import bpy

from .. import wording
from ..behaviors import BEHAVIORS, marks
from ..behaviors.rows import MAIN, PANELS, PLANET
from ..behaviors.settings import acting
from ..results import Reason
from ..scene.animation.original import is_baked
from ..scene.records import FORMAT, is_generated
from . import bake, preview
from .base import kind_of, standing_for
from .forecast import Forecast
from .messages import offer, say, warn
from .sketch import Sketch
from .takes import TAKES

_MOST_EVENTS = 40
_LABELS = {  # Blender has no unit for a rate, and little room.
    "max_acceleration": {"text": "Max Accel."},
    "turn_rate": {"text": "Turn Rate /s"},
    "scan_rate": {"text": "Scan Rate /s"},
    "fire_rate": {"text": "Fire Rate /s"},
    "roll_rate": {"text": "Roll Rate /s"},
    "spin": {"text": "Spin /s"},
}
_BUTTONS = {  # Operators that stand beside a setting, and their icons.
    "walker.stride": ("measure_stride", "DRIVER_DISTANCE"),
    "walker.run_stride": ("measure_stride", "DRIVER_DISTANCE"),
    "grid.stride": ("measure_stride", "DRIVER_DISTANCE"),
    "walker.route": ("add_mark", "ADD"),
    "missile.route": ("add_mark", "ADD"),
}


def _subject(context: Any) -> str:
    """Whose forecast shows: the active object's, or for a mark that of the first to pass it."""
    name = context.object.name_full
    return name if kind_of(context.object) else preview.forecast(context.scene).routed.get(name, [name])[0]


def _sketch(context: Any) -> Sketch | None:
    found = preview.forecast(context.scene, in_panel=True)
    return found.sketches.get(_subject(context)) if context.object else None


def _rows(context: Any) -> dict[str, list[str]]:
    shared = acting(context.object)
    if not (shared and shared.format <= FORMAT):
        return {}
    return shared.rows(as_ammo=context.object.name_full in preview.forecast(context.scene).ammo)


def _about(context: Any, paths: Iterable[str]) -> list[Reason]:
    """The warnings that one of some settings of the active object would mend."""
    sketch, names = _sketch(context), {path.rpartition(".")[2] for path in paths}
    return (
        [w for w in sketch.warnings if w.setting in names and w.object == context.object.name_full]
        if sketch
        else []
    )


def _draw_settings(layout: Any, context: Any, paths: list[str], explains: bool = True) -> None:
    """A setting that would mend a warning has that beside it, or only turns red unless this `explains`."""
    shared = context.object.playbake
    layout.use_property_split, layout.use_property_decorate = True, False
    column, buttons = layout.column(), dict(_BUTTONS)
    if shared.flies() and shared.target:
        buttons["target"] = "add_aim_point", "PIVOT_CURSOR"
    for path in paths:
        owner, _, name = path.rpartition(".")
        group, warnings = shared.path_resolve(owner) if owner else shared, _about(context, [path])
        column.alert = bool(warnings) and not explains
        rig = shared.target if name == "subtarget" else name.endswith("_bone") and group.armature()
        if rig and rig.type == "ARMATURE":
            column.prop_search(group, name, rig.data, "bones")
        elif path in buttons:
            row = column.row(align=True)
            row.prop(group, name)
            row.operator(f"playbake.{buttons[path][0]}", text="", icon=buttons[path][1])
        elif path in {"effect", "destroy_effect"}:
            row = column.row(align=True)
            row.prop(group, name)
            row.operator_menu_enum("playbake.add_effect", "name", text="", icon="ADD").when = name.upper()
        elif name == "sound":
            column.template_ID(group, name, open="sound.open", text="Sound")
        else:
            column.prop(group, name, **_LABELS.get(name, {}))
        warn(column, context, warnings if explains else ())


def _draw_progress(layout: Any) -> bool:
    """A bar in place of the buttons, if a bake is under way."""
    if job := bake.running():
        layout.progress(factor=job.progress, text=job.status)
    return bool(job)


class _Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Playbake"


class PLAYBAKE_PT_behavior(_Sidebar):
    bl_label = "Behavior"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        obj, found = context.object, preview.forecast(context.scene, in_panel=True)
        kind, is_mark = kind_of(obj), bool(obj) and obj.name_full in found.routed
        if is_mark:
            self._draw_mark(context, found)
        if obj and obj.name_full in found.planets:
            say(box := layout.box(), context, "A planet", "WORLD")
            _draw_settings(box, context, [*PLANET])
        if kind:
            row = layout.row(align=True)
            row.operator_menu_enum(
                "playbake.add", "kind", text=BEHAVIORS[kind].label, icon=BEHAVIORS[kind].icon
            )
            row.operator("playbake.remove", text="", icon="X")
            _draw_settings(layout, context, _rows(context).get(MAIN, []))
        elif not (is_mark and obj.type in {"EMPTY", "CURVE"}):
            layout.operator_menu_enum("playbake.add", "kind", text="Add Behavior", icon="ADD")
            if obj and not is_generated(obj):
                _draw_settings(layout, context, obj.playbake.rows(obj.name_full in found.ammo)[MAIN])
        # Above the forecast, whose height changes, so that the buttons stay under the pointer.
        if kind or is_mark or (obj and is_baked(standing_for(obj))):
            row = layout.row(align=True)
            row.scale_y = 1.4
            if not _draw_progress(row):
                row.operator("playbake.bake", icon="KEYINGSET")
                row.operator("playbake.clear")
        if found.error:
            box = layout.box()
            box.alert = True
            say(box, context, found.error, "CANCEL")
        elif kind or is_mark:
            self._draw_forecast(context, found)
        if kind:
            column = layout.column(align=True)
            if obj.playbake.shot_count() > 1:
                column.operator("playbake.make_real", icon="OUTLINER_OB_GROUP_INSTANCE")
            else:
                column.operator("playbake.add_copies", text="Add Copies...", icon="DUPLICATE")
            if kind in TAKES:
                column.operator("playbake.record", icon="REC")
                column.operator("playbake.add_follow_camera", icon="CAMERA_DATA")

    def _draw_mark(self, context: Any, found: Forecast) -> None:
        box: Any = self.layout.box()  # type: ignore[union-attr]
        say(box, context, f"A mark of {wording.listed(found.routed[context.object.name_full])}", "EMPTY_DATA")
        users = (acting(context.scene.objects.get(name)) for name in found.routed[context.object.name_full])
        _draw_settings(
            box, context, marks.rows(context.object, any(each and not each.flies() for each in users))
        )
        box.operator("playbake.add_mark", icon="ADD")

    def _draw_forecast(self, context: Any, found: Forecast) -> None:
        """An outdated forecast stays in place, so that what is below it does not jump."""
        box: Any = self.layout.box()  # type: ignore[union-attr]
        name, sketch = _subject(context), _sketch(context)
        if name in found.ammo:
            say(box, context, "This is ammo: it stays put, and each shot flies by its settings")
            return
        box.active = bool(sketch) and not found.is_faded(name)
        for line in sketch.words if sketch else ():
            say(box, context, line)
        if sketch and sketch.remedy and all(each.value is None for each in sketch.warnings):
            offer(box, sketch.remedy)
        if others := [each for each in found.missing if each != name]:
            say(box, context, f"Of the others, {wording.missing(others)}", "INFO")
        has_bake = is_baked(context.scene.objects.get(name, context.object))
        if not box.active:
            say(box, context, "Updating...", "TIME")
        elif name in found.outdated_bakes and has_bake:
            box.alert = True
            say(box, context, "The bake no longer matches the scene: bake again", "FILE_REFRESH")
        else:
            say(box, context, *(("Baked", "CHECKMARK") if has_bake else ("Not baked", "DOT")))
        # Those about other settings show here, since their panels may be closed.
        beside = _about(context, _rows(context).get(MAIN, []))
        warn(self.layout, context, [each for each in sketch.warnings if each not in beside] if sketch else ())


def _settings_panel(title: str) -> type:
    class Panel(_Sidebar):
        bl_idname = f"PLAYBAKE_PT_{title.split()[0].lower()}"
        bl_label = title
        bl_parent_id = "PLAYBAKE_PT_behavior"
        bl_options = {"DEFAULT_CLOSED"}

        @classmethod
        def poll(cls, context: Any) -> bool:
            return bool(_rows(context).get(title))

        def draw_header_preset(self, context: Any) -> None:
            if _about(context, _rows(context)[title]):
                self.layout.label(icon="ERROR")  # type: ignore[union-attr]

        def draw(self, context: Any) -> None:
            _draw_settings(self.layout, context, _rows(context)[title], explains=False)

    return Panel


class PLAYBAKE_PT_events(_Sidebar):
    bl_label = "Events"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool((sketch := _sketch(context)) and sketch.events)

    def draw(self, context: Any) -> None:
        sketch, column = _sketch(context), self.layout.column(align=True)  # type: ignore[union-attr]
        assert sketch
        column.active = not preview.forecast(context.scene).is_faded(_subject(context))
        # A long list shows the part round the playhead.
        passed = sum(event.frame < context.scene.frame_current for event in sketch.events)
        first = max(min(passed - _MOST_EVENTS // 2, len(sketch.events) - _MOST_EVENTS), 0)
        for event in sketch.events[first : first + _MOST_EVENTS]:
            name, text = _subject(context), wording.phrase(event, sketch.meters)
            text = wording.sentence(
                text if event.object == name else f"{event.object.removeprefix(name + ' ')} {text}"
            )
            row: Any = column.row()
            row.alignment = "LEFT"
            row.operator(
                "playbake.jump", text=f"{wording.frame(event.frame)}   {text}", emboss=False, translate=False
            ).frame = event.frame
        if len(sketch.events) > _MOST_EVENTS:
            column.label(text=f"{_MOST_EVENTS} of {len(sketch.events):,}, round the playhead")


class PLAYBAKE_PT_scene(_Sidebar):
    bl_label = "Scene"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        column = layout.column()
        for name in "preview", "use_ghosts", "colliders", "use_markers":
            column.prop(context.scene.playbake, name)
        row = layout.row(align=True)
        if not _draw_progress(row):
            row.operator("playbake.bake", text="Bake All").scope = "SCENE"
            row.operator("playbake.clear", text="Clear All").scope = "SCENE"
        column = layout.column(align=True)
        column.operator("playbake.export_events", text="Export Events...", icon="EXPORT")
        column.operator_menu_enum("playbake.add_example", "name", text="Open Example", icon="SCENE_DATA")


class PLAYBAKE_MT_object(bpy.types.Menu):
    bl_label = "Playbake"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        layout.operator_menu_enum("playbake.add", "kind")
        for name in (
            "remove",
            "",
            "bake",
            "clear",
            "",
            "add_mark",
            "add_aim_point",
            "make_real",
            "add_copies",
            "record",
            "measure_stride",
            "add_follow_camera",
            "",
            "export_events",
        ):
            layout.operator(f"playbake.{name}") if name else layout.separator()
        for name in "add_effect", "add_example":
            layout.operator_menu_enum(f"playbake.{name}", "name")


def _draw_menu(menu: Any, context: Any = None) -> None:
    menu.layout.menu("PLAYBAKE_MT_object")


CLASSES = (
    PLAYBAKE_PT_behavior,
    *map(_settings_panel, PANELS),
    PLAYBAKE_PT_events,
    PLAYBAKE_PT_scene,
    PLAYBAKE_MT_object,
)


def register() -> None:
    bpy.types.VIEW3D_MT_object.append(_draw_menu)


def unregister() -> None:
    bpy.types.VIEW3D_MT_object.remove(_draw_menu)
