"""Turning the add-on on and off."""

from typing import Any

import bpy

from . import cli, properties, ui
from .scene.app import add_handlers, remove_handlers
from .scene.upkeep.handlers import HANDLERS

_commands: list[Any] = []


def register() -> None:
    """Blender calls this when the extension is enabled. Calling it again does nothing."""
    if not _commands:
        properties.register()
        add_handlers(HANDLERS)
        ui.register()
        _commands.append(bpy.utils.register_cli_command("playbake", cli.main))


def unregister() -> None:
    if _commands:
        bpy.utils.unregister_cli_command(_commands.pop())
        ui.unregister()
        remove_handlers(HANDLERS)
        properties.unregister()
