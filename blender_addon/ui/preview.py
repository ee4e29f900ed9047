"""Keeps each scene's forecast up to date as it is edited.

Handlers only note what has changed, a timer works in slices, and the viewport and panels only read.
"""

import math
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ..motion.navigation import atlas
from ..scene.app import add_handlers, is_dragging, is_main_thread, remove_handlers
from . import changes
from .forecast import QUICK, Forecast
from .slices import Slicer

_SLICE = 0.025  # The fewest seconds of work between two of Blender's looks at its events.
POLL = 0.05
"""Seconds between two looks at whether something is over. Nobody notices so short a wait."""

_forecasts: dict[int, Forecast] = {}
_looks: dict[int, Hashable] = {}
"""What the viewports were last told to draw of each forecast."""
_slicer = Slicer(_SLICE)
_pauses: list[None] = []
_holds: list[None] = []


def forecast(scene: Any, in_panel: bool = False) -> Forecast:
    """A scene's forecast as it stands. Asking is what keeps it coming."""
    if (found := _forecasts.get(scene.session_uid)) is None:
        found = _forecasts[scene.session_uid] = Forecast()
    if in_panel and not found.in_panel:
        found.in_panel = True
        found.expire()
    if found.is_stale:
        _wake()
    return found


@contextmanager
def _counted(count: list[None]) -> Iterator[None]:
    count.append(None)
    try:
        yield
    finally:
        count.pop()


@contextmanager
def held() -> Iterator[None]:
    """For work during which the preview must not read the file."""
    _drop_all()
    with _counted(_holds):
        yield


@contextmanager
def paused() -> Iterator[None]:
    """For work that moves things only for a while. Nothing is drawn, and nothing counts as an edit."""
    with held(), _counted(_pauses):
        yield


def is_paused() -> bool:
    return bool(_pauses)


def is_held() -> bool:
    return bool(_holds)


@contextmanager
def unnoticed(scene: Any) -> Iterator[None]:
    """For a slice of a simulation or a bake. Neither changes what a simulation reads."""
    found = forecast(scene)
    is_current = found.setting == changes.setting(scene)
    with _counted(_pauses):
        try:
            yield
        finally:
            evaluate(scene)
    if is_current:
        found.setting = changes.setting(scene)


def evaluate(scene: Any) -> None:
    """Has every depsgraph in use report what is pending."""
    for view_layer in {view_layer_of(scene), *(window.view_layer for window in _windows())}:
        view_layer.update()


def view_layer_of(scene: Any) -> Any:
    return bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]


def _windows() -> Any:
    return bpy.context.window_manager.windows  # type: ignore[union-attr]


def refresh(scene: Any, seconds: float = math.inf) -> Forecast:
    """A scene's forecast, after at most some seconds of work on it."""
    evaluate(scene)  # A script's edit drops the work in hand only once it is reported.
    if (found := forecast(scene)).is_stale:
        with unnoticed(scene):
            found.advance(scene, view_layer_of(scene), seconds)
    return found


def _wake() -> None:
    if not (bpy.app.background or bpy.app.timers.is_registered(_tick)):
        bpy.app.timers.register(_tick)


def is_job_running() -> bool:
    """Renders and some exports read the scene from a thread of their own, so it must not be touched."""
    return bpy.app.is_job_running("RENDER") or bpy.context.window_manager.is_interface_locked  # type: ignore[union-attr]


def is_news() -> bool:
    """Such a thread calls the handlers too, and what it reports are no edits."""
    return not _pauses and is_main_thread()


def _tick() -> float | None:
    due = [
        (w, found) for w in _windows() if (found := _forecasts.get(w.scene.session_uid)) and found.is_stale
    ]
    if not due or _holds or is_job_running():
        _slicer.end(goes_on=False)
        return POLL if due else None
    window, found = due[0]
    seconds = _slicer.begin()
    if is_dragging():  # Each move drops the work, so only what is quick is worth finishing before the next.
        seconds = QUICK if found.cost < QUICK else _SLICE
    with bpy.context.temp_override(window=window):
        refresh(window.scene, seconds)
    _slicer.end(goes_on=found.is_stale)
    if _looks.get(window.scene.session_uid) != (look := (found.picture, found.status)):
        _looks[window.scene.session_uid] = look
        redraw("WINDOW", "UI")
    return 0


def redraw(*kinds: str) -> None:
    """Some kinds of region, in every 3D view."""
    for area in (area for window in _windows() for area in window.screen.areas if area.type == "VIEW_3D"):
        for region in (region for region in area.regions if region.type in kinds):
            region.tag_redraw()


@persistent
def _on_update(_: Any, depsgraph: Any) -> None:
    for scene in bpy.data.scenes if is_news() else ():
        if found := _forecasts.get(scene.session_uid):
            found.note(scene, depsgraph)
            if found.is_stale:
                _wake()


@persistent
def _on_frame(scene: Any, *_: object) -> None:
    if is_news() and (found := _forecasts.get(scene.session_uid)):
        found.note_frame(scene)


@persistent
def _drop_all(*_: object) -> None:
    for found in _forecasts.values():
        found.drop()


@persistent
def _on_undo(*_: object) -> None:
    for found in _forecasts.values():
        found.doubt()


@persistent
def _on_load(*_: object) -> None:
    _drop_all()
    _forecasts.clear()
    _looks.clear()
    atlas.forget()


_HANDLERS = {
    "depsgraph_update_post": _on_update,
    "frame_change_post": _on_frame,
    "save_pre": _drop_all,
    "undo_post": _on_undo,
    "redo_post": _on_undo,
    "load_post": _on_load,
}


def register() -> None:
    add_handlers(_HANDLERS)


def unregister() -> None:
    remove_handlers(_HANDLERS)
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
    _on_load()
