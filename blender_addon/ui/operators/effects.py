"""Adds one of the ready effects."""

from typing import Any

import numpy as np
from bpy.props import EnumProperty

from ... import simulation, wording
from ...behaviors import effects
from ...behaviors.settings import acting, settings_of
from ...motion.errors import PlaybakeError
from ...scene.looks.ready import EFFECTS
from ...scene.read.checks import check_editable
from .base import Operator, box_corners, selected, standing_for

_WRECK = 0.45  # What is destroyed is far larger than what hits it, and needs fewer of its own lengths.


class PLAYBAKE_OT_add_effect(Operator):
    """Build an effect to fit the active object, and have the selected ones play it"""

    bl_idname = "playbake.add_effect"
    bl_label = "Add Effect"

    name: EnumProperty(
        name="Effect",
        items=[
            (name, name.title(), each.description, number)
            for number, (name, each) in enumerate(EFFECTS.items())
        ],
    )
    when: EnumProperty(
        name="When",
        items=[
            ("AUTO", "Automatic", "At its hits or shots if it has any, and else as it is destroyed", 0),
            ("EFFECT", "Hit or Shot", "At each of its hits or shots", 1),
            ("DESTROY_EFFECT", "Destroyed", "As it is destroyed", 2),
            ("CUE_EFFECT", "Cue", "As its chosen cue fires", 3),
        ],
        options={"SKIP_SAVE"},
    )

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "" if selected(context) else "No object is selected"

    def act(self, context: Any) -> None:
        objects, index = selected(context), simulation.index_scene(context.scene)
        if self.when == "CUE_EFFECT":
            objects = [obj for obj in objects if settings_of(obj).chosen_cue()]
            if not objects:
                raise PlaybakeError("No selected object has a cue chosen: add one first")
        for obj in objects:
            check_editable(obj)
        active = standing_for(context.object) or objects[0]
        length = float(np.ptp(box_corners(active), axis=0).max()) or 1.0
        is_wreck = "effect" not in self._settings(active, index.ammo)
        collection = effects.build(self.properties.name, length * (_WRECK if is_wreck else 1), context.scene)
        idle = []
        for obj in objects:
            settings = self._settings(obj, index.ammo)
            for setting in settings:
                cue = settings_of(obj).chosen_cue() if setting == "cue_effect" else None
                effects.set_up(cue.as_shared if cue else settings_of(obj), setting, collection)
            idle += [obj.name] if "destroy_effect" in settings and not settings_of(obj).is_mortal() else []
        if idle:
            self.report({"WARNING"}, f"Nothing can destroy {wording.listed(idle)} yet: set its Health")

    def _settings(self, obj: Any, ammo: Any) -> list[str]:
        """A plain object may yet be given either a behavior or Health."""
        shared = settings_of(obj)
        if self.when != "AUTO":
            return [self.when.lower()]
        if shared.strikes() or obj.name_full in ammo:
            return ["effect"]
        return ["destroy_effect"] if shared.is_mortal() or acting(obj) else ["effect", "destroy_effect"]


CLASSES = (PLAYBAKE_OT_add_effect,)
