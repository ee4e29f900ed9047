"""Keeps each scene's forecast up to date as it is edited.

Handlers only note what has changed, a timer simulates, and the viewport and panels only read the result.
Everything here goes by name, so nothing dangles after an undo or a file load.
"""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.app.handlers import persistent

from .. import simulation
from ..behaviors import BEHAVIORS
from ..motion.errors import PlaybakeError
from ..motion.run.schedule import movers
from ..motion.run.signature import matches
from ..motion.work import finish
from ..scene.app import add_handlers, is_dragging, is_main_thread, remove_handlers
from ..scene.read.index import SceneIndex
from ..scene.read.reader import Reader
from ..scene.read.stage import RENDER_SETTINGS
from ..scene.records import record
from .sketch import Sketch, sketches

QUICK = 0.12
"""Seconds. A simulation that took longer waits until a drag is over."""
POLL = 0.05
"""Seconds between two looks at whether a drag is over. Nobody notices so short a wait."""
_QUIET = 0.3  # Seconds without an edit after which a drag on a slider counts as over.
_COSMETIC = (
    bpy.types.Material,
    bpy.types.World,
    bpy.types.Light,
    bpy.types.Camera,
    bpy.types.Image,
    bpy.types.ShaderNodeTree,
)
_SHAPES = bpy.types.Mesh, bpy.types.Curve, bpy.types.Armature  # Their objects report these changes.


class Forecast:
    def __init__(self) -> None:
        self.sketches: dict[str, Sketch] = {}
        self.shown: list[str] = []
        self.outdated_bakes: set[str] = set()
        self.ammo: frozenset[str] = frozenset()
        self.error = ""
        self.is_stale = True
        self.revision = 0
        self.cost = 0.0
        self.edited_at = 0.0
        self.in_panel = False
        self.setting: tuple[Any, ...] = ()
        self._reader = Reader()
        self._everything = True
        self._moved: set[str] = set()
        self._reshaped: set[str] = set()
        self._unkeyed: set[str] = set()
        self._loose: frozenset[str] = frozenset()
        self._aimed: set[str] = set()
        self._picked: list[str] = []
        self._selection: tuple[Any, ...] = ()
        self._frame = 0.0

    @property
    def missing(self) -> list[str]:
        """Those that are shown, and miss their targets."""
        return [name for name in self.shown if self.sketches[name].misses]

    def note(self, scene: Any, depsgraph: Any) -> None:
        """Takes in one depsgraph update."""
        if scene.frame_float != self._frame:  # The updates are only the animation's.
            self.note_frame(scene)
            return
        for update in depsgraph.updates:
            block = update.id
            if isinstance(block, bpy.types.Object):
                self._moved.add(name := block.name_full)
                self._unkeyed.update([name] if block.animation_data else [])
                self._reshaped.update([name] if update.is_updated_geometry else [])
            elif not isinstance(block, (bpy.types.Scene, *_COSMETIC, *_SHAPES)):
                self._everything = True
        self._everything |= _setting(scene) != self.setting
        if self._everything or self._moved or _selection(scene, depsgraph.view_layer) != self._selection:
            self.is_stale, self.edited_at = True, time.monotonic()

    def doubt(self) -> None:
        """Anything may have changed."""
        self.is_stale = self._everything = True

    def note_frame(self, scene: Any) -> None:
        """Changing frame throws away edits that were not keyed, and changes nothing else."""
        self._frame = scene.frame_float
        if self._unkeyed:
            self._moved |= self._unkeyed
            self._unkeyed, self.is_stale = set(), True

    def refresh(self, scene: Any) -> None:
        try:
            self._simulate(scene)
            self.error = ""
        except Exception as error:
            if not isinstance(error, PlaybakeError):
                traceback.print_exc()
            self.error = (
                str(error) if isinstance(error, PlaybakeError) else f"Playbake has a fault: {error!r}"
            )
            self.sketches, self.shown = {}, []
            self._reader.forget()
        self.revision += 1
        self.is_stale = self._everything = False
        self._moved, self._reshaped = set(), set()

    def _simulate(self, scene: Any) -> None:
        view_layer: Any = bpy.context.view_layer if bpy.context.scene == scene else scene.view_layers[0]
        self.setting = _setting(scene)
        self._selection = _selection(scene, view_layer)
        self._frame = scene.frame_float
        index = simulation.index_scene(scene)
        self._forget(index)
        self.ammo = frozenset(index.ammo)
        mode, active, selected = self._selection
        picked = sorted(
            {owner for name in selected if name in index.objects for owner in simulation.owners(index, name)}
        )
        # Selecting a wall to drag it must not hide the path that it is being dragged into.
        self._picked = picked or [name for name in self._picked if name in index.settings]
        self.shown = {"SELECTED": self._picked, "ALL": sorted(index.settings), "OFF": []}[mode]
        wanted = [
            *self.shown,
            *(simulation.owners(index, active) if self.in_panel and active in index.objects else ()),
        ]
        if missing := sorted(set(wanted) - self.sketches.keys()):
            began = time.perf_counter()
            result = finish(simulation.run(index, missing, self._reader)).result
            self._aimed.update(
                *(
                    movers(a, index.hierarchy, (a.name, *a.goals(), a.planet))
                    for a in result.state.actors.values()
                )
            )
            for name, sketch in sketches(result).items():
                self.sketches[name], own = sketch, index.original(index.objects[name])
                self.outdated_bakes.discard(name)
                if own.bake and not matches(own.ledger.signature, sketch.signature):
                    self.outdated_bakes.add(name)
            index.view_layer.update()  # Sampling leaves updates pending, which are no edits.
            self.cost = time.perf_counter() - began

    def _forget(self, index: SceneIndex) -> None:
        """Drops what the edits may have changed. A flight that nothing depends on changes only itself."""
        flights = (name for name, kind in index.kinds.items() if not BEHAVIORS[kind].law.traits.is_obstacle)
        was_loose, self._loose = self._loose, frozenset(() if index.health else flights)
        # The depsgraph leaves out what is hidden, so children are not left to it.
        moved = index.hierarchy.all_descendants(self._moved)
        wholes = set(map(index.hierarchy.root, moved))
        if self._everything or moved:
            self._reader.forget(None if self._everything else moved, self._reshaped)
        if self._everything or not wholes <= (was_loose & self._loose) - self._aimed:
            self.sketches, self._aimed = {}, set()
        for name in wholes:
            self.sketches.pop(name, None)


