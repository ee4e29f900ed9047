"""The sidebar's More menu, and Object > Playbake, which lets search find every command."""

from typing import Any

import bpy

from ...behaviors import walker
from ...behaviors.settings import acting
from ..operators.takes import TAKES


class PLAYBAKE_MT_more(bpy.types.Menu):
    """Copies, crowds, recording and a camera"""

    bl_label = "More"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_DEFAULT"
        if not (shared := acting(context.object)):
            return
        if shared.shot_count() > 1:
            layout.operator("playbake.make_real", icon="OUTLINER_OB_GROUP_INSTANCE")
        else:
            layout.operator("playbake.add_copies", text="Add Copies...", icon="DUPLICATE")
        if shared.kind == walker.BEHAVIOR.kind:
            layout.operator("playbake.add_crowd", text="Add Crowd...", icon="COMMUNITY")
        if shared.kind in TAKES:
            layout.operator("playbake.record", icon="REC")
        if shared.kind in TAKES or shared.group().activity():
            layout.operator("playbake.add_follow_camera", icon="CAMERA_DATA")


class PLAYBAKE_MT_object(bpy.types.Menu):
    bl_label = "Playbake"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        layout.menu("PLAYBAKE_MT_add")
        layout.menu("PLAYBAKE_MT_add_cue")
        for name in (
            "flip_nose",
            "remove",
            "remove_cue",
            "move_cue",
            "",
            "bake",
            "clear",
            "clear_polish",
            "apply_bake",
            "",
            "retime",
            "shift_time",
            "",
            "add_mark",
            "add_aim_point",
            "make_real",
            "add_copies",
            "add_crowd",
            "record",
            "measure_stride",
            "add_follow_camera",
            "",
            "export_events",
        ):
            layout.operator(f"playbake.{name}") if name else layout.separator()
        for name in "add_effect", "add_example":
            layout.operator_menu_enum(f"playbake.{name}", "name")
        layout.operator("playbake.open_manual", text="Manual", icon="HELP").page = "start"


def _draw_menu(menu: Any, context: Any = None) -> None:
    menu.layout.menu("PLAYBAKE_MT_object")


CLASSES = PLAYBAKE_MT_more, PLAYBAKE_MT_object


def register() -> None:
    bpy.types.VIEW3D_MT_object.append(_draw_menu)


def unregister() -> None:
    bpy.types.VIEW3D_MT_object.remove(_draw_menu)
