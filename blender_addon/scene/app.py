"""The running Blender: its handlers, and what it is busy with."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import bpy

Handlers = Mapping[str, Callable[..., None]]
"""By the names of their lists in `bpy.app.handlers`."""


def add_handlers(handlers: Handlers) -> None:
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
    return threading.current_thread() is threading.main_thread()


def is_dragging() -> bool:
    """Whether a tool is under way that holds on to objects or keys."""
    running = (op for window in bpy.context.window_manager.windows for op in window.modal_operators)  # type: ignore[union-attr]
    return any(op and op.bl_idname.startswith(("TRANSFORM", "GIZMO", "GRAPH", "POSE")) for op in running)