def _setting(scene: Any) -> tuple[Any, ...]:
    colliders = settings.colliders if (settings := record(scene)) else None
    return (
        *(getattr(scene.render, name) for name in RENDER_SETTINGS),
        scene.frame_start,
        scene.frame_end,
        scene.background_set and scene.background_set.name_full,
        scene.gravity[:],
        scene.use_gravity,
        scene.unit_settings.scale_length,
        colliders and colliders.name,
        len(scene.objects),
    )


def _selection(scene: Any, view_layer: Any) -> tuple[Any, ...]:
    active, mode = view_layer.objects.active, settings.preview if (settings := record(scene)) else "SELECTED"
    return mode, active and active.name_full, [obj.name_full for obj in view_layer.objects.selected if obj]


_forecasts: dict[int, Forecast] = {}
_pauses: list[None] = []


def forecast(scene: Any, in_panel: bool = False) -> Forecast:
    """A scene's forecast as it stands. Asking is what keeps it coming."""
    if (found := _forecasts.get(scene.session_uid)) is None:
        found = _forecasts[scene.session_uid] = Forecast()
    if in_panel and not found.in_panel:
        found.in_panel = found.is_stale = True
    if found.is_stale:
        _wake()
    return found


@contextmanager
def paused() -> Iterator[None]:
    """For work that moves things only for a while."""
    _pauses.append(None)
    try:
        yield
    finally:
        _pauses.pop()


@contextmanager
def kept(scene: Any, view_layer: Any) -> Iterator[Forecast]:
    """For a bake. No simulation depends on one, so none has to run again after it."""
    view_layer.update()
    found = forecast(scene)
    current = found.setting == _setting(scene)
    with paused():
        yield found
    if current:
        found.setting = _setting(scene)


def is_paused() -> bool:
    return bool(_pauses)


def refresh(scene: Any) -> Forecast:
    """A scene's forecast, brought up to date now."""
    found = forecast(scene)
    if found.is_stale:
        with paused():
            found.refresh(scene)
    return found


def _wake() -> None:
    if not (bpy.app.background or bpy.app.timers.is_registered(_tick)):
        bpy.app.timers.register(_tick)


def _is_job_running() -> bool:
    """Renders and some exports read the scene from a thread of their own, so it must not be touched."""
    return bpy.app.is_job_running("RENDER") or bpy.context.window_manager.is_interface_locked  # type: ignore[union-attr]


def _is_news() -> bool:
    """Such a thread calls the handlers too, and what it reports are no edits."""
    return not _pauses and is_main_thread()


def _tick() -> float | None:
    windows, waiting = bpy.context.window_manager.windows, False  # type: ignore[union-attr]
    for window in windows:
        found = _forecasts.get(window.scene.session_uid)
        if not (found and found.is_stale):
            continue
        busy = is_dragging() or time.monotonic() - found.edited_at < _QUIET
        if _pauses or _is_job_running() or (busy and found.cost > QUICK):
            waiting = True
            continue
        with bpy.context.temp_override(window=window):
            refresh(window.scene)
        for area in (area for each in windows for area in each.screen.areas if area.type == "VIEW_3D"):
            area.tag_redraw()
    return POLL if waiting else None


@persistent
def _on_update(scene: Any, depsgraph: Any) -> None:
    if _is_news() and (found := _forecasts.get(scene.session_uid)):
        found.note(scene, depsgraph)
        # Objects may be in several scenes, and only this one has been told.
        for other in _forecasts.values():
            if other is not found and found.is_stale:
                other.doubt()
        if found.is_stale:
            _wake()


@persistent
def _on_frame(scene: Any, *_: object) -> None:
    if _is_news() and (found := _forecasts.get(scene.session_uid)):
        found.note_frame(scene)


@persistent
def _on_undo(*_: object) -> None:
    for found in _forecasts.values():
        found.doubt()


@persistent
def _on_load(*_: object) -> None:
    _forecasts.clear()


_HANDLERS = {
    "depsgraph_update_post": _on_update,
    "frame_change_post": _on_frame,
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
    _forecasts.clear()
