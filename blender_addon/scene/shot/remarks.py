"""What the user has to be told about the data-blocks of a shot that has moved."""

from enum import Enum, auto


class Remark(Enum):
    COPIED = auto()
    """Its action was copied, since something else needs it as it was."""
    FLATTENED = auto()
    """Its modifiers have become keys."""
    SIMULATED = auto()
    """Blender simulates it anew."""
    STRETCHED = auto()
    """It is locked, so its old keys were stretched."""
    CAMERA = auto()
    """It is a camera that could not stay in real time."""
    # The others could not be moved.
    RUNNING = auto()
    """A modifier or an extrapolation runs through the start of a shift."""
    IN_EFFECT = auto()
    """It also plays in an effect that restarts."""
    LOCKED = auto()
    """It is the trail or the instances of a locked bake."""
    OWN_CLOCK = auto()
    """It plays by the scene's frame."""
    ELSEWHERE = auto()
    """Another scene uses it."""
    LINKED = auto()
