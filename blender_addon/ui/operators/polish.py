"""The Clear Polish and Apply Bake operators."""

from typing import Any

from ... import keeping, wording
from ...motion.work import Work
from .base import selected
from .jobs import Sliced, running


class _OnSelected(Sliced):
    verb = "Baking"
    noun = "the bake"

    @classmethod
    def lacks(cls, context: Any) -> str:
        if running():
            return "A bake is under way"
        return "" if selected(context) else "Select an object first"


class PLAYBAKE_OT_clear_polish(_OnSelected):
    """Remove your edits to the baked keys of the selected objects, and bake them again without"""

    bl_idname = "playbake.clear_polish"
    bl_label = "Clear Polish"

    def work(self, context: Any, is_interactive: bool) -> Work[list[str]]:
        # A shot stands for itself here, and not for its whole salvo.
        return keeping.clearing_polish(context.selected_objects or [context.object], context.scene)

    def conclude(self, context: Any, result: list[str]) -> None:
        self.report(
            {"INFO"}, f"Cleared the polish of {wording.listed(result)}" if result else "Nothing had polish"
        )


class PLAYBAKE_OT_apply_bake(_OnSelected):
    """Make the keys, shots, trails and effects of the selected objects your own, and remove their behavior"""

    bl_idname = "playbake.apply_bake"
    bl_label = "Apply Bake"

    def work(self, context: Any, is_interactive: bool) -> Work[tuple[list[str], list[str]]]:
        return keeping.applying(selected(context), context.scene)

    def conclude(self, context: Any, result: tuple[list[str], list[str]]) -> None:
        applied, revived = result
        self.report({"INFO"}, f"Applied the bake of {wording.listed(applied)}")
        if revived:
            self.report(
                {"WARNING"},
                f"Applied keys deal no damage: lock or apply {wording.listed(revived)} as well",
            )


CLASSES = PLAYBAKE_OT_clear_polish, PLAYBAKE_OT_apply_bake
