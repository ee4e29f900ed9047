"""Cycles shows black behind more layers of smoke than its Transparent bounces allow.

A bake raises Blender's default while its smoke is in the scene. Any other number is the user's choice.
"""

from typing import Any

from ..records import record
from ..transaction import Transaction

_DEFAULT = 8
_ENOUGH = 256  # A trail is two layers, and those of a salvo all meet at its target.


def allow(scene: Any, transaction: Transaction) -> None:
    if _swap(scene, _DEFAULT, _ENOUGH, transaction):
        transaction.set(scene.playbake, "has_raised_bounces", True)


def restore(scene: Any, transaction: Transaction) -> None:
    if (entry := record(scene)) and entry.has_raised_bounces:
        transaction.set(entry, "has_raised_bounces", False)
        _swap(scene, _ENOUGH, _DEFAULT, transaction)


def _swap(scene: Any, old: int, new: int, transaction: Transaction) -> bool:
    cycles = getattr(scene, "cycles", None)  # Cycles is an add-on, and may be turned off.
    if not cycles or cycles.transparent_max_bounces != old:
        return False
    transaction.set(cycles, "transparent_max_bounces", new)
    return True
