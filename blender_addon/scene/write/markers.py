"""The timeline marker at each hit."""

from collections.abc import Iterable
from typing import Any

from ..generated.inventory import Identity
from ..transaction import Transaction
from .generated import ObjectFactory


def place(factory: ObjectFactory, identity: Identity, name: str, frame: int) -> None:
    markers = factory.scene.timeline_markers
    if marker := factory.inventory.blocks.get(identity):
        factory.transaction.on_success(_follow, marker, name, frame)
    else:
        marker = markers.new(name, frame=frame)
        factory.transaction.on_failure(markers.remove, marker)
        marker.select = False
        identity.stamp(marker.playbake, marker.name)
        marker.playbake.frame = frame
    factory.used.add(marker)


def _follow(marker: Any, name: str, frame: int) -> None:
    """It keeps a name that the user gave it, and as many frames from its hit as they moved it."""
    entry = marker.playbake
    marker.frame += frame - entry.frame
    entry.frame = frame
    if marker.name == entry.name:
        marker.name = name
        entry.name = marker.name


def remove(scene: Any, some: Iterable[Any], transaction: Transaction) -> None:
    """One that has a camera, or that was moved or renamed, stays for the next bake."""
    for marker in some:
        if not marker.camera and (marker.name, marker.frame) == (marker.playbake.name, marker.playbake.frame):
            transaction.on_success(scene.timeline_markers.remove, marker)
