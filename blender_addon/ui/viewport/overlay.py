"""Draws the forecast in the viewport, with built-in shaders that work on OpenGL, Vulkan and Metal."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ...motion.collision.triangles import face_normals
from ...motion.numeric.vectors import Array
from ...scene.records import record
from .. import preview
from ..forecast import Forecast
from ..sketches import hits
from ..sketches.ghosts import GhostMesh, Troupe
from ..sketches.ink import Ink, Label
from ..sketches.sketch import Sketch
from .labels import arrange

_SHADE = 0.02, 0.02, 0.02  # A dark edge sets lines and letters off from any theme.
_STALE, _HIDDEN = 0.2, 0.3  # The opacity of what is out of date, and of what is behind something.
_EDGE_WIDTH, _EDGE_OPACITY = 1.5, 0.55
_OUTLINE = 6  # The level of shadow that Blender draws as an outline.
_TEXT_SIZE, _LABEL_GAP = 12, 7  # Pixels: a little over the interface's text, and clear of a contact's ring.
_STATUS_HEIGHT = 16  # Pixels above the viewport's lower edge.
_MOST_LABELS = 300  # No viewport has room for more.
_OTHERS = 0.55  # The opacity of the other paths, beside the active object's.
_GHOST, _GHOST_OPACITY = np.array([0.5, 0.88, 1.0]), 0.75
_LIGHT, _AMBIENT = np.array([0.36, 0.48, 0.8]), 0.4  # In a ghost's own axes, so that it is shaded only once.

_handles: list[Any] = []
_pictures: WeakKeyDictionary[Forecast, tuple[Hashable, list["_Layer"]]] = WeakKeyDictionary()
_solids: WeakKeyDictionary[GhostMesh, dict[float, Any]] = WeakKeyDictionary()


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


class _Layer:
    """Sketches that are drawn alike. Those of `unbaked` objects have ghosts."""

    def __init__(self, sketches: list[Sketch], unbaked: list[Sketch], look: "_Look") -> None:
        self.fade = _STALE if look.is_faded else 1.0
        self.opacity = self.fade * (_OTHERS if look.is_other else 1.0)
        contacts, labels = hits.drawn(hit for sketch in sketches for hit in sketch.hits)
        self.batches = _batched([*(sketch.lines for sketch in sketches), *contacts])
        if look.is_active:
            self.batches = {
                Ink.ACTIVE if ink is Ink.PATH else ink: each for ink, each in self.batches.items()
            }
        self.cones = [cone for sketch in sketches if (cone := sketch.cone or sketch.frustum or sketch.sight)]
        self.labels = [*labels, *(label for sketch in sketches for label in sketch.labels)][:_MOST_LABELS]
        self.dressed = [sketch for sketch in unbaked if sketch.streaks or sketch.bursts]
        self.troupe = Troupe([ghost for sketch in unbaked for ghost in sketch.ghosts])


class _Look(NamedTuple):
    is_active: bool
    is_other: bool
    """Whether it gives way to an active one."""
    is_faded: bool


def _layers() -> list[_Layer]:
    """The active object's comes last."""
    context: Any = bpy.context
    if not context.space_data.overlay.show_overlays or preview.is_paused():
        return []
    found = preview.forecast(context.scene)
    if _pictures.get(found, (None,))[0] != (state := found.picture):
        alike: dict[_Look, list[str]] = defaultdict(list)
        has_active = not found.active.isdisjoint(found.shown) and len(found.shown) > 1
        for name in found.shown:
            is_active = has_active and name in found.active
            alike[_Look(is_active, has_active and not is_active, found.is_faded(name))].append(name)
        layers = [_layer(found, alike[look], look) for look in sorted(alike)]
        if found.is_late and found.drafts:
            layers.append(drafts := _Layer([], [], _Look(is_active=False, is_other=True, is_faded=False)))
            drafts.batches = _batched([{Ink.PATH: list(found.drafts.values())}])
        _pictures[found] = state, layers
    return _pictures[found][1]


def _layer(found: Forecast, names: list[str], look: _Look) -> _Layer:
    unbaked = [found.sketches[name] for name in names if name not in found.current_bakes]
    return _Layer([found.sketches[name] for name in names], unbaked, look)


