"""The Bake and Clear operators."""

from typing import Any

from bpy.props import EnumProperty

from ... import baking, simulation, wording
from ...motion.causes.file import AlsoBaked
from ...motion.errors import PlaybakeError
from ...motion.finishing.result import SimResult
from ...motion.node import object_of
from ...motion.work import Work
from ...scene.records import record
from ...scene.write.disposal import is_parked
from .. import preview
from .base import Operator, selected
from .jobs import Sliced, running


class _Scoped(Operator):
    scope: EnumProperty(
        name="Scope",
        items=[
            ("SELECTED", "Selected", "The selected objects", 0),
            ("SCENE", "Scene", "Every object in the scene", 1),
        ],
        options={"SKIP_SAVE"},
    )

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "A bake is under way" if running() else ""

    def objects(self, context: Any) -> list[Any] | None:
        if self.scope == "SELECTED" and not selected(context):
            raise PlaybakeError("Nothing is selected")
        return selected(context) if self.scope == "SELECTED" else None

    def report_locked(self, context: Any) -> None:
        """Names the chosen objects that a lock has kept as they were."""
        objects = context.scene.objects
        if any((settings := record(obj)) and settings.use_lock for obj in objects):
            index = simulation.index_scene(context.scene)
            chosen = {index.hierarchy.root(obj.name_full) for obj in self.objects(context) or objects}
            if names := sorted(index.locked.keys() & chosen):
                self.report(
                    {"INFO"},
                    f"Skipped {wording.listed(names)}, which {'is' if len(names) == 1 else 'are'} locked",
                )


class PLAYBAKE_OT_bake(_Scoped, Sliced):
    """Turn behaviors into keyframes, along with whatever they depend on or damage"""

    bl_idname = "playbake.bake"
    bl_label = "Bake"
    verb = "Baking"
    noun = "the bake"

    def work(self, context: Any, is_interactive: bool) -> Work[SimResult | None]:
        return baking.baking(self.objects(context), context.scene)

    def conclude(self, context: Any, result: SimResult | None) -> None:
        outcomes = result.outcomes if result else {}
        instances = sum(each.actor.is_instance and bool(each.actor.spawn) for each in outcomes.values())
        moved = {object_of(node) for node in result.tracks} if result else ()
        counts = {"object": len(moved) - instances, "instance": instances}
        made = [wording.counted(count, noun) for noun, count in counts.items() if count]
        self.report({"INFO"}, f"Baked {wording.listed(made or ['0 objects'])}")
        self.report_locked(context)
        if result:
            report_bake(self, context, result)


def report_bake(operator: Operator, context: Any, result: SimResult) -> None:
    """Tells the preview what is baked, and the user what went wrong."""
    baked = (name for name, each in result.outcomes.items() if not each.actor.spawn)
    preview.forecast(context.scene).note_bakes(baked)
    misses = (event.object for event in result.events if event.is_unmeant_miss)
    if missed := sorted(name for name in misses if not result.outcomes[name].actor.is_fired):
        operator.report({"WARNING"}, wording.missing(missed))
    for notice in result.warnings:
        text = wording.warning(notice, result.meters)
        operator.report({"INFO" if isinstance(notice.cause, AlsoBaked) else "WARNING"}, text)


class PLAYBAKE_OT_clear(_Scoped):
    """Remove baked keyframes, and put back the animation that was there before"""

    bl_idname = "playbake.clear"
    bl_label = "Clear"

    def act(self, context: Any) -> None:
        before = {obj.name for obj in context.scene.objects if is_parked(obj)}
        names = baking.clear(self.objects(context), scene=context.scene)
        self.report({"INFO"}, f"Cleared {wording.listed(names)}" if names else "Nothing was baked")
        self.report_locked(context)
        if kept := [obj.name for obj in context.scene.objects if is_parked(obj) and obj.name not in before]:
            self.report({"INFO"}, f"Kept {wording.listed(kept)}, hidden, with your changes for the next bake")


CLASSES = PLAYBAKE_OT_bake, PLAYBAKE_OT_clear
