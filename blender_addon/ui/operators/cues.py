"""Editing the list of an object's cues."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty

from ... import baking, simulation
from ...behaviors.cues import editing, keys
from ...behaviors.cues.ready import READY
from ...behaviors.settings import ObjectSettings, acting, directed, settings_of
from ...motion.errors import PlaybakeError
from ...scene.animation.original import is_baked
from ...scene.read.checks import check_editable
from ...scene.survey.index import SceneIndex
from .. import preview
from .base import Operator, selected

_PLAIN = "NONE"


def _make_editable(obj: Any, context: Any) -> None:
    """A bake holds copies of the user's curves, so it is cleared before those of cues are renumbered."""
    if keys.has_keyed_cues(obj) and is_baked(obj):
        simulation.index_scene(context.scene).check_unlocked(obj)
        baking.clear([obj], scene=context.scene)


def _only_striker(index: SceneIndex) -> Any:
    names = [name for name in index.settings if settings_of(index.objects[name]).strikes()]
    return index.objects[names[0]] if len(names) == 1 else None


class PLAYBAKE_OT_add_cue(Operator):
    """Have the selected objects change what they do on the playhead's frame, or at an event"""

    bl_idname = "playbake.add_cue"
    bl_label = "Add Cue"

    preset: EnumProperty(
        name="Preset",
        items=[
            (
                _PLAIN,
                "Cue on This Frame",
                "A copy of the settings that are in force, for you to change",
                "ADD",
                0,
            ),
            *((name, each.label, each.description, each.icon, each.number) for name, each in READY.items()),
        ],
        options={"HIDDEN", "SKIP_SAVE"},
    )

    use_playhead: BoolProperty(
        name="In Order",
        description="Put it before the cues that fire after the playhead, in place of at the end of the list",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    def invoke(self, context: Any, event: Any) -> Any:
        self.use_playhead = True
        return self.execute(context)

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        return ready.description if (ready := READY.get(properties.preset)) else ""

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if selected(context) else "Select an object first"

    def act(self, context: Any) -> None:
        ready = READY.get(self.preset)
        index = simulation.index_scene(context.scene)
        objects = {obj.name_full: obj for obj in selected(context)}
        # A box selection takes in a model's parts too, and it is the model that should act.
        names = [
            n
            for n in objects
            if directed(objects[n]) or objects.keys().isdisjoint(index.hierarchy.ancestors(n))
        ]
        other = _only_striker(index) if self.preset == "FLEE" else None
        if self.preset == "FLEE":
            names = [
                name for name in names if not ((own := acting(objects[name])) and own.strikes())
            ] or names
        frame = context.scene.frame_current
        places = {}
        for name in names:
            check_editable(objects[name])
            editing.check_room(shared := settings_of(objects[name]))
            places[name] = len(shared.cues)
            if self.use_playhead and not ((ready and not ready.is_timed) or objects[name].override_library):
                sketch = preview.forecast(context.scene).sketches.get(name)
                places[name] = editing.place_for(shared, frame, sketch.firings if sketch else {})
        for name, place in places.items():
            shared = settings_of(objects[name])
            if place < len(shared.cues):
                _make_editable(objects[name], context)
            cue = editing.add(shared, frame, place)
            if ready:
                ready.set_up(cue, other if other != objects[name] else None)
                cue.use_any_time = bool(place) and not ready.is_timed


class _OnCue(Operator):
    index: IntProperty(
        name="Index", description="The cue's place in the list, from 0. Without it, the chosen cue"
    )

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if (shared := directed(context.object)) and shared.cues else "The active object has no cues"

    def checked(self, shared: ObjectSettings, index: int) -> int:
        if not 0 <= index < len(shared.cues):
            raise PlaybakeError(
                f"{shared.id_data.name} has no cue at index {index}: use 0 to {len(shared.cues) - 1}"
            )
        return index

    def chosen(self, context: Any) -> tuple[ObjectSettings, int]:
        check_editable(context.object)
        shared = settings_of(context.object)
        is_given = self.properties.is_property_set("index", ghost=False)
        return shared, self.checked(shared, self.index if is_given else max(shared.active_cue - 1, 0))


class PLAYBAKE_OT_remove_cue(_OnCue):
    """Remove this cue of the active object"""

    bl_idname = "playbake.remove_cue"
    bl_label = "Remove Cue"

    def act(self, context: Any) -> None:
        shared, index = self.chosen(context)
        _make_editable(context.object, context)
        editing.remove(shared, index)
        if not shared.is_actor() and is_baked(context.object):
            baking.clear([context.object], scene=context.scene)


class PLAYBAKE_OT_move_cue(_OnCue):
    """Move this cue to another place in the list, which is the order in which cues fire"""

    bl_idname = "playbake.move_cue"
    bl_label = "Move Cue"

    to: IntProperty(name="To", description="Its new place in the list, from 0")

    def act(self, context: Any) -> None:
        shared, index = self.chosen(context)
        to = self.checked(shared, self.to)
        _make_editable(context.object, context)
        editing.move(shared, index, to)


class PLAYBAKE_OT_choose_cue(Operator):
    """Show these settings in the panels"""

    bl_idname = "playbake.choose_cue"
    bl_label = "Choose Cue"
    bl_options = {"INTERNAL"}

    number: IntProperty(name="Number", description="Counts from 1. With 0, the object's own settings show")

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if directed(context.object) else "The active object has no cues"

    def act(self, context: Any) -> None:
        settings_of(context.object).active_cue = self.number


class PLAYBAKE_MT_add_cue(bpy.types.Menu):
    bl_label = "Add Cue"

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.operator_context = "INVOKE_REGION_WIN"
        layout.operator_enum("playbake.add_cue", "preset")


CLASSES = (
    PLAYBAKE_OT_add_cue,
    PLAYBAKE_OT_remove_cue,
    PLAYBAKE_OT_move_cue,
    PLAYBAKE_OT_choose_cue,
    PLAYBAKE_MT_add_cue,
)
