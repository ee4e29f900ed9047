"""What a preset has to provide, and what several share."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..behaviors import effects
from ..behaviors.settings import ObjectSettings
from .model import Model
from .noses import Nose


class Preset(NamedTuple):
    number: int
    """What a key map or a redo stores for it."""
    kind: str
    description: str
    icon: str
    set_up: Callable[[Model, ObjectSettings], Iterator[str]]
    """Changes the settings, whose nose is set, and tells each guess in a few words."""
    nose: Callable[[Model], Nose | None] = lambda model: None
    """A guess that holds only for this use."""
    actor: Callable[[Model], Any] = lambda model: model.obj
    """The object that gets the behavior, which may be a part of the model."""
    whole: Callable[[Model], Any] | None = None
    """The model that is meant, where a click may have selected only a part of one."""


def dress(shared: ObjectSettings, effect: str, length: float, model: Model) -> None:
    """An effect that it has already stays."""
    if not shared.effect:
        effects.set_up(shared, "effect", effects.build(effect, length, model.index.scene))
