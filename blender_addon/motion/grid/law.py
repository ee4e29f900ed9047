"""Grid movers: a cell at a time, all on one board, in order of time and then of name."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, Outcome, Role, Settings
from ..core.state import SimState
from ..core.track import Event
from ..numeric.vectors import Array
from ..tolerances import INSTANT
from .board import MOST_CELLS, NO_GROUND, Board
from .mover import Hold, Mover
from .moves import Cell

_WAIT = (0, 0)


@dataclass(frozen=True, eq=False)
class Grid(Settings):
    control: str
    moves: tuple[tuple[Cell, int], ...]
    cell_size: float
    move_time: float
    pause: float
    use_turning: bool
    bump: float
    on_arrive: str


class _Game:
    def __init__(self, actors: Sequence[Actor[Grid]], arena: SimState, board: Board) -> None:
        self._arena, self._board = arena, board
        others = arena.members(Role.ROAMS, Role.TAKES_TURNS)
        rules = {ignore: CollisionFilter(others | ignore) for ignore in {actor.ignore for actor in actors}}
        self.movers = {actor.name: Mover(actor, arena, rules[actor.ignore]) for actor in actors}
        self._bucket = max(actor.settings.cell_size for actor in actors)
        self._holds: dict[Cell, list[Hold]] = defaultdict(list)
        self._weak = arena.hierarchy.all_parts(arena.snapshot.health)

    def _buckets(self, point: tuple[float, ...]) -> "product[tuple[int, int]]":
        x, y = point[0] / self._bucket, point[1] / self._bucket
        return product({math.floor(x - 0.5), math.floor(x + 0.5)}, {math.floor(y - 0.5), math.floor(y + 0.5)})

    def _claim(self, mover: Mover, cell: Cell) -> None:
        mover.hold = Hold(mover, mover.point(cell))
        for bucket in self._buckets(mover.hold.point):
            self._holds[bucket].append(mover.hold)

    def _holder(self, mover: Mover, cell: Cell, time: float) -> Mover | None:
        """Another mover that holds a cell or is entering it."""
        x, y, z = point = mover.point(cell)
        for bucket in self._buckets(point):
            if holds := self._holds.get(bucket):
                holds[:] = [hold for hold in holds if hold.until > time + INSTANT and time <= hold.mover.gone]
                for hold in holds:
                    near = 0.495 * (mover.grid.cell_size + hold.mover.grid.cell_size)
                    apart = max(abs(hold.point[0] - x), abs(hold.point[1] - y), abs(hold.point[2] - z) / 2)
                    if hold.mover is not mover and apart < near:
                        hold.mover.outcome.felt = max(hold.mover.outcome.felt, time)
                        return hold.mover
        return None

    def play(self) -> None:
        for mover in self.movers.values():
            if not mover.actor.hides:
                if other := self._holder(mover, mover.cell, -np.inf):
                    self._warn(
                        mover,
                        f"starts in the cell of {other.actor.name}: move it, or turn on Hide Before Start",
                        "hide_before_start",
                    )
                self._claim(mover, mover.cell)
        queue = [(round(mover.actor.start, 6), name) for name, mover in self.movers.items()]
        heapq.heapify(queue)
        while queue:
            mover = self.movers[heapq.heappop(queue)[1]]
            time = mover.actor.start + mover.turns * (mover.grid.move_time + mover.grid.pause)
            if time <= min(mover.gone, self._arena.clock.end) and self._turn(mover, time):
                mover.turns += 1
                heapq.heappush(
                    queue, (round(time + mover.grid.move_time + mover.grid.pause, 6), mover.actor.name)
                )

    def _turn(self, mover: Mover, time: float) -> bool:
        """Plays one turn, and says whether the mover has more."""
        if mover.hold is None:  # It appears once its cell is free.
            if self._holder(mover, mover.cell, time):
                mover.outcome.appears = np.inf
                return True
            mover.outcome.appears = time
            self._claim(mover, mover.cell)
        mover.waits_for, chases = "", mover.grid.control == "CHASE"
        if not chases and (way := next(mover.script, None)):
            self._step(mover, way, time)
            return True
        if chases and not mover.prey:
            self._warn(mover, "has nothing to chase: choose a Target", "target")
            return False
        goal = self._goal(mover, time)
        way = self._beside(mover, goal, time) if goal else None
        mover.parked = way is not None or not (chases and goal)
        if mover.parked and mover.grid.on_arrive != "VANISH":  # Others find their way round it.
            mover.outcome.felt = np.inf
        if not mover.arrived and (way is not None or not chases):
            self._arrive(mover, time)
        if mover.grid.on_arrive == "ATTACK" and way and way != _WAIT:
            self._bump(
                mover,
                way,
                time,
                mover.prey,
                np.array(mover.point((mover.cell[0] + way[0], mover.cell[1] + way[1]))),
            )
        elif chases and goal and way is None:
            self._chase(mover, goal, time)
        return time < mover.outcome.vanishes and (
            chases or (mover.grid.on_arrive == "ATTACK" and bool(mover.prey))
        )

    def _goal(self, mover: Mover, time: float) -> Cell | None:
        """The cell of its target, while there is one."""
        if prey := self.movers.get(mover.prey):
            prey.outcome.felt = max(prey.outcome.felt, time)
            there = prey.hold and time <= min(prey.gone, prey.outcome.vanishes)
            return mover.lattice.cell(*prey.point(prey.cell)[:2]) if there else None
        if not mover.prey:
            return None
        target = self._arena.target(mover.actor.target, self._arena.unturned, collider=False)
        point = target.path.at(np.array([time]))[0] if target.path.moves else target.path.pieces[0, 0]
        return mover.lattice.cell(*point[:2].tolist()) if target.since <= time <= target.until else None

    def _beside(self, mover: Mover, goal: Cell, time: float) -> Cell | None:
        """The way to its target, if nothing but that is in the next cell."""
        dx, dy = goal[0] - mover.cell[0], goal[1] - mover.cell[1]
        if not (dx or dy):
            return _WAIT
        for way in ((dx > 0) - (dx < 0), 0), (0, (dy > 0) - (dy < 0)):
            found = self._board.obstacle(mover.lattice, mover.cell, way, time) if way != _WAIT else None
            clear = found is None or found[0] == NO_GROUND
            if (way == (dx, dy) and clear) or (found and found[0] in self._arena.hierarchy.parts(mover.prey)):
                return way
        return None

    def _chase(self, mover: Mover, goal: Cell, time: float) -> None:
        """Round movers that have stopped if it can, else behind them, else through what it can break."""
        stopped = (
            m
            for m in self.movers.values()
            if (m.parked or m.waits_for == mover.actor.name) and m.hold and m.hold.until > time
        )
        taken = frozenset(
            mover.lattice.cell(*m.point(m.cell)[:2]) for m in stopped if m is not mover and time <= m.gone
        )
        nothing: frozenset[str] = frozenset()
        for cells, weak in dict.fromkeys(
            [
                (taken, nothing),
                (frozenset(), nothing),
                (frozenset(), self._weak if mover.actor.damage else nothing),
            ]
        ):
            if ways := self._board.ways(mover.roads, mover.cell, goal, time, cells, weak):
                x, y = mover.cell
                # Of equal ways, an open one, and then the one along the longer side of the gap.
                ways.sort(key=lambda way: (x - goal[0]) * way[0] + (y - goal[1]) * way[1])
                free = (
                    w for w in ways if len(ways) == 1 or not self._holder(mover, (x + w[0], y + w[1]), time)
                )
                self._step(mover, next(free, ways[0]), time)
                return
        self._warn(
            mover,
            f"finds no way to {mover.prey} within {MOST_CELLS:,} cells, and waits: open one, or use Ignore",
            "target",
        )

    def _step(self, mover: Mover, way: Cell, time: float) -> None:
        if way == _WAIT:
            return
        cell = mover.cell[0] + way[0], mover.cell[1] + way[1]
        if found := self._board.obstacle(mover.lattice, mover.cell, way, time):
            self._bump(mover, way, time, *found)
        elif other := self._holder(mover, cell, time):
            mover.waits_for, mover.outcome.felt = other.actor.name, np.inf
            self._bump(mover, way, time, other.actor.name, np.array(mover.point(cell)))
        elif mover.hold:
            mover.hold.until = time + mover.grid.move_time
            self._claim(mover, cell)
            mover.go(time, way, lunge=False)

    def _bump(self, mover: Mover, way: Cell, time: float, part: str, point: Array) -> None:
        mover.go(time, way, lunge=True)
        other, reason = (None, "no ground") if part == NO_GROUND else (self._arena.whole(part), None)
        mover.outcome.events.append(
            Event("BLOCKED", self._arena.clock.frame(time), mover.actor.name, other, point, None, reason)
        )
        if other and (other == mover.prey or other not in self.movers):
            mover.outcome.blows += self._arena.blow(time, part, mover.actor)

    def _arrive(self, mover: Mover, time: float) -> None:
        """It has arrived as its last move ends, which is before the pause."""
        mover.arrived, moment = True, max(time - mover.grid.pause, mover.actor.start, mover.outcome.appears)
        point = mover.matrix[:, 3] + np.append(np.subtract(mover.cell, mover.home) * mover.grid.cell_size, 0)
        mover.outcome.events.append(
            Event("ARRIVE", self._arena.clock.frame(moment), mover.actor.name, mover.prey or None, point)
        )
        if mover.grid.on_arrive == "VANISH" and mover.hold:
            mover.outcome.vanishes = mover.hold.until = moment

    def _warn(self, mover: Mover, text: str, setting: str) -> None:
        if (notice := mover.actor.notice(text, setting)) not in mover.outcome.warnings:
            mover.outcome.warnings.append(notice)


def run(actors: Sequence[Actor[Grid]], arena: SimState) -> list[Outcome]:
    earlier = arena.outcomes.get(actors[0].name)
    board = earlier.state if earlier else Board()
    board.use(arena.world(arena.unturned))
    game = _Game(actors, arena, board)
    game.play()
    for name, mover in game.movers.items():
        mover.outcome.tracks[name], mover.outcome.state = mover.track(arena), board
    return [mover.outcome for mover in game.movers.values()]


LAW = Law(Role.TAKES_TURNS, run)
