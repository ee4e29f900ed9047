"""The running Blender: its handlers, and what it is busy with."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import bpy

Handlers = Mapping[str, Callable[..., None]]
"""By the names of their lists in `bpy.app.handlers`."""

_is_main = ContextVar("is_main", default=False)
"""True only where handlers are added, which is Blender's main thread. Any other has a context of its own."""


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
    """A script's handler takes each change of frame for the user's, and may change the file for it."""
    lists: tuple[Any, ...] = bpy.app.handlers.frame_change_pre, bpy.app.handlers.frame_change_post
    held = [list(each) for each in lists]
    for each in lists:
        each.clear()
    try:
        yield
    finally:
        for each, handlers in zip(lists, held, strict=True):
            each[:0] = handlers


def is_main_thread() -> bool:
    """Renders and some exports call the handlers from a thread of their own."""
    return _is_main.get()


def is_dragging() -> bool:
    """Whether a tool is under way that holds on to objects or keys."""
    running = (op for window in bpy.context.window_manager.windows for op in window.modal_operators)  # type: ignore[union-attr]
    return any(op and op.bl_idname.startswith(("TRANSFORM", "GIZMO", "GRAPH", "POSE")) for op in running)
