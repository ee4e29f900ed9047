"""The grid mover's settings."""

from typing import TYPE_CHECKING, Any

from ..motion.grid import law as grid
from ..motion.grid import moves
from . import props
from .base import COLLISION, CONSEQUENCES, MAIN, MOTION, STYLE, Behavior, Group, Rows, aiming, own

if TYPE_CHECKING:
    from .builder import ActorBuilder


class GridSettings(Group):
    control: props.choice(
        "Control",
        "What decides where it goes",
        [
            ("MOVES", "Moves", "The typed moves", 0),
            ("CHASE", "Chase", "The shortest free way to the cell beside the target", 1),
        ],
        "MOVES",
    )
    moves: props.text(
        "Moves", "R, L, U and D step along +X, -X, +Y and -Y, a dot waits, and a number repeats", "R3 U2"
    )
    cell_size: props.distance("Cell Size", "Length of one move", 1, 10, min=0.01)
    move_time: props.seconds("Move Time", "Time that one move takes", 0.1, 2, min=0.01)
    pause: props.seconds("Pause", "Time that it rests after each move", 0, 2)
    use_turning: props.switch("Turn", "Turn its nose the way it goes")
    bump: props.fraction("Bump", "Share of a cell that it lunges and returns when it is blocked", 0.2)
    on_arrive: props.choice(
        "On Arrive",
        "What it does at the end of its moves, or beside its target",
        [
            ("STAY", "Stay", "Stand still", 0),
            ("VANISH", "Vanish", "Disappear", 1),
            ("ATTACK", "Attack", "Bump the target each turn", 2),
        ],
        "STAY",
    )

    def rows(self, shared: Any) -> Rows:
        typed = own("grid", self.control == "MOVES" and "moves")
        return {
            MAIN: [
                "grid.control",
                *typed,
                *aiming(shared) * self.aims(),
                *own("grid", "cell_size", "move_time"),
            ],
            MOTION: own("grid", "pause", "on_arrive"),
            STYLE: own("grid", "use_turning", "bump"),
            COLLISION: ["ignore"],
            CONSEQUENCES: ["damage"],
        }

    def aims(self) -> bool:
        return self.control == "CHASE" or self.on_arrive == "ATTACK"

    def freeze(self, shared: Any, builder: "ActorBuilder") -> grid.Grid:
        return props.freeze(grid.Grid, self, moves=moves.parse(self.moves) if self.control == "MOVES" else ())


BEHAVIOR = Behavior(
    "GRID",
    5,
    "Grid Mover",
    "Move a cell at a time, by typed moves or after a target",
    "MESH_GRID",
    GridSettings,
    grid.LAW,
)
