"""What a law says of its actors. The code round the laws asks this, and never which kind they are."""

from dataclasses import dataclass
from enum import IntEnum, auto


class Wait(IntEnum):
    """Whose motion an actor needs, beside that of its own targets and parents."""

    NOBODY = auto()
    PEERS = auto()
    """All the actors of its law, which are simulated as one."""
    OBSTACLES = auto()
    """Every actor that is an obstacle."""


@dataclass(frozen=True)
class Traits:
    waits_for: Wait
    is_obstacle: bool = True
    """It blocks sight, and any flight can hit it. If not, only what aims at it can."""
    travels: bool = True
    """It leaves its place. If not, it only turns: what aims at it need not wait for it, and it stands in
    the way of those that travel."""
    leaves_parent: bool = False
    """Once it has started, it outlives its parent."""
    resumes: bool = False
    """It runs only up to the horizon, and goes on from its memory in the next round."""
