"""Sentences in a panel, and the buttons that act on them."""

from collections.abc import Iterable, Iterator
from typing import Any

import blf

from ...motion.causes import Setting
from ...results import Reason
from . import frames

_MARGINS, _ICON = 76, 24  # Pixels of the sidebar that a line in a box cannot use: its tabs, padding and icon.


def _wrapped(context: Any, text: str, indent: int) -> Iterator[str]:
    """Blender cuts a label that is too long, so this breaks it into lines that fit."""
    preferences = context.preferences
    blf.size(0, preferences.ui_styles[0].widget.points * preferences.system.ui_scale)
    room, line = context.region.width - indent * preferences.system.ui_scale, ""
    for word in text.split():
        if line and blf.dimensions(0, f"{line} {word}")[0] > room:
            yield line
            line = ""
        line = f"{line} {word}".lstrip()
    yield line


def say(layout: Any, context: Any, text: str, icon: str = "NONE") -> None:
    column = layout.column(align=True)
    column.scale_y = 0.85
    for number, line in enumerate(_wrapped(context, text, _MARGINS if icon == "NONE" else _MARGINS + _ICON)):
        column.label(text=line, icon=icon if number == 0 or icon == "NONE" else "BLANK1", translate=False)


def warn(layout: Any, context: Any, warnings: Iterable[Reason]) -> None:
    for warning in warnings:
        say(box := layout.box(), context, warning.text, "ERROR")
        offer(box, warning)


def offer(layout: Any, reason: Reason) -> None:
    """A button that applies a reason's value, if it has one."""
    if reason.value is not None:
        is_time = reason.setting == Setting.FLIGHT_TIME
        text = f"Use {round(reason.value * frames.fps(), 1):g} Frames" if is_time else reason.action
        button = layout.operator("playbake.apply_value", text=text, icon="CHECKMARK", translate=False)
        button.object, button.setting, button.value = reason.object, reason.setting, reason.value
        button.cue = -1 if reason.cue is None else reason.cue
