"""What a kind of behavior has to provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import bpy

from ..motion.core.actor import Law, Settings

if TYPE_CHECKING:
    from .builder import ActorBuilder

Rows = dict[str, list[str]]
"""The settings that apply, as paths from `object.playbake`, under the title of their panel."""

MAIN, MOTION, STYLE, LIMITS, SHOTS = "", "Motion", "Style", "Limits", "Shots"
MODEL, COLLISION, CONSEQUENCES = "Model and Start", "Collision", "Consequences"
PANELS = MOTION, STYLE, LIMITS, SHOTS, MODEL, COLLISION, CONSEQUENCES


class Launcher(NamedTuple):
    """A vector or a number, of which each unit is `scale` units of speed."""

    setting: str
    scale: float = 1.0
    along_nose: bool = False
    """Whether a number counts along the nose, or else along the way that the body leaves."""


class Group(bpy.types.PropertyGroup):
    """A behavior's own settings, and how they become those of its law."""

    def rows(self, shared: Any) -> Rows:
        raise NotImplementedError

    def ammo_rows(self, shared: Any) -> Rows:
        """Those that differ where a turret fires it."""
        return {}

    def freeze(self, shared: Any, builder: "ActorBuilder") -> Settings:
        """Raises a `PlaybakeError` whose text reads on from the object's name."""
        raise NotImplementedError

    def aims(self) -> bool:
        """Whether the shared `target` applies."""
        return True

    def launcher(self) -> Launcher | None:
        """The setting that a launch's velocity or speed comes from, if one does."""
        return None


@dataclass(frozen=True)
class Behavior:
    kind: str
    number: int
    """What files store for `kind`."""
    label: str
    description: str
    icon: str
    group: type[Group]
    law: Law
    falls: bool = False
    """Whether the shared `planet` applies."""
    nose: Callable[[Any], str | None] = lambda size: None
    """Guesses the nose from the model's size along its axes."""
    ammo: Callable[[Any], Any] | None = None
    """Gives the object that it fires copies of, from the shared settings."""

    @property
    def attribute(self) -> str:
        return self.kind.lower()


def own(group: str, *names: str | bool) -> list[str]:
    """Paths into a behavior's group, for those of `names` that are not `False`."""
    return [f"{group}.{name}" for name in names if name]


def aiming(shared: Any) -> list[str]:
    return (
        ["target", "subtarget"]
        if shared.target and (shared.target.type == "ARMATURE" or shared.subtarget)
        else ["target"]
    )


def body(shared: Any) -> list[str]:
    return ["collision_shape", *["radius"] * (shared.collision_shape == "SPHERE"), "ignore"]


def marks(shared: Any) -> list[str]:
    return ["effect", *["effect_time"] * bool(shared.effect), "sound"]
