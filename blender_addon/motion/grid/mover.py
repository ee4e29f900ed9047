"""One grid mover: its cells, its state in the game, and the track that its moves make."""

import math
from dataclasses import dataclass
from itertools import chain, repeat
from typing import TYPE_CHECKING

import numpy as np

from ..collision.world import CollisionFilter
from ..core.actor import Actor, Outcome
from ..core.hierarchy import split_node
from ..core.state import SimState
from ..core.track import Track, interpolate
from ..numeric.quaternions import from_matrix, from_rotation_vector, multiply
from ..numeric.vectors import UP, transform_point, transform_vector
from ..tolerances import INSTANT
from .board import Lattice
from .moves import Cell

if TYPE_CHECKING:
    from .law import Grid


class Mover:
    def __init__(self, actor: "Actor[Grid]", arena: SimState, meets: CollisionFilter) -> None:
        self.actor, self.grid, self.outcome = actor, actor.settings, Outcome(actor, {}, felt=-np.inf)
        self.matrix, _ = arena.poses.before(actor.name, actor.start)
        center = transform_point(
            self.matrix, arena.shapes.center(actor.name, False).at(np.array([actor.start]))[0]
        )
        size, world = self.grid.cell_size, arena.world(arena.unturned)
        above = center[None] + np.array([3e-4, 2e-4, 0.01])
        fraction = world.ray_cast(
            above, above - UP * 1e4, np.array([actor.start]), world.masks([meets])
        ).fraction[0]
        depth = round(fraction * 1e4 + size / 2, 3) if np.isfinite(fraction) else 0.0
        self.home = self.cell = round(center[0] / size), round(center[1] / size)
        x, y, z = np.round(center - np.append(self.home, 0) * size, 4).tolist()
        self.lattice = Lattice((x, y, z), size, depth, meets)
        self.prey = split_node(actor.target)[0]
        # A way may lead through the target, since it ends where that is in the way.
        self.roads = self.lattice._replace(
            meets=CollisionFilter(meets.passes | arena.hierarchy.parts(self.prey))
        )
        self.script = chain.from_iterable(repeat(step, count) for step, count in self.grid.moves)
        self.turns, self.arrived, self.parked, self.waits_for = 0, False, False, ""
        self.gone = arena.death(actor.name)
        nose = transform_vector(self.matrix, actor.nose)
        self.facing = math.atan2(nose[1], nose[0]) if math.hypot(nose[0], nose[1]) > 1e-6 else math.pi / 2
        self.keys = [(actor.start, *map(float, self.cell), self.facing)]
        self.hold: Hold | None = None

    def point(self, cell: Cell) -> tuple[float, float, float]:
        x, y, z = self.lattice.corner
        return x + cell[0] * self.lattice.size, y + cell[1] * self.lattice.size, z

    def go(self, time: float, way: Cell, lunge: bool) -> None:
        """Adds the keys of a step, or of a lunge and return."""
        (x, y), yaw, seconds = self.cell, self.keys[-1][3], self.grid.move_time
        if time > self.keys[-1][0] + INSTANT:
            self.keys.append((time, x, y, yaw))
        if self.grid.use_turning:
            yaw += math.remainder(math.atan2(way[1], way[0]) - yaw, math.tau)
        if lunge:
            self.keys.append(
                (
                    time + seconds / 2,
                    x + way[0] * self.grid.bump,
                    y + way[1] * self.grid.bump,
                    (yaw + self.keys[-1][3]) / 2,
                )
            )
        else:
            self.cell = x + way[0], y + way[1]
        self.keys.append((time + seconds, *self.cell, yaw))

    def track(self, arena: SimState) -> Track:
        keys, clock = np.array(self.keys), arena.clock
        slopes = np.diff(keys[:, 1:], axis=0) / np.diff(keys[:, :1], axis=0)
        bends = np.abs(np.diff(slopes, axis=0, prepend=0, append=0)).max(axis=1, initial=0) > 1e-6
        corners = [clock.frame(time) for time in keys[bends, 0] if time < clock.end] if len(slopes) else []
        frames = np.union1d(clock.whole_frames(keys[0, 0], keys[-1, 0]), corners)
        poses = interpolate(frames / clock.fps, keys[:, 0], keys[:, 1:] - keys[0, 1:])
        locations = self.matrix[:, 3] + poses * (self.grid.cell_size, self.grid.cell_size, 0)
        return Track(
            frames, locations, multiply(from_rotation_vector(poses[:, 2:] * UP), from_matrix(self.matrix))
        )


@dataclass
class Hold:
    """A mover's claim on the cell round a point."""

    mover: Mover
    point: tuple[float, float, float]
    until: float = np.inf
