"""What a kind of behavior has to provide."""

from dataclasses import dataclass
from random import Random
from typing import NamedTuple

import bpy

from ..motion.causes import Setting
from ..motion.core.actor import AnyActor, Law, Settings
from ..motion.core.view import View
from ..motion.errors import PlaybakeError
from ..motion.numeric.vectors import Array
from ..scene.records import Posing
from .references import References
from .rows import Rows
from .shared import SharedSettings


class Launcher(NamedTuple):
    """A vector or a number, of which each unit is `scale` units of speed."""

    setting: Setting
    scale: float = 1.0
    along_nose: bool = False
    """Whether a number counts along the nose, or else along the way that the body leaves."""


class SalvoUses(NamedTuple):
    """Which of a salvo's settings a flight has a use for."""

    fans: bool
    is_aimed: bool
    has_hit_frame: bool


class Group(bpy.types.PropertyGroup):
    """A behavior's own settings, and how they become those of its law."""

    def rows(self, shared: SharedSettings) -> Rows:
        raise NotImplementedError

    def ammo_rows(self, shared: SharedSettings) -> Rows:
        """Those that differ where a turret fires it."""
        return {}

    def freeze(self, shared: SharedSettings, references: References) -> Settings:
        """Raises a `PlaybakeError` whose text reads on from the object's name."""
        raise NotImplementedError

    def aims(self) -> bool:
        """Whether the shared `target` applies."""
        return True

    def activity(self) -> str:
        """A word for what it does, where that says more than the behavior's name."""
        return ""

    def flees(self) -> bool:
        return False

    def aim(self) -> None:
        """Has it go for the shared `target`."""

    def launch_settings(self, shared: SharedSettings) -> tuple[str, ...]:
        """The settings that give a push at the start. A new cue has them at 0, so as not to jump."""
        return ()

    def launcher(self) -> Launcher | None:
        """The setting that a launch's velocity or speed comes from, if one does."""
        return None

    def fired(self) -> bpy.types.Object | None:
        """The object that it fires copies of."""
        return None

    def law(self) -> Law | None:
        """That which its settings call for, where that is not its behavior's."""
        return None

    def places(
        self, actor: AnyActor, view: View, others: Array, count: int, radius: float, random: Random
    ) -> tuple[Array, Array]:
        """Where up to so many copies of it can start, within a radius, and the way up at each."""
        raise PlaybakeError("cannot be scattered, which only walkers can: set Radius to 0")

    def armature(self) -> bpy.types.Object | None:
        """The one whose bones its settings choose among."""
        return None

    def flinches(self) -> bool:
        """Whether a hit changes its pose."""
        return False

    def loop(self) -> bpy.types.Action | None:
        """The action that its rig or its shape keys repeat throughout."""
        return None

    def filmed(self) -> list[bpy.types.Object]:
        """What a camera keeps in the picture beside its target."""
        return []

    def posing(self) -> Posing | None:
        return None

    def turned_parts(self) -> list[bpy.types.Object]:
        """Returns the children that the behavior turns, such as a barrel or wheels."""
        return []

    def salvo_uses(self, shared: SharedSettings) -> SalvoUses | None:
        """`None` unless it can be the model of a salvo."""
        return None

    def marks(self) -> bpy.types.Collection | None:
        """The route whose marks it passes on the frames that they name."""
        return None

    def takes_marks(self) -> bool:
        return False

    def retarget(self, shots: bpy.types.Collection) -> None:
        """Its target was a salvo, and has become some objects."""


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
    stands: bool = True
    """Whether it keeps its top up. Its copies then fan out level, and else in a cone."""

    @property
    def attribute(self) -> str:
        return self.kind.lower()
