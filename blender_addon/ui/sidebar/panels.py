"""The sidebar tab. It only reads the forecast."""

from typing import Any

import bpy

from ... import wording
from ...behaviors import BEHAVIORS, marks, walker
from ...behaviors.rows import MAIN, MODEL, PANELS, PLANET
from ...behaviors.settings import chosen, directed
from ...scene.animation.original import is_baked
from ...scene.records import FORMAT, is_generated
from .. import preview
from ..forecast import Forecast
from ..operators import jobs
from ..operators.base import kind_of, standing_for
from .cue_list import draw_cues
from .fields import chosen_cue, draw_settings, rows_of, sketch_of, subject_of, warnings_about
from .messages import offer, say, warn

_MOST_EVENTS = 40


def _draw_progress(layout: Any) -> bool:
    """A bar in place of the buttons, if a bake is under way."""
    if job := jobs.running():
        layout.progress(factor=job.progress, text=job.status)
    return bool(job)


def _help(layout: Any, context: Any, page: str) -> None:
    """A button for a page of the manual, or else for that of the active object's behavior."""
    button = layout.operator("playbake.open_manual", text="", icon="QUESTION", emboss=False)
    shown = chosen(context.object)
    button.page = page or (BEHAVIORS[shown.kind].attribute if shown else "cues")


