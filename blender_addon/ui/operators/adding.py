"""Adding a behavior, plain or by a preset, and removing it."""

from typing import Any

import bpy
from bpy.props import EnumProperty

from ... import baking, presets, simulation, wording
from ...behaviors import BEHAVIORS
from ...behaviors.cues.settings import KINDS
from ...behaviors.settings import acting, settings_of
from ...motion.errors import PlaybakeError
from ...presets import PRESETS
from ...scene.generated.inventory import disown
from ...scene.read.checks import check_editable
from ...scene.records import NO_KIND, is_generated
from .base import OnActor, Operator, select_only, selected

_PLAIN = "NONE"
_MOST_LINES = 5  # Of guesses that are reported.


def _rig_or_self(obj: Any) -> Any:
    """A click on a character selects its skin."""
    rig = obj.find_armature()
    return (
        rig if rig and obj.parent in {None, rig, rig.parent} and rig.users_scene and not acting(obj) else obj
    )


class PLAYBAKE_OT_add(Operator):
    """Give the selected objects a behavior"""

    bl_idname = "playbake.add"
    bl_label = "Add Behavior"

    kind: EnumProperty(name="Behavior", items=KINDS, options={"HIDDEN"})
    preset: EnumProperty(
        name="Preset",
        items=[
            (_PLAIN, "None", "The plain behavior", "BLANK1", 0),
            *(
                (name, name.title(), each.description, each.icon, each.number)
                for name, each in PRESETS.items()
            ),
        ],
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return (
            PRESETS.get(properties.preset) or BEHAVIORS[properties.kind or next(iter(BEHAVIORS))]
        ).description

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if selected(context) else "Select an object first"

    def act(self, context: Any) -> None:
        preset, kind = PRESETS.get(self.preset), self.kind
        if preset and not self.properties.is_property_set("kind", ghost=False):
            kind = preset.kind
        if preset and preset.kind != kind:
            raise PlaybakeError(
                f"The preset {self.preset.title()} is for a {BEHAVIORS[preset.kind].label}, "
                f"and not a {BEHAVIORS[kind].label}"
            )
        disown(filter(is_generated, selected(context)))  # These have lost their owners.
        # An import selects a model's every part, and it is the model that should act.
        index, chosen = (
            simulation.index_scene(context.scene),
            {obj.name_full: obj for obj in selected(context)},
        )
        roots = [
            obj
            for name, obj in sorted(chosen.items())
            if chosen.keys().isdisjoint(index.hierarchy.ancestors(name)) or (acting(obj) and not preset)
        ]
        if preset:  # A box round a tank selects its shell too.
            roots = [obj for obj in roots if obj.name_full not in index.ammo] or roots
        if preset and (BEHAVIORS[kind].stands or preset is PRESETS["AIRCRAFT"]):
            roots = list(dict.fromkeys(map(_rig_or_self, roots)))
        if preset and context.mode.startswith("EDIT"):
            raise PlaybakeError("A preset cannot measure a model in Edit Mode: leave that first")
        for obj in roots:
            check_editable(obj)
            if acting(obj):
                index.check_unlocked(obj)
        lines = presets.add(roots, kind, preset, context.scene)
        if preset and set(lines) != set(chosen.values()):  # The panel must show what got the behavior.
            select_only(context, sorted(lines, key=lambda obj: obj != context.object))
        for line in list(lines.values())[:_MOST_LINES]:
            self.report({"INFO"}, line)


class PLAYBAKE_OT_remove(Operator):
    """Clear the bake of the selected objects, and take their behavior away"""

    bl_idname = "playbake.remove"
    bl_label = "Remove Behavior"

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if any(acting(obj) for obj in selected(context)) else "No selected object has a behavior"

    def act(self, context: Any) -> None:
        objects = [obj for obj in selected(context) if acting(obj)]
        index = simulation.index_scene(context.scene)
        for obj in objects:
            check_editable(obj)
            index.check_unlocked(obj)
        if names := baking.clear(objects, scene=context.scene):
            self.report({"INFO"}, f"Cleared {wording.listed(names)}")
        for obj in objects:
            settings_of(obj).kind = NO_KIND


class PLAYBAKE_OT_flip_nose(OnActor):
    """Have the active object face the other way along its nose's axis"""

    bl_idname = "playbake.flip_nose"
    bl_label = "Flip Nose"

    def act(self, context: Any) -> None:
        check_editable(context.object)
        shared = settings_of(context.object)
        axis = shared.forward_axis
        shared.forward_axis = axis[1:] if axis.startswith("-") else f"-{axis}"


class PLAYBAKE_MT_add(bpy.types.Menu):
    bl_label = "Add Behavior"

    def draw(self, context: Any) -> None:
        row: Any = self.layout.row()  # type: ignore[union-attr]
        plain, ready = row.column(), row.column()
        plain.label(text="Plain")
        for kind, each in BEHAVIORS.items():
            plain.operator("playbake.add", text=each.label, icon=each.icon).kind = kind
        ready.label(text="Presets")
        for name, preset in PRESETS.items():
            button = ready.operator("playbake.add", text=name.title(), icon=preset.icon)
            button.kind, button.preset = preset.kind, name


CLASSES = PLAYBAKE_OT_add, PLAYBAKE_OT_remove, PLAYBAKE_OT_flip_nose, PLAYBAKE_MT_add
