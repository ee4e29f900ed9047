"""Draws the forecast in the viewport, with built-in shaders that work on OpenGL, Vulkan and Metal."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..motion.numeric.vectors import Array
from . import preview
from .labels import arrange
from .preview import Forecast
from .sketch import Ink, Label

_SHADE = 0.02, 0.02, 0.02  # A dark edge sets lines and letters off from any theme.
_STALE, _HIDDEN = 0.2, 0.3  # The opacity of what is out of date, and of what is behind something.
_EDGE_WIDTH, _EDGE_OPACITY = 1.5, 0.55
_OUTLINE = 6  # The level of shadow that Blender draws as an outline.
_TEXT_SIZE, _LABEL_GAP = 12, 7  # Pixels: a little over the interface's text, and clear of a contact's ring.
_MOST_LABELS = 300  # No viewport has room for more.

_handles: list[Any] = []
_batches: WeakKeyDictionary[Forecast, tuple[int, dict[Ink, Any], list[Label]]] = WeakKeyDictionary()


def _shader() -> Any:
    return gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")


def _batched(drawings: Iterable[Mapping[Ink, list[Array]]]) -> dict[Ink, Any]:
    gathered: dict[Ink, list[Array]] = defaultdict(list)
    for drawing in drawings:
        for ink, segments in drawing.items():
            gathered[ink] += segments
    points: dict[Ink, Any] = {
        ink: np.concatenate(each, dtype=np.float32).reshape(-1, 3) for ink in Ink if (each := gathered[ink])
    }
    return {
        ink: batch_for_shader(_shader(), "LINES", {"pos": each}) for ink, each in points.items() if len(each)
    }


def _visible() -> tuple[Forecast, dict[Ink, Any], list[Label]] | None:
    context: Any = bpy.context
    if not context.space_data.overlay.show_overlays or preview.is_paused():
        return None
    found = preview.forecast(context.scene)
    if _batches.get(found, (None,))[0] != found.revision:
        shown = [found.sketches[name] for name in found.shown]
        labels = [label for sketch in shown for label in sketch.labels][:_MOST_LABELS]
        _batches[found] = found.revision, _batched(sketch.lines for sketch in shown), labels
    return (found, *_batches[found][1:]) if found.shown else None


def _opacity(found: Forecast) -> float:
    """A quick result is replaced before the eye can tell."""
    return _STALE if found.is_stale and found.cost > preview.QUICK else 1.0


def _stroke(batches: Iterable[tuple[Ink, Any]], opacity: float, edged: bool) -> None:
    shader, scale = _shader(), bpy.context.preferences.system.ui_scale  # type: ignore[union-attr]
    shader.bind()
    shader.uniform_float("viewportSize", gpu.state.viewport_get()[2:])
    batches = list(batches)
    for edge in (True, False) if edged else (False,):
        for ink, batch in batches:
            color, width = ink.value
            shader.uniform_float("lineWidth", (width + _EDGE_WIDTH * edge) * scale)
            shader.uniform_float("color", (*_SHADE, _EDGE_OPACITY * opacity) if edge else (*color, opacity))
            batch.draw(shader)


def _draw_lines() -> None:
    if not (visible := _visible()):
        return
    found, batches, _ = visible
    frame = bpy.context.scene.frame_float  # type: ignore[union-attr]
    cones = _batched(cone.lines(frame) for name in found.shown if (cone := found.sketches[name].cone))
    gpu.state.blend_set("ALPHA")
    for depth, opacity in ("NONE", _HIDDEN), ("LESS_EQUAL", 1.0):
        gpu.state.depth_test_set(depth)  # type: ignore[arg-type]
        _stroke([*cones.items(), *batches.items()], opacity * _opacity(found), edged=opacity == 1)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _draw_labels() -> None:
    if not ((visible := _visible()) and visible[2]):
        return
    found, _, labels = visible
    context: Any = bpy.context
    region, scale = context.region, context.preferences.system.ui_scale
    clipped = (
        np.insert([label.point for label in labels], 3, 1, axis=1)
        @ np.array(context.region_data.perspective_matrix).T
    )
    ahead = np.flatnonzero((np.abs(clipped[:, :2]) < clipped[:, 3:]).all(axis=1))
    pixels = (clipped[ahead, :2] / clipped[ahead, 3:] + 1) * (region.width / 2, region.height / 2)
    angles = np.arange(13) * math.tau / 12
    ring = 3 * scale * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    rings = np.stack([ring[:-1], ring[1:]], axis=1)
    gpu.state.blend_set("ALPHA")
    marks = _batched(
        {labels[row].ink: [rings + np.append(pixel, 0)]} for row, pixel in zip(ahead, pixels, strict=True)
    )
    _stroke(marks.items(), _opacity(found), edged=True)
    gpu.state.blend_set("NONE")

    blf.size(0, _TEXT_SIZE * scale)
    blf.color(0, 1, 1, 1, _opacity(found))
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, _OUTLINE, *_SHADE, _opacity(found))
    blf.shadow_offset(0, 0, 0)
    texts = zip(pixels.tolist(), (labels[row].text for row in ahead), strict=True)
    for x, y, text in arrange(texts, lambda text: blf.dimensions(0, text), _LABEL_GAP * scale):
        blf.position(0, x, y, 0)
        blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    for draw, stage in (_draw_lines, "POST_VIEW"), (_draw_labels, "POST_PIXEL"):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _batches.clear()
