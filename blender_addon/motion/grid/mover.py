"""One grid mover: its cells, its state in the game, and the output that its moves make."""

import math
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

_DEEPEST = 1e4  # Ground that is further down than this is none.
_DEPTH_DIGITS, _CORNER_DIGITS = 3, 4  # Movers whose lattices agree in so many decimals share one board.
_UPRIGHT = 1e-6  # A nose that leans less than this from the vertical faces no way.
_STRAIGHT = 1e-6  # A change of pace that is less is only rounding, and needs no key.


class Mover:
    def __init__(self, actor: Actor[Grid], view: View, meets: CollisionFilter, board: Board) -> None:
        self.actor, self.grid, self.outcome = actor, actor.settings, Outcome(actor)
        self.matters_until = -np.inf
        self.matrix, _ = actor.start_pose(view)
        lattice, self.home = _lattice(actor, self.matrix, view, meets)
        if self.grid.step_height and lattice.depth:
            lattice = _stepped(lattice, self.home, actor, view, board.stepped)
        self.lattice = board.shared(lattice)
        self.cell = self.home
        self.prey = object_of(actor.target)
        # A way may lead through the target, since it ends where that is in the way.
        self.roads = board.shared(
            lattice._replace(meets=CollisionFilter(meets.passes | view.hierarchy.parts(self.prey)))
        )
        self.script = chain.from_iterable(repeat(step, count) for step, count in self.grid.moves)
        self.turns, self.arrived, self.waits_for = 0, False, ""
        self.gone = view.death(actor.name)
        nose = transform_vector(self.matrix, actor.nose)
        faces = math.hypot(nose[0], nose[1]) > _UPRIGHT
        yaw = math.atan2(nose[1], nose[0]) if faces else math.pi / 2
        self.keys = [(actor.start, *map(float, self.cell), yaw, self.level(self.cell))]
        self.hold: Hold | None = None

    def holds(self, time: float) -> bool:
        """Whether it is on the board."""
        return self.hold is not None and self.hold.until > time and time <= self.gone

    def point(self, cell: Cell) -> tuple[float, float, float]:
        x, y, z = self.lattice.corner
        return x + cell[0] * self.lattice.size, y + cell[1] * self.lattice.size, z + self.level(cell)

    def level(self, cell: Cell) -> float:
        return float(np.nan_to_num(levels.at(np.array(cell)))) if (levels := self.lattice.levels) else 0.0

    def go(self, time: float, way: Cell, lunge: bool) -> None:
        """Adds the keys of a step, or of a lunge and return."""
        (x, y), yaw, seconds = self.cell, self.keys[-1][3], self.grid.move_time
        level = self.keys[-1][4]
        if time > self.keys[-1][0] + INSTANT:
            self.keys.append((time, x, y, yaw, level))
        if self.grid.use_turning:
            yaw += math.remainder(math.atan2(way[1], way[0]) - yaw, math.tau)
        if lunge:
            reached = x + way[0] * self.grid.bump, y + way[1] * self.grid.bump
            self.keys.append((time + seconds / 2, *reached, (yaw + self.keys[-1][3]) / 2, level))
        else:
            self.cell = neighbor(self.cell, way)
        self.keys.append((time + seconds, *self.cell, yaw, self.level(self.cell)))

    def output(self, clock: Clock) -> Output:
        keys = np.array(self.keys)
        slopes = np.diff(keys[:, 1:], axis=0) / np.diff(keys[:, :1], axis=0)
        bends = np.abs(np.diff(slopes, axis=0, prepend=0, append=0)).max(axis=1, initial=0) > _STRAIGHT
        corners = [clock.frame(time) for time in keys[bends, 0] if time < clock.end] if len(slopes) else []
        frames = np.union1d(clock.whole_frames(keys[0, 0], keys[-1, 0]), corners)
        poses = interpolate(clock.time(frames), keys[:, 0], keys[:, 1:] - keys[0, 1:])
        locations = self.matrix[:, 3] + poses[:, [0, 1, 3]] * (self.grid.cell_size, self.grid.cell_size, 1)
        rotations = multiply(from_rotation_vector(poses[:, 2:3] * UP), from_matrix(self.matrix))
        values = {LOCATION: locations, ROTATION: rotations}
        if self.grid.has_clips:
            values[DISTANCE] = np.append(0, np.cumsum(length(np.diff(locations, axis=0))))[:, None]
        return Output(frames, values)


def _stepped(lattice: Lattice, home: Cell, actor: Actor[Grid], view: View, known: list[Lattice]) -> Lattice:
    """The same with levels, or one of those `known` that has the mover where it is."""
    step = actor.settings.step_height
    for other in known:
        is_alike = (*other.corner[:2], *other[1:4]) == (*lattice.corner[:2], *lattice[1:4])
        levels = other.levels if is_alike and other.levels and other.levels.step == step else None
        if levels and abs(other.corner[2] + levels.at(np.array(home)) - lattice.corner[2]) < ABOVE[2]:
            return other
    center = lattice.depth - lattice.size / 2 - ABOVE[2]
    floor = lattice.points(np.array(home)) - UP * center
    levels = Levels(
        view.at_rest.world, lattice.meets, floor, home, lattice.size, center + ABOVE[2], step, actor.start
    )
    known.append(lattice._replace(levels=levels))
    return known[-1]


def _lattice(actor: Actor[Grid], matrix: Array, view: View, meets: CollisionFilter) -> tuple[Lattice, Cell]:
    """The cells that run through a mover's center, and the one that it starts in."""
    size, world, start = actor.settings.cell_size, view.at_rest.world, np.array([actor.start])
    center = transform_point(matrix, view.shapes.center(actor.name, False).at(start)[0])
    above = center[None] + ABOVE
    drop = world.ray_cast(above, above - UP * _DEEPEST, start, world.masks([meets])).fraction[0] * _DEEPEST
    depth = round(drop + size / 2, _DEPTH_DIGITS) if np.isfinite(drop) else 0.0
    home = round(center[0] / size), round(center[1] / size)
    x, y, z = np.round(center - np.append(home, 0) * size, _CORNER_DIGITS).tolist()
    return Lattice((x, y, z), size, depth, meets), home


@dataclass
class Hold:
    """A mover's claim on the cell round a point."""

    mover: Mover
    point: tuple[float, float, float]
    until: float = np.inf
