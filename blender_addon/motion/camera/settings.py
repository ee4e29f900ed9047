"""A camera's settings."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from ..core.actor import Needs, Settings
from ..node import Bone, Posable
from ..numeric.vectors import Array

LENS = "data.lens"
FOCUS = "data.dof.focus_distance"


class CameraMode(Enum):
    CHASE = 0
    WATCH = 1


class Optics(NamedTuple):
    """A camera's own data, as the user has set it. Lengths on the sensor are in millimeters."""

    half_sensor: Array
    """Half the width and half the height of the part of the sensor that is rendered."""
    shift: Array
    """The middle of that part."""
    frames: Array
    lenses: Array
    """The focal length on each of the `frames`."""
    focus: float | None
    """The focus distance, if the picture depends on that."""
    clip_start: float


@dataclass(frozen=True, eq=False)
class Camera(Settings):
    mode: CameraMode
    offset: Array
    target: Posable
    subjects: tuple[Posable, ...]
    """What it keeps in the picture beside its target."""
    movers: tuple[str, ...]
    """The objects that the target and the subjects are, or are shots of."""
    jolters: tuple[str, ...]
    """The actors whose hits may shake it."""
    smoothing: float
    fill: float
    use_clear_view: bool
    shake: float
    optics: Optics

    def needs(self, start: float) -> Needs:
        bones = [self.target] if isinstance(self.target, Bone) else []
        return Needs(references=(*self.movers, *bones), viewed=(*self.movers, *self.jolters))
