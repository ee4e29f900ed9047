"""The active object's settings as rows of a panel, with their buttons and warnings."""

from collections.abc import Iterable
from typing import Any

from ...behaviors.cues.settings import InCue
from ...behaviors.rows import Rows
from ...behaviors.settings import directed
from ...results import Reason
from ...scene.records import FORMAT
from .. import preview
from ..sketches.sketch import Sketch
from . import frames
from .messages import warn

_LABELS = {  # Blender has no unit for a rate, and little room.
    "max_acceleration": {"text": "Max Accel."},
    "turn_rate": {"text": "Turn Rate /s"},
    "scan_rate": {"text": "Scan Rate /s"},
    "fire_rate": {"text": "Fire Rate /s"},
    "roll_rate": {"text": "Roll Rate /s"},
    "max_turn_rate": {"text": "Max Turn /s"},
    "turn_acceleration": {"text": "Turn Accel. /s²"},
    "spin": {"text": "Spin /s"},
}
_BUTTONS = {  # Operators that stand beside a setting, and their icons.
    "walker.stride": ("measure_stride", "DRIVER_DISTANCE"),
    "walker.run_stride": ("measure_stride", "DRIVER_DISTANCE"),
    "grid.stride": ("measure_stride", "DRIVER_DISTANCE"),
    "walker.route": ("add_mark", "ADD"),
    "missile.route": ("add_mark", "ADD"),
}


def subject_of(context: Any) -> str:
    """Whose forecast shows: the active object's, or for a mark that of the first to pass it."""
    name = context.object.name_full
    return name if directed(context.object) else preview.forecast(context.scene).routed.get(name, [name])[0]


def sketch_of(context: Any) -> Sketch | None:
    found = preview.forecast(context.scene, in_panel=True)
    return found.sketches.get(subject_of(context)) if context.object else None


def chosen_cue(context: Any) -> InCue | None:
    return shared.chosen_cue() if (shared := directed(context.object)) else None


def rows_of(context: Any) -> Rows:
    shared = directed(context.object)
    if not (shared and shared.format <= FORMAT):
        return {}
    if cue := shared.chosen_cue():
        return cue.rows(
            has_rig=any(
                obj.type == "ARMATURE" for obj in (context.object, *context.object.children_recursive)
            )
        )
    return shared.rows(as_ammo=context.object.name_full in preview.forecast(context.scene).ammo)


def warnings_about(context: Any, paths: Iterable[str]) -> list[Reason]:
    """The warnings that one of some settings would mend, of the active object or its chosen cue."""
    sketch, names = sketch_of(context), {path.rpartition(".")[2] for path in paths}
    whose = context.object.name_full, cue.number - 1 if (cue := chosen_cue(context)) else None
    return [w for w in sketch.warnings if w.setting in names and (w.object, w.cue) == whose] if sketch else []


def draw_settings(
    layout: Any, context: Any, paths: list[str], explains: bool = True, cue: InCue | None = None
) -> None:
    """A setting that would mend a warning has that beside it, or only turns red unless this `explains`."""
    shared: Any = cue or context.object.playbake
    layout.use_property_split, layout.use_property_decorate = True, False
    column, buttons = layout.column(), dict(_BUTTONS)
    if shared.flies() and shared.target:
        buttons["target"] = "add_aim_point", "PIVOT_CURSOR"
    for path in paths:
        owner, _, name = path.rpartition(".")
        root = cue.owner_of(path) if cue else shared
        group, warnings = root.path_resolve(owner) if owner else root, warnings_about(context, [path])
        column.alert = bool(warnings) and not explains
        rig = shared.target if name == "subtarget" else name.endswith("_bone") and group.armature()
        if rig and rig.type == "ARMATURE":
            column.prop_search(group, name, rig.data, "bones")
        elif path == "forward_axis":
            row = column.row(align=True)
            row.prop(group, name)
            row.operator("playbake.flip_nose", text="Flip")
        elif path in buttons:
            row = column.row(align=True)
            row.prop(group, name)
            row.operator(f"playbake.{buttons[path][0]}", text="", icon=buttons[path][1])
        elif path in {"effect", "destroy_effect", "cue_effect"}:
            row = column.row(align=True)
            row.prop(group, name)
            row.operator_menu_enum("playbake.add_effect", "name", text="", icon="ADD").when = name.upper()
        elif frames.is_time(group, name):
            frames.draw_time(column, group, name)
        elif name == "sound":
            column.template_ID(group, name, open="sound.open", text="Sound")
        else:
            column.prop(group, name, **_LABELS.get(name, {}))
        warn(column, context, warnings if explains else ())