class _Sidebar(bpy.types.Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Playbake"


class PLAYBAKE_PT_behavior(_Sidebar):
    bl_label = "Behavior"

    def draw_header_preset(self, context: Any) -> None:
        _help(self.layout, context, "" if directed(context.object) else "start")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        obj, found = context.object, preview.forecast(context.scene, in_panel=True)
        kind, is_mark = kind_of(obj), bool(obj) and obj.name_full in found.routed
        shared = directed(obj)
        self._draw_commands(kind, bool(shared or is_mark or (obj and is_baked(standing_for(obj)))))
        salvo = found.sketches.get(standing_for(obj).name_full) if is_generated(obj) else None
        if salvo and obj.name in salvo.polished:
            self._draw_polish(context, layout.box(), [obj.name])
        if is_mark:
            self._draw_mark(context, found)
        if obj and obj.name_full in found.planets:
            say(box := layout.box(), context, "A planet", "WORLD")
            draw_settings(box, context, [*PLANET])
        takes_cues = obj and not (
            is_generated(obj) or (is_mark and not shared and obj.type in {"EMPTY", "CURVE"})
        )
        if shared and shared.cues and shared.format <= FORMAT and takes_cues:
            draw_cues(layout, shared, sketch_of(context))
        if shared and (kind or takes_cues):
            draw_settings(layout, context, rows_of(context).get(MAIN, []), cue=chosen_cue(context))
            if kind and not shared.cues and "forward_axis" in rows_of(context).get(MODEL, ()):
                draw_settings(layout, context, ["forward_axis"])  # A preset's guess is checked first.
        elif takes_cues:
            draw_settings(layout, context, obj.playbake.rows(obj.name_full in found.ammo)[MAIN])
        if obj and obj.name_full in found.locked:
            self._draw_lock(context)
        elif found.error:
            box = layout.box()
            box.alert = True
            say(box, context, found.error, "CANCEL")
        elif shared or is_mark:
            self._draw_forecast(context, found)
        row = layout.row(align=True)
        if takes_cues and not (shared and shared.cues):
            row.menu("PLAYBAKE_MT_add_cue", icon="MARKER")
        if kind:
            row.menu("PLAYBAKE_MT_more")

    def _draw_commands(self, kind: str | None, can_bake: bool) -> None:
        """These two rows are always there, and first, so that Bake never moves."""
        layout: Any = self.layout
        row = layout.row(align=True)
        if kind:
            row.menu("PLAYBAKE_MT_add", text=BEHAVIORS[kind].label, icon=BEHAVIORS[kind].icon)
            row.operator("playbake.remove", text="", icon="X")
        else:
            row.menu("PLAYBAKE_MT_add", icon="ADD")
        row = layout.row(align=True)
        row.scale_y, row.active = 1.4, can_bake
        if not _draw_progress(row):
            row.operator("playbake.bake", icon="KEYINGSET")
            row.operator("playbake.clear")

    def _draw_lock(self, context: Any) -> None:
        box: Any = self.layout.box()  # type: ignore[union-attr]
        if context.object.playbake.use_lock:
            say(box, context, "Locked: Bake and Clear leave it as it is", "LOCKED")
            box.prop(context.object.playbake, "use_lock")
        else:
            say(box, context, "Locked along with an object that shares its bake", "LOCKED")

    def _draw_polish(self, context: Any, layout: Any, names: list[str]) -> None:
        whose = "" if names == [context.object.name] else f" on {wording.listed(names)}"
        row = layout.row()
        say(row, context, f"Has polish{whose}", "GREASEPENCIL")
        row.operator("playbake.clear_polish", text="", icon="X", emboss=False)

    def _draw_mark(self, context: Any, found: Forecast) -> None:
        box: Any = self.layout.box()  # type: ignore[union-attr]
        say(box, context, f"A mark of {wording.listed(found.routed[context.object.name_full])}", "EMPTY_DATA")
        users = filter(
            None, (directed(context.scene.objects.get(n)) for n in found.routed[context.object.name_full])
        )
        groups = (group for each in users for group in each.groups() if group.marks())
        walks = [isinstance(group, walker.WalkerSettings) for group in groups]
        draw_settings(box, context, marks.rows(context.object, any(walks), not all(walks)))
        box.operator("playbake.add_mark", icon="ADD")

    def _draw_forecast(self, context: Any, found: Forecast) -> None:
        """An outdated forecast stays in place, so that what is below it does not jump."""
        box: Any = self.layout.box()  # type: ignore[union-attr]
        name, sketch = subject_of(context), sketch_of(context)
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
        if sketch and sketch.polished:
            self._draw_polish(context, box, sketch.polished)
        if not box.active:
            say(box, context, "Updating...", "TIME")
        elif name in found.outdated_bakes and has_bake:
            box.alert = True
            say(box, context, "The bake no longer matches the scene: bake again", "FILE_REFRESH")
        else:
            say(box, context, *(("Baked", "CHECKMARK") if has_bake else ("Not baked", "DOT")))
        # Those about other settings show here, since their panels may be closed.
        beside = warnings_about(context, rows_of(context).get(MAIN, []))
        warn(self.layout, context, [each for each in sketch.warnings if each not in beside] if sketch else ())


def _settings_panel(title: str) -> type:
    class Panel(_Sidebar):
        bl_idname = f"PLAYBAKE_PT_{title.split()[0].lower()}"
        bl_label = title
        bl_parent_id = "PLAYBAKE_PT_behavior"
        bl_options = {"DEFAULT_CLOSED"}

        @classmethod
        def poll(cls, context: Any) -> bool:
            return bool(rows_of(context).get(title))

        def draw_header_preset(self, context: Any) -> None:
            if warnings_about(context, rows_of(context)[title]):
                self.layout.label(icon="ERROR")  # type: ignore[union-attr]
            _help(self.layout, context, PANELS[title])

        def draw(self, context: Any) -> None:
            draw_settings(
                self.layout, context, rows_of(context)[title], explains=False, cue=chosen_cue(context)
            )
            if "use_lock" in rows_of(context)[title]:
                self.layout.operator("playbake.apply_bake", icon="CHECKMARK")  # type: ignore[union-attr]

    return Panel


class PLAYBAKE_PT_events(_Sidebar):
    bl_label = "Events"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool((sketch := sketch_of(context)) and sketch.events)

    def draw_header_preset(self, context: Any) -> None:
        _help(self.layout, context, "messages")

    def draw(self, context: Any) -> None:
        sketch, column = sketch_of(context), self.layout.column(align=True)  # type: ignore[union-attr]
        assert sketch
        column.active = not preview.forecast(context.scene).is_faded(subject_of(context))
        # A long list shows the part round the playhead.
        passed = sum(sketch.clock.frame(event.time) < context.scene.frame_current for event in sketch.events)
        first = max(min(passed - _MOST_EVENTS // 2, len(sketch.events) - _MOST_EVENTS), 0)
        for event in sketch.events[first : first + _MOST_EVENTS]:
            name, text = subject_of(context), wording.phrase(event, sketch.meters)
            text = wording.sentence(
                text if event.object == name else f"{event.object.removeprefix(name + ' ')} {text}"
            )
            frame = sketch.clock.frame(event.time)
            row: Any = column.row()
            row.alignment = "LEFT"
            row.operator(
                "playbake.jump", text=f"{wording.frame(frame)}   {text}", emboss=False, translate=False
            ).frame = frame
        if len(sketch.events) > _MOST_EVENTS:
            column.label(text=f"{_MOST_EVENTS} of {len(sketch.events):,}, round the playhead")


class PLAYBAKE_PT_scene(_Sidebar):
    bl_label = "Scene"

    def draw_header_preset(self, context: Any) -> None:
        _help(self.layout, context, "sidebar#the-whole-scene")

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


class PLAYBAKE_PT_time(_Sidebar):
    bl_label = "Time"
    bl_options = {"DEFAULT_CLOSED"}

    def draw_header_preset(self, context: Any) -> None:
        _help(self.layout, context, "time")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.prop(context.scene.playbake, "time_scale")
        row = layout.row(align=True)
        if not _draw_progress(row):
            row.operator("playbake.retime", text="Retime...")
            row.operator("playbake.shift_time", text="Shift Time...")


CLASSES = (
    PLAYBAKE_PT_behavior,
    *map(_settings_panel, PANELS),
    PLAYBAKE_PT_events,
    PLAYBAKE_PT_scene,
    PLAYBAKE_PT_time,
)