def _solid(model: GhostMesh, fade: float) -> Any:
    if fade not in (batches := _solids.setdefault(model, {})):
        light = _AMBIENT + (1 - _AMBIENT) * np.abs(face_normals(model.triangles) @ _LIGHT)
        colors = np.insert(light[:, None] * _GHOST, 3, _GHOST_OPACITY * fade, axis=1).repeat(3, axis=0)
        content: Any = {"pos": model.triangles.reshape(-1, 3).astype("f"), "color": colors.astype("f")}
        batches[fade] = batch_for_shader(gpu.shader.from_builtin("FLAT_COLOR"), "TRIS", content)
    return batches[fade]


def _draw_ghosts(layers: list[_Layer], frame: float) -> None:
    shader, view = gpu.shader.from_builtin("FLAT_COLOR"), np.array(gpu.matrix.get_model_view_matrix())
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.matrix.push()
    for layer in layers:
        for model, matrix in layer.troupe.at(frame):
            placed = view[:, :3] @ matrix
            placed[:, 3] += view[:, 3]
            gpu.matrix.load_matrix(Matrix(placed.tolist()))
            _solid(model, layer.fade).draw(shader)
    gpu.matrix.pop()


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


def _draw_dressing(layers: list[_Layer], frame: float) -> None:
    """It leaves no depth, against which the path within a trail would flicker."""
    writes_depth = gpu.state.depth_mask_get()
    gpu.state.depth_test_set("LESS_EQUAL")
    gpu.state.depth_mask_set(False)
    for layer in layers:
        batches = _batched(sketch.dressing(frame) for sketch in layer.dressed)
        _stroke(batches.items(), _GHOST_OPACITY * layer.fade, edged=False)
    gpu.state.depth_mask_set(writes_depth)


def _draw_lines() -> None:
    if not (layers := _layers()):
        return
    scene: Any = bpy.context.scene
    gpu.state.blend_set("ALPHA")
    if has_ghosts := not (settings := record(scene)) or settings.use_ghosts:
        _draw_dressing(layers, scene.frame_float)
    for layer in layers:
        batches = [
            *_batched(cone.lines(scene.frame_float) for cone in layer.cones).items(),
            *layer.batches.items(),
        ]
        for depth, opacity in ("NONE", _HIDDEN), ("LESS_EQUAL", 1.0):
            gpu.state.depth_test_set(depth)  # type: ignore[arg-type]
            _stroke(batches, opacity * layer.opacity, edged=opacity == 1)
    if has_ghosts:
        _draw_ghosts(layers, scene.frame_float)
    gpu.state.depth_test_set("NONE")
    gpu.state.blend_set("NONE")


def _draw_labels() -> None:
    layers = _layers()
    context: Any = bpy.context
    if context.space_data.overlay.show_overlays and (status := preview.forecast(context.scene).status):
        with _lettering(1.0) as scale:  # The bottom's middle is clear of the toolbar and the sidebar.
            blf.position(
                0, (context.region.width - blf.dimensions(0, status)[0]) / 2, _STATUS_HEIGHT * scale, 0
            )
            blf.draw(0, status)
    for fade in sorted({layer.fade for layer in layers if layer.labels}):
        alike = (layer for layer in reversed(layers) if layer.fade == fade)
        _write([label for layer in alike for label in layer.labels], fade)


def _write(labels: list[Label], opacity: float) -> None:
    """Of labels that would overlap, the earlier one is written."""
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
    _stroke(marks.items(), opacity, edged=True)
    gpu.state.blend_set("NONE")

    texts = zip(pixels.tolist(), (labels[row].text for row in ahead), strict=True)
    with _lettering(opacity):
        for x, y, text in arrange(texts, lambda text: blf.dimensions(0, text), _LABEL_GAP * scale):
            blf.position(0, x, y, 0)
            blf.draw(0, text)


@contextmanager
def _lettering(opacity: float) -> Iterator[float]:
    """Sets the font for outlined text, and gives the interface's scale."""
    scale = bpy.context.preferences.system.ui_scale  # type: ignore[union-attr]
    blf.size(0, _TEXT_SIZE * scale)
    blf.color(0, 1, 1, 1, opacity)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, _OUTLINE, *_SHADE, opacity)
    blf.shadow_offset(0, 0, 0)
    yield scale
    blf.disable(0, blf.SHADOW)


def register() -> None:
    for draw, stage in (_draw_lines, "POST_VIEW"), (_draw_labels, "POST_PIXEL"):
        _handles.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    while _handles:
        bpy.types.SpaceView3D.draw_handler_remove(_handles.pop(), "WINDOW")
    _pictures.clear()
    _solids.clear()
