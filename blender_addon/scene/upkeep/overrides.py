"""Keeps the settings and properties that Blender would drop from a library override on saving or loading."""

from collections.abc import Iterator
from typing import Any

import bpy

from ..animation import channels
from ..animation.original import OriginalAnimation
from ..records import is_generated, record
from . import unless_newer


def _overrides() -> Iterator[Any]:
    return (obj for obj in bpy.data.objects if obj.override_library and record(obj))


def expose_settings() -> None:
    """Creates each group of settings on the linked object, by reading it. Blender 5 compares no others."""
    for obj in _overrides():
        if not is_generated(obj) and (reference := obj.override_library.reference):
            for prop in obj.playbake.bl_rna.properties:
                getattr(reference.playbake, prop.identifier)
            for cue in reference.playbake.cues:
                for prop in cue.bl_rna.properties:
                    getattr(cue, prop.identifier)


def restore_properties(scene: Any) -> None:
    """Adds baked custom properties such as `distance_walked` again, if the linked object lacks them."""
    for obj in _overrides():
        with unless_newer:
            for path, entry in OriginalAnimation(obj, scene, scene.view_layers[0]).ledger.paths.items():
                if entry["rest"] is None and channels.get(obj, path) is None:
                    channels.put(obj, path, [0.0] * len(entry["counts"]))
