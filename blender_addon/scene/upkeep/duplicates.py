"""Gives a duplicate of a baked object what it would have had without the bake.

Alt+D shares the bake, where only the user's action should be shared. Shift+D and a Full Copy of a scene copy
the bake, but not the user's action that it points at.
"""

import uuid
from functools import cache
from typing import Any

import bpy

from ..animation import ledger
from ..animation.actions import Clip, clip_of, play
from ..generated.inventory import Inventory, disown
from ..records import is_generated
from . import unless_newer


def separate() -> None:
    """Disowns the duplicates of generated things, and gives each duplicate of a baked object its own bake."""
    disown(Inventory().duplicates)
    baked = [obj for obj in bpy.data.objects if obj.animation_data and ledger.text(obj.animation_data.action)]
    played: set[Any] = set()
    bakes: set[tuple[str, Any]] = set()
    copy_of = cache(_copy_with_fake_user)
    for obj in sorted(baked, key=lambda obj: obj.session_uid):  # Originals come before their duplicates.
        clip = clip_of(obj.animation_data)
        if not (clip and clip.is_editable) or is_generated(obj):
            continue
        action: Any = clip.action
        source = action.playbake.source
        is_shared = action in played
        is_copied = source and (ledger.text(action), source) in bakes
        played.add(action)
        bakes.add((ledger.text(action), source))
        if is_shared or is_copied:
            with unless_newer:
                book = ledger.load(action, obj.name)
                if is_shared:
                    action = action.copy()
                    play(obj.animation_data, Clip(action, clip.slot))
                elif not source.library:
                    source = copy_of(source)
                    book.shields = True
                book.duplicate = uuid.uuid4().hex
                ledger.store(action, book, source)


def _copy_with_fake_user(action: Any) -> Any:
    copy = action.copy()
    copy.use_fake_user = True
    return copy
