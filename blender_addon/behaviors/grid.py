"""The grid mover's properties and panel rows."""

from collections.abc import Iterator

from ..motion.grid import moves
from ..motion.grid.law import LAW
from ..motion.grid.settings import Grid, GridControl, OnArrive
from ..scene.records import plain
from . import props, rows
from .base import Behavior, Group
from .clips import Clips
from .references import References
from .rows import CLIPS, COLLISION, HEALTH, MAIN, STEPS, Rows
from .shared import SharedSettings


class GridSettings(Clips, Group):
    control: props.choice(
        "Control",
        "What decides where it goes",
        {
            GridControl.MOVES: "The typed moves",
            GridControl.CHASE: "The shortest free way to the cell beside the target",
        },
        GridControl.MOVES,
    )
    moves: props.text(
        "Moves", "R, L, U and D step along +X, -X, +Y and -Y, a dot waits, and a number repeats", "R3 U2"
    )
    cell_size: props.distance("Cell Size", "Length of one move", 1, 10, min=0.01)
    move_time: props.seconds("Move Time", "Time that one move takes", 0.1, 2, min=0.01)
    pause: props.seconds("Pause", "Time that it rests after each move", 0, 2)
    use_turning: props.switch("Turn", "Turn its nose the way it goes")
    bump: props.fraction("Bump", "Fraction of a cell that it lunges and returns when it is blocked", 0.2)
    step_height: props.distance(
        "Step Height", "How far up or down it follows the ground from cell to cell, or 0 to stay level", 0, 2
    )
    on_arrive: props.choice(
        "On Arrive",
        "What it does at the end of its moves, or beside its target",
        {
            OnArrive.STAY: "Stand still",
            OnArrive.VANISH: "Disappear",
            OnArrive.ATTACK: "Bump the target each turn",
        },
        OnArrive.STAY,
    )

    def rows(self, shared: SharedSettings) -> Rows:
        return {
            MAIN: [*self._control(shared), "grid.cell_size", "grid.move_time"],
            STEPS: ["grid.use_turning", "grid.pause", "grid.bump", "grid.step_height", "grid.on_arrive"],
            CLIPS: [*self.clip_rows("grid")],
            COLLISION: ["ignore"],
            HEALTH: ["damage"],
        }

    def _control(self, shared: SharedSettings) -> Iterator[str]:
        yield "grid.control"
        if GridControl[self.control] is GridControl.MOVES:
            yield "grid.moves"
        if self.aims():
            yield from rows.target(shared)

    def aims(self) -> bool:
        return GridControl[self.control] is GridControl.CHASE or OnArrive[self.on_arrive] is OnArrive.ATTACK

    def freeze(self, shared: SharedSettings, references: References) -> Grid:
        references.play(shared, choice := self.choice())
        control = GridControl[self.control]
        return Grid(
            control=control,
            moves=moves.parse(self.moves) if control is GridControl.MOVES else (),
            cell_size=plain(self.cell_size),
            move_time=plain(self.move_time),
            pause=plain(self.pause),
            use_turning=self.use_turning,
            bump=plain(self.bump),
            on_arrive=OnArrive[self.on_arrive],
            step_height=plain(self.step_height),
            has_clips=bool(choice.actions),
        )


BEHAVIOR = Behavior(
    "GRID",
    5,
    "Grid Mover",
    "Move a cell at a time, by typed moves or after a target",
    "MESH_GRID",
    GridSettings,
    LAW,
)
