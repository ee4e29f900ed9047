"""The Bake and Clear operators. From a button, a bake runs in slices while the window redraws."""

import time
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent
from bpy.props import EnumProperty

from ... import baking, wording
from ...motion.causes.file import AlsoBaked
from ...motion.core.events import EventKind
from ...motion.errors import PlaybakeError
from ...motion.finishing.result import SimResult
from ...motion.node import object_of
from ...motion.work import Task, finish
from ...scene.app import add_handlers, remove_handlers
from ...scene.write.disposal import is_parked
from .. import preview
from .base import Operator, selected

_SLICE = 0.08  # Seconds. Esc is all that waits for one to end.
_LONGEST_SLICE = 0.5  # Where a redraw is slow, slices grow to match it, but no further than this.
_BETWEEN = 0.001  # Seconds from one to the next.
_EDITS = "OBJECT", "COLLECTION", "ACTION"


class Job:
    """A bake that is under way. Anything else that happens to the file stops it first."""

    def __init__(self, objects: list[Any] | None, scene: Any) -> None:
        self._scene, self._task, self._stack = scene, Task(baking.baking(objects, scene)), ExitStack()
        self._stack.enter_context(preview.held())
        self._stack.callback(_jobs.clear)
        self._ended = time.perf_counter()
        self.is_spoiled = False
        _jobs.append(self)

    @property
    def progress(self) -> float:
        return self._task.progress

    @property
    def status(self) -> str:
        return f"Baking {self.progress:.0%}, Esc to stop"

    @property
    def result(self) -> SimResult | None:
        return self._task.result

    def advance(self) -> bool:
        """Works for a slice, and says whether the bake is done."""
        seconds = min(max(_SLICE, time.perf_counter() - self._ended), _LONGEST_SLICE)
        with ExitStack() as unless_paused:
            unless_paused.push(self._stack)
            with preview.unnoticed(self._scene):
                is_done = self._task.advance(seconds)
                self._ended = time.perf_counter()
            if not is_done:
                unless_paused.pop_all()
        return is_done

    def stop(self) -> None:
        """Takes back all that it has done."""
        with self._stack:
            self._task.close()


_jobs: list[Job] = []


def running() -> Job | None:
    return _jobs[0] if _jobs else None


@persistent
def _stop(*_: object) -> None:
    if job := running():
        job.stop()


@persistent
def _on_update(_: Any, depsgraph: Any) -> None:
    """Only a script or another window can make an edit now."""
    if (job := running()) and preview.is_news() and any(map(depsgraph.id_type_updated, _EDITS)):
        job.is_spoiled = True  # Other handlers are yet to read this depsgraph, so nothing may be deleted.


_HANDLERS = {"depsgraph_update_post": _on_update} | dict.fromkeys(
    ("undo_pre", "redo_pre", "save_pre", "load_pre"), _stop
)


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


class PLAYBAKE_OT_bake(_Scoped):
    """Turn behaviors into keyframes, along with whatever they depend on or damage"""

    bl_idname = "playbake.bake"
    bl_label = "Bake"

    def act(self, context: Any) -> None:
        scene, manager = context.scene, context.window_manager
        preview.evaluate(scene)
        manager.progress_begin(0, 1)
        try:
            with preview.held(), preview.unnoticed(scene):
                result = finish(baking.baking(self.objects(context), scene), manager.progress_update)
        finally:
            manager.progress_end()
        self._conclude(result, scene)

    def invoke(self, context: Any, event: Any) -> Any:
        if bpy.app.background:
            return self.execute(context)
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        preview.evaluate(context.scene)
        self._job: Job | None = None
        if (state := self._advance(context)) == {"RUNNING_MODAL"}:
            self._timer = context.window_manager.event_timer_add(_BETWEEN, window=context.window)
            context.window.cursor_modal_set("WAIT")
            context.window_manager.modal_handler_add(self)
        return state

    def modal(self, context: Any, event: Any) -> Any:
        if event.type == "ESC":
            _stop()
        elif event.type != "TIMER" or preview.is_job_running():
            return {"RUNNING_MODAL"}
        state = {"CANCELLED"}
        try:
            preview.evaluate(context.scene)
            if self._job and self._job is running() and not self._job.is_spoiled:
                state = self._advance(context)
            elif event.type == "ESC":
                self.report({"INFO"}, "Stopped the bake, with nothing changed")
            else:
                self.report({"WARNING"}, "Stopped the bake, since something else changed the file")
        finally:
            if state != {"RUNNING_MODAL"}:
                self.cancel(context)
        return state

    def cancel(self, context: Any) -> None:
        _stop()
        context.window_manager.event_timer_remove(self._timer)
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)
        preview.redraw("WINDOW", "UI")

    def _advance(self, context: Any) -> set[str]:
        try:
            self._job = job = self._job or Job(self.objects(context), context.scene)
            is_done = job.advance()
        except PlaybakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        if is_done:
            self._conclude(job.result, context.scene)
            return {"FINISHED"}
        context.workspace.status_text_set(job.status)
        preview.redraw("UI")
        return {"RUNNING_MODAL"}

    def _conclude(self, result: SimResult | None, scene: Any) -> None:
        outcomes = result.outcomes if result else {}
        preview.forecast(scene).note_bakes(name for name, each in outcomes.items() if not each.actor.spawn)
        instances = sum(each.actor.is_instance and bool(each.actor.spawn) for each in outcomes.values())
        moved = {object_of(node) for node in result.tracks} if result else ()
        counts = {"object": len(moved) - instances, "instance": instances}
        made = [wording.counted(count, noun) for noun, count in counts.items() if count]
        self.report({"INFO"}, f"Baked {wording.listed(made or ['0 objects'])}")
        if result:
            self._warn(result)

    def _warn(self, result: SimResult) -> None:
        misses = (event.object for event in result.events if event.kind is EventKind.MISS)
        if missed := sorted(name for name in misses if not result.outcomes[name].actor.is_fired):
            self.report({"WARNING"}, wording.missing(missed))
        for notice in result.warnings:
            text = wording.warning(notice, result.meters)
            self.report({"INFO" if isinstance(notice.cause, AlsoBaked) else "WARNING"}, text)


class PLAYBAKE_OT_clear(_Scoped):
    """Remove baked keyframes, and put back the animation that was there before"""

    bl_idname = "playbake.clear"
    bl_label = "Clear"

    def act(self, context: Any) -> None:
        before = {obj.name for obj in context.scene.objects if is_parked(obj)}
        names = baking.clear(self.objects(context), scene=context.scene)
        self.report({"INFO"}, f"Cleared {wording.listed(names)}" if names else "Nothing was baked")
        if kept := [obj.name for obj in context.scene.objects if is_parked(obj) and obj.name not in before]:
            self.report({"INFO"}, f"Kept {wording.listed(kept)}, hidden, with your changes for the next bake")


CLASSES = PLAYBAKE_OT_bake, PLAYBAKE_OT_clear


def register() -> None:
    add_handlers(_HANDLERS)


def unregister() -> None:
    _stop()
    remove_handlers(_HANDLERS)
