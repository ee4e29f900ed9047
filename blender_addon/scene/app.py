"""Adds and removes Blender's handlers, and tells what the running Blender is busy with."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import bpy

Handlers = Mapping[str, Callable[..., None]]
"""Functions by the name of their list in `bpy.app.handlers`."""

_is_main = ContextVar("is_main", default=False)
"""True only on Blender's main thread, which adds the handlers. Other threads have their own context."""


def add_handlers(handlers: Handlers) -> None:
    _is_main.set(True)
    for name, handler in handlers.items():
        getattr(bpy.app.handlers, name).append(handler)


def remove_handlers(handlers: Handlers) -> None:
    for name, handler in handlers.items():
        if handler in (listed := getattr(bpy.app.handlers, name)):
            listed.remove(handler)


@contextmanager
def frame_handlers_muted() -> Iterator[None]:
    """Turns off all frame handlers, since a script's handler may edit the file when we change the frame."""
    lists: tuple[Any, ...] = bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post
    saved = [list(handlers) for handlers in lists]
    for handlers in lists:
        handlers.clear()
    try:
        yield
    finally:
        for handlers, muted in zip(lists, saved, strict=True):
            handlers[:0] = muted


def is_main_thread() -> bool:
    """Returns whether this is the main thread. Renders and some exports call handlers from another."""
    return _is_main.get()


def is_dragging() -> bool:
    """Returns whether a modal tool is running that holds pointers to objects or keys."""
    running = (op for window in bpy.context.window_manager.windows for op in window.modal_operators)  # type: ignore[union-attr]
    return any(op and op.bl_idname.startswith(("TRANSFORM", "GIZMO", "GRAPH", "POSE")) for op in running)
