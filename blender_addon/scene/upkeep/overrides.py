"""What Blender would drop from a library override as it saves and opens a file."""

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
    """Blender 5 compares only the groups of settings that the linked object has. Reading one makes it."""
    for obj in _overrides():
        if not is_generated(obj) and (reference := obj.override_library.reference):
            for each in obj.playbake.bl_rna.properties:
                getattr(reference.playbake, each.identifier)


def restore_properties(scene: Any) -> None:
    """An override keeps no custom property that the linked object lacks, such as `distance_walked`."""
    for obj in _overrides():
        with unless_newer:
            for path, entry in OriginalAnimation(obj, scene, scene.view_layers[0]).ledger.paths.items():
                if entry["rest"] is None and channels.get(obj, path) is None:
                    channels.put(obj, path, [0.0] * len(entry["counts"]))
