"""One grid mover: its cells, its state in the game, and the output that its moves make."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np

from ..collision.world import CollisionFilter
from ..core.actor import Actor, Outcome
from ..core.output import DISTANCE, LOCATION, ROTATION, Output
from ..core.time_map import Clock
from ..core.view import View
from ..node import object_of
from ..numeric.quaternions import from_matrix, from_rotation_vector, multiply
from ..numeric.spline import interpolate
from ..numeric.vectors import UP, Array, length, transform_point, transform_vector
from ..tolerances import INSTANT
from .board import ABOVE, Board, Lattice
from .levels import Levels
from .moves import Cell, neighbor
from .settings import Grid

_DEEPEST = 1e4  # Ground that is further down than this does not count.
_DEPTH_DIGITS = 3  # Decimals to which a lattice's depth is rounded, so that like movers share a lattice.
_CORNER_DIGITS = 4  # Decimals to which its corner is rounded, for the same reason.
_UPRIGHT = 1e-6  # A nose that leans less than this from the vertical has no heading.
_STRAIGHT = 1e-6  # A smaller change of velocity is only rounding, and needs no key.


class Mover:
    def __init__(self, actor: Actor[Grid], view: View, meets: CollisionFilter, board: Board) -> None:
        self.actor = actor
        self.grid = actor.settings
        self.outcome = Outcome(actor)
        self.sequels = list(actor.sequels)
        """The phases that are yet to come."""
        self.dies_at = min(view.death(actor.name), actor.stop)
        """When the mover leaves the board, by its destruction or for another law."""
        self.matrix, _ = actor.start_pose(view)
        lattice, self.home = _lattice(actor, self.matrix, view, meets)
        if self.grid.step_height and lattice.depth:
            lattice = _stepped(lattice, self.home, actor, view, board.stepped)
        self.lattice = board.shared(lattice)
        self.script = _steps(self.grid)
        self.take_on(actor, actor.start, view, board)

        self.cell = self.home
        self.claim: CellClaim | None = None
        self.waits_for = ""
        self.matters_until = -np.inf
        """The last time at which this mover makes a difference to another."""
        nose = transform_vector(self.matrix, actor.nose)
        yaw = math.atan2(nose[1], nose[0]) if math.hypot(nose[0], nose[1]) > _UPRIGHT else math.pi / 2
        self._keys = [(actor.start, *map(float, self.cell), yaw, self.level(self.cell))]
        """Rows of a time, an x and a y in cells, a yaw and a level."""

    def take_on(self, phase: Actor[Grid], time: float, view: View, board: Board) -> None:
        """Has the mover play by a phase's settings from a turn at `time`. The same moves go on."""
        if phase.settings.moves != self.grid.moves:
            self.script = _steps(phase.settings)
        self.grid = phase.settings
        self.goal = phase.target
        self.target = object_of(phase.target)
        self.outcome.cue = phase.cue
        # A search may pass through the target, since the mover stops once it bumps into that.
        passes = self.lattice.meets.passes | view.hierarchy.parts(self.target)
        self.search_lattice = board.shared(self.lattice._replace(meets=CollisionFilter(passes)))
        self.since = time
        self.turns = 0
        self.arrived = False

    @property
    def next_turn(self) -> float:
        return self.since + self.turns * self.grid.period

    def is_on_board(self, time: float) -> bool:
        return self.claim is not None and self.claim.until > time and time <= self.dies_at

    def point(self, cell: Cell) -> tuple[float, float, float]:
        x, y, z = self.lattice.corner
        return x + cell[0] * self.lattice.size, y + cell[1] * self.lattice.size, z + self.level(cell)

    def level(self, cell: Cell) -> float:
        levels = self.lattice.levels
        return float(np.nan_to_num(levels.at(np.array(cell)))) if levels else 0.0

    def go(self, time: float, direction: Cell, lunge: bool) -> None:
        """Adds the keys of a step, or of a lunge and return."""
        last_time, x, y, last_yaw, level = self._keys[-1]
        if time > last_time + INSTANT:
            self._keys.append((time, x, y, last_yaw, level))
        yaw = last_yaw
        if self.grid.use_turning:
            yaw += math.remainder(math.atan2(direction[1], direction[0]) - yaw, math.tau)
        if lunge:
            reached = x + direction[0] * self.grid.bump, y + direction[1] * self.grid.bump
            self._keys.append((time + self.grid.move_time / 2, *reached, (yaw + last_yaw) / 2, level))
        else:
            self.cell = neighbor(self.cell, direction)
        self._keys.append((time + self.grid.move_time, *self.cell, yaw, self.level(self.cell)))

    def output(self, clock: Clock) -> Output:
        """Returns keys on each whole frame, and between frames wherever the velocity changes."""
        keys = np.array(self._keys)
        slopes = np.diff(keys[:, 1:], axis=0) / np.diff(keys[:, :1], axis=0)
        bends = np.abs(np.diff(slopes, axis=0, prepend=0, append=0)).max(axis=1, initial=0) > _STRAIGHT
        corners = [clock.frame(time) for time in keys[bends, 0] if time < clock.end] if len(slopes) else []
        frames = np.union1d(clock.whole_frames(keys[0, 0], keys[-1, 0]), corners)
        poses = interpolate(clock.time(frames), keys[:, 0], keys[:, 1:] - keys[0, 1:])
        locations = self.matrix[:, 3] + poses[:, [0, 1, 3]] * (self.grid.cell_size, self.grid.cell_size, 1)
        rotations = multiply(from_rotation_vector(poses[:, 2:3] * UP), from_matrix(self.matrix))
        values = {LOCATION: locations, ROTATION: rotations}
        if any(phase.settings.has_clips for phase in self.actor.with_sequels):
            values[DISTANCE] = np.append(0, np.cumsum(length(np.diff(locations, axis=0))))[:, None]
        return Output(frames, values)


