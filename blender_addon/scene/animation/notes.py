"""Keeps an action's "notes", which are its pose markers and custom properties, in sync with its bake's."""

from typing import Any

from ..structs import by_name, plain
from ..transaction import Transaction

_MARKER = "marker "


def _notes(action: Any) -> dict[str, Any]:
    """Returns each marker, and each custom property's name, under a text that changes with its value."""
    if not action:
        return {}
    markers = {f"{_MARKER}{marker.frame} {marker.name}": marker for marker in action.pose_markers}
    custom = (name for name in action.keys() if name != "playbake")  # noqa: SIM118
    return markers | {f"{name!r} {plain(action[name], by_name)!r}": name for name in custom}


def differ(bake: Any, mirrored: list[str]) -> bool:
    """Returns whether the user has changed the notes that were mirrored to a bake's action."""
    return _notes(bake).keys() != set(mirrored)


def mirror(source: Any, bake: Any) -> list[str]:
    """Copies the source's notes to a new bake action, and returns their texts for the ledger."""
    _merge(source, bake, [])
    return list(_notes(bake))


def carry(bake: Any, source: Any, mirrored: list[str], transaction: Transaction) -> None:
    """Applies the user's changes to the bake's notes to the source action."""
    saved = transaction.copy(source)
    transaction.delete(saved)
    transaction.on_failure(_restore, saved, source)
    _merge(bake, source, mirrored)


def _restore(saved: Any, action: Any) -> None:
    _merge(saved, action, list(_notes(action)))


def _merge(edited: Any, action: Any, before: list[str]) -> None:
    """Applies the difference from `before` to the notes of `edited` to an action."""
    after = _notes(edited)
    current = _notes(action)
    for text in (current.keys() & before) - after.keys():
        if text.startswith(_MARKER):
            action.pose_markers.remove(current[text])
        else:
            del action[current[text]]
    for text in (text for text in after if text not in before and text not in current):
        if text.startswith(_MARKER):
            action.pose_markers.new(after[text].name).frame = after[text].frame
        else:
            action[after[text]] = edited[after[text]]
