"""Writes the timeline marker at each hit."""

from collections.abc import Iterable
from typing import Any

from ..generated.inventory import Identity
from ..transaction import Transaction
from .factory import ObjectFactory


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
    """Updates a marker, and keeps any name or offset that the user has given it."""
    entry = marker.playbake
    marker.frame += frame - entry.frame
    entry.frame = frame
    if marker.name == entry.name:
        marker.name = name
        entry.name = marker.name


def remove(scene: Any, markers: Iterable[Any], transaction: Transaction) -> None:
    """Removes markers, except any that has a camera or that the user has moved or renamed."""
    for marker in markers:
        if not marker.camera and (marker.name, marker.frame) == (marker.playbake.name, marker.playbake.frame):
            transaction.on_success(scene.timeline_markers.remove, marker)
