"""The list of the active object's cues."""

from typing import Any

from ...behaviors import BEHAVIORS
from ...behaviors.settings import ObjectSettings
from ..sketches.sketch import Sketch

_FRAME_WIDTH = 2.2  # In the interface's units.


def _fires(number: int, sketch: Sketch | None) -> str:
    """Returns the frame on which a cue fires, or the first on which it does for any shot."""
    if not sketch:
        return ""
    frames = sketch.firings.get(number)
    return f"{min(frames):.0f}{'+' * (max(frames) - min(frames) > 1)}" if frames else "never"


def draw_cues(layout: Any, shared: ObjectSettings, sketch: Sketch | None) -> None:
    """Draws a line for the start and for each cue. Choosing one has the panels show its settings."""
    chosen = shared.active_cue if shared.chosen_cue() else 0
    start = BEHAVIORS[shared.kind].label if shared.kind in BEHAVIORS else "Hand animation"
    column = layout.column(align=True)
    for number, line in enumerate([f"At first: {start}", *(cue.line() for cue in shared.cues)]):
        row = column.row(align=True)
        is_never = bool(number and sketch and not sketch.firings.get(number))
        first = _fires(number, sketch) if number else str(shared.frame_start) * (shared.kind in BEHAVIORS)
        for text, width in (f"{number}. {line}" if number else line, 0), (first or " ", _FRAME_WIDTH):
            cell = row.row(align=True)
            cell.ui_units_x, cell.alert = width, is_never and bool(width)
            button = cell.operator(
                "playbake.choose_cue", text=text, depress=number == chosen, translate=False
            )
            button.number = number
    row = column.row(align=True)
    row.menu("PLAYBAKE_MT_add_cue", icon="ADD")
    if not chosen:
        return
    for to, icon in (chosen - 2, "TRIA_UP"), (chosen, "TRIA_DOWN"):
        cell = row.row(align=True)
        cell.enabled = 0 <= to < len(shared.cues)
        button = cell.operator("playbake.move_cue", text="", icon=icon)
        button.index, button.to = chosen - 1, to
    row.operator("playbake.remove_cue", text="", icon="REMOVE").index = chosen - 1