def _steps(grid: Grid) -> Iterator[Cell]:
    return chain.from_iterable(repeat(step, count) for step, count in grid.moves)


def _stepped(lattice: Lattice, home: Cell, actor: Actor[Grid], view: View, known: list[Lattice]) -> Lattice:
    """Returns a lattice with levels: a `known` one that has the mover at its height, or else a new one."""
    step = actor.settings.step_height
    for other in known:
        is_alike = (*other.corner[:2], *other[1:4]) == (*lattice.corner[:2], *lattice[1:4])
        levels = other.levels if is_alike and other.levels and other.levels.step_height == step else None
        if levels and abs(other.corner[2] + levels.at(np.array(home)) - lattice.corner[2]) < ABOVE[2]:
            return other
    center = lattice.depth - lattice.size / 2 - ABOVE[2]
    floor = lattice.points(np.array(home)) - UP * center
    levels = Levels(
        view.unturned.world, lattice.meets, floor, home, lattice.size, center + ABOVE[2], step, actor.start
    )
    known.append(lattice._replace(levels=levels))
    return known[-1]


def _lattice(actor: Actor[Grid], matrix: Array, view: View, meets: CollisionFilter) -> tuple[Lattice, Cell]:
    """Returns the lattice that runs through a mover's center, and the cell that it starts in."""
    size = actor.settings.cell_size
    world = view.unturned.world
    start = np.array([actor.start])
    center = transform_point(matrix, view.shapes.center(actor.name, False).at(start)[0])
    above = center[None] + ABOVE
    drop = world.ray_cast(above, above - UP * _DEEPEST, start, world.masks([meets])).fraction[0] * _DEEPEST
    depth = round(drop + size / 2, _DEPTH_DIGITS) if np.isfinite(drop) else 0.0
    home = round(center[0] / size), round(center[1] / size)
    x, y, z = np.round(center - np.append(home, 0) * size, _CORNER_DIGITS).tolist()
    return Lattice((x, y, z), size, depth, meets), home


@dataclass
class CellClaim:
    """A mover's claim on the cell round a point."""

    mover: Mover
    point: tuple[float, float, float]
    until: float = np.inf
