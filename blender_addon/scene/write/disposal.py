"""Deletes a generated object, or parks it out of sight until a bake needs it again."""

import json
from collections.abc import Iterable
from typing import Any

import bpy

from ..generated import nodes
from ..generated.claims import sound_strip
from ..generated.inventory import bake_of, baseline, made_with, update_baseline
from ..records import is_generated
from ..transaction import Transaction


def delete(obj: Any, transaction: Transaction) -> None:
    """Deletes a generated object, with the data-blocks that were made for it."""
    transaction.delete(obj)
    transaction.on_success(release, made_with(obj), transaction)
    if bake := bake_of(obj):
        transaction.on_success(release, [bake.action], transaction)


def release(blocks: Iterable[Any], transaction: Transaction) -> None:
    """Deletes generated data-blocks once they are unused, unless they are edited or have a fake user."""
    for block in (block for block in blocks if block and not block.library):
        if isinstance(block, bpy.types.Collection):
            release((row.block for row in block.playbake.made), transaction)  # type: ignore[attr-defined]
        elif nodes.is_stamped(block) and transaction.once(_is_edited, block):
            block.use_fake_user = True
        elif nodes.is_stamped(block) and block.playbake.group:
            transaction.release(block.playbake.group)
        if not block.use_fake_user:
            transaction.release(block)


def _is_edited(block: Any, _: Transaction) -> bool:
    return nodes.is_edited(block)


def park(obj: Any) -> None:
    """Hides an object that no bake needs, and that has to stay for the user's sake."""
    hidden = [path for path in ("hide_viewport", "hide_render") if not getattr(obj, path)]
    for path in hidden:
        setattr(obj, path, True)
    if (strip := sound_strip(obj)) and not strip.mute:
        strip.mute = True
        hidden.append("sound")
    update_baseline(obj, hidden=[*baseline(obj).get("hidden", ()), *hidden])


def is_parked(obj: Any) -> bool:
    return is_generated(obj) and "hidden" in baseline(obj)


def unpark(obj: Any) -> None:
    values = baseline(obj)
    for path in values.pop("hidden", ()):
        if path != "sound":
            setattr(obj, path, False)
        elif strip := sound_strip(obj):
            strip.mute = False
    obj.playbake.given = json.dumps(values)
