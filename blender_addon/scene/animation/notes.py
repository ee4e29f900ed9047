"""An action's pose markers and custom properties. A bake's action shows those of the user's."""

from typing import Any

from ..structs import by_name, plain
from ..transaction import Transaction

_MARKER = "marker "


def _notes(action: Any) -> dict[str, Any]:
    """Each by a text that changes with it."""
    if not action:
        return {}
    markers = {f"{_MARKER}{each.frame} {each.name}": each for each in action.pose_markers}
    custom = (name for name in action.keys() if name != "playbake")  # noqa: SIM118
    return markers | {f"{name!r} {plain(action[name], by_name)!r}": name for name in custom}


def differ(bake: Any, mirrored: list[str]) -> bool:
    """Whether the user has changed the notes that a bake's action was given."""
    return _notes(bake).keys() != set(mirrored)


def mirror(source: Any, bake: Any) -> list[str]:
    """Gives a new action the notes of another, and lists them."""
    _merge(source, bake, [])
    return list(_notes(bake))


def carry(bake: Any, source: Any, mirrored: list[str], transaction: Transaction) -> None:
    """Does to the user's action what they have done to the notes on the bake's."""
    saved = transaction.copy(source)
    transaction.delete(saved)
    transaction.on_failure(_restore, saved, source)
    _merge(bake, source, mirrored)


def _restore(saved: Any, action: Any) -> None:
    _merge(saved, action, list(_notes(action)))


def _merge(edited: Any, action: Any, before: list[str]) -> None:
    after, own = _notes(edited), _notes(action)
    for text in (own.keys() & before) - after.keys():
        if text.startswith(_MARKER):
            action.pose_markers.remove(own[text])
        else:
            del action[own[text]]
    for text in (text for text in after if text not in before and text not in own):
        if text.startswith(_MARKER):
            action.pose_markers.new(after[text].name).frame = after[text].frame
        else:
            action[after[text]] = edited[after[text]]
