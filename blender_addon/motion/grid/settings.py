"""A grid mover's settings. The values of the choices are what files store."""

from dataclasses import dataclass
from enum import Enum
from typing import Self

from ..core.actor import Settings
from .moves import Cell


class GridControl(Enum):
    MOVES = 0
    CHASE = 1


class OnArrive(Enum):
    STAY = 0
    VANISH = 1
    ATTACK = 2


@dataclass(frozen=True, eq=False)
class Grid(Settings):
    control: GridControl
    moves: tuple[tuple[Cell, int], ...]
    cell_size: float
    move_time: float
    pause: float
    use_turning: bool
    bump: float
    on_arrive: OnArrive
    step_height: float
    has_clips: bool

    def continues(self, earlier: Self) -> bool:
        return (self.cell_size, self.step_height) == (earlier.cell_size, earlier.step_height)

    @property
    def period(self) -> float:
        """The time from one turn to the next."""
        return self.move_time + self.pause
