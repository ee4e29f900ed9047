"""Shows times in frames. Files and scripts have seconds, which outlast a change of frame rate.

Blender has no such unit, so each time has a twin property that stores nothing and converts.
"""

from collections.abc import Iterator
from typing import Any

import bpy

from ... import properties
from ...behaviors.props import OVERRIDABLE
from ...scene.animation.timing import frame_rate

_USUAL_FPS = 24  # For defaults and slider ranges, which are fixed on registration.
_LABEL_WIDTH = 0.4  # Of a row, as in Blender's own panels.


def is_time(group: Any, name: str) -> bool:
    return hasattr(group, _twin_name(name))


def draw_time(layout: Any, group: Any, name: str) -> None:
    """Draws a row whose field says its unit, which a split layout would leave no room for."""
    row = layout.split(factor=_LABEL_WIDTH)
    row.use_property_split = False
    label = row.row()
    label.alignment = "RIGHT"
    label.label(text=group.bl_rna.properties[name].name)
    row.prop(group, _twin_name(name), text="Frames")


def fps() -> float:
    scene = getattr(bpy.context, "scene", None)  # There is none while a file loads.
    return frame_rate(scene).fps if scene else _USUAL_FPS


def _twin_name(name: str) -> str:
    return f"{name}_in_frames"


def _times() -> Iterator[tuple[type, Any]]:
    for group in properties.CLASSES:
        yield from ((group, each) for each in group.bl_rna.properties[:] if each.unit == "TIME_ABSOLUTE")


def _twin(time: Any) -> Any:
    name = time.identifier
    return bpy.props.FloatProperty(
        name=time.name,
        description=time.description,
        default=time.default * _USUAL_FPS,
        min=0,
        soft_max=time.soft_max * _USUAL_FPS,
        step=100,
        precision=1,
        options={"HIDDEN"},
        override=OVERRIDABLE,
        get=lambda group: getattr(group, name) * fps(),
        set=lambda group, frames: setattr(group, name, frames / fps()),
    )


def register() -> None:
    for group, time in _times():
        setattr(group, _twin_name(time.identifier), _twin(time))


def unregister() -> None:
    for group, time in _times():
        delattr(group, _twin_name(time.identifier))
