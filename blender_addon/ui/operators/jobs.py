"""Operators that may take long. From a button they work in slices, and Esc stops them."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.app.handlers import persistent

from ...motion.errors import PlaybakeError
from ...motion.work import Task, Work, finish
from ...scene.app import add_handlers, remove_handlers
from .. import preview
from ..slices import Slicer
from .base import Operator

_SLICE = 0.08  # The fewest seconds in a slice. Esc is all that waits for one to end.
_BETWEEN = 0.001  # Seconds from one slice to the next.
_EDITS = "OBJECT", "COLLECTION", "ACTION"


class Job:
    """Work that is under way. Anything else that happens to the file stops it first."""

    def __init__(self, work: Work[Any], scene: Any, verb: str) -> None:
        self.task = Task(work)
        self.is_spoiled = False
        self._scene = scene
        self._verb = verb
        self._slicer = Slicer(_SLICE)
        self._stack = ExitStack()
        self._stack.enter_context(preview.held())
        self._stack.callback(_jobs.clear)
        _jobs.append(self)

    @property
    def progress(self) -> float:
        return self.task.progress

    @property
    def status(self) -> str:
        return f"{self._verb} {self.progress:.0%}, Esc to stop"

    def advance(self) -> bool:
        """Works for a slice, and returns whether the work is done."""
        with ExitStack() as unless_paused:
            unless_paused.push(self._stack)
            with preview.unnoticed(self._scene):
                is_done = self.task.advance(self._slicer.begin())
                self._slicer.end(goes_on=True)
            if not is_done:
                unless_paused.pop_all()
        return is_done

    def stop(self) -> None:
        """Takes back all that the work has done."""
        with self._stack:
            self.task.close()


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


class Sliced(Operator):
    """`work` does the long part, and may not keep the context. `conclude` gets its result."""

    verb = "Working"
    noun = "the work"
    kept = ""
    """What stopping the work no longer takes back, if anything."""

    def work(self, context: Any, is_interactive: bool) -> Work[Any]:
        raise NotImplementedError

    def conclude(self, context: Any, result: Any) -> None:
        raise NotImplementedError

    def act(self, context: Any) -> None:
        manager = context.window_manager
        preview.evaluate(context.scene)
        work = self.work(context, is_interactive=False)
        manager.progress_begin(0, 1)
        try:
            with preview.held(), preview.unnoticed(context.scene):
                result = finish(work, manager.progress_update)
        finally:
            manager.progress_end()
        self.conclude(context, result)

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
                self.report({"INFO"}, f"Stopped {self.noun}, with {self.kept or 'nothing changed'}")
            else:
                self.report({"WARNING"}, f"Stopped {self.noun}, since something else changed the file")
        finally:
            if state != {"RUNNING_MODAL"}:
                self.cancel(context)
        return {"FINISHED"} if self.kept and state == {"CANCELLED"} else state  # What was kept can be undone.

    def cancel(self, context: Any) -> None:
        _stop()
        context.window_manager.event_timer_remove(self._timer)
        if context.window:
            context.window.cursor_modal_restore()
            context.workspace.status_text_set(None)
        preview.redraw("WINDOW", "UI")

    def _advance(self, context: Any) -> set[str]:
        try:
            self._job = job = self._job or Job(
                self.work(context, is_interactive=True), context.scene, self.verb
            )
            if job.advance():
                self.conclude(context, job.task.result)
                return {"FINISHED"}
        except PlaybakeError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        context.workspace.status_text_set(job.status)
        preview.redraw("UI")
        return {"RUNNING_MODAL"}


def register() -> None:
    add_handlers(_HANDLERS)


def unregister() -> None:
    _stop()
    remove_handlers(_HANDLERS)
