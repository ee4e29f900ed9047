"""Grid movers: a cell at a time, all on one board, in order of time and then of name."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, product, repeat

import numpy as np

from .actor import Actor, Law, Outcome, Role, Settings
from .arena import Arena
from .board import MOST_CELLS, NO_GROUND, Board, Lattice
from .family import split_node
from .moves import Cell
from .orient import about, from_matrix, multiply
from .tolerances import INSTANT
from .track import Event, Track, interpolate
from .vectors import UP, Array, place, turn
from .world import Filter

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


class _Mover:
    def __init__(self, actor: Actor[Grid], arena: Arena, meets: Filter) -> None:
        self.actor, self.grid, self.outcome = actor, actor.settings, Outcome(actor, {}, felt=-np.inf)
        self.matrix, _ = arena.poses.before(actor.name, actor.start)
        center = place(self.matrix, arena.shapes.center(actor.name, False).at(np.array([actor.start]))[0])
        size, world = self.grid.cell_size, arena.world(arena.unturned)
        above = center[None] + np.array([3e-4, 2e-4, 0.01])
        share = world.cast(above, above - UP * 1e4, np.array([actor.start]), world.masks([meets])).share[0]
        depth = round(share * 1e4 + size / 2, 3) if np.isfinite(share) else 0.0
        self.home = self.cell = round(center[0] / size), round(center[1] / size)
        x, y, z = np.round(center - np.append(self.home, 0) * size, 4).tolist()
        self.lattice = Lattice((x, y, z), size, depth, meets)
        self.prey = split_node(actor.target)[0]
        # A way may lead through the target, since it ends where that is in the way.
        self.roads = self.lattice._replace(meets=Filter(meets.passes | arena.family.parts(self.prey)))
        self.script = chain.from_iterable(repeat(step, count) for step, count in self.grid.moves)
        self.turns, self.arrived, self.parked, self.waits_for = 0, False, False, ""
        self.gone = arena.death(actor.name)
        nose = turn(self.matrix, actor.nose)
        self.facing = math.atan2(nose[1], nose[0]) if math.hypot(nose[0], nose[1]) > 1e-6 else math.pi / 2
        self.keys = [(actor.start, *map(float, self.cell), self.facing)]
        self.hold: _Hold | None = None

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

    def track(self, arena: Arena) -> Track:
        keys, clock = np.array(self.keys), arena.clock
        slopes = np.diff(keys[:, 1:], axis=0) / np.diff(keys[:, :1], axis=0)
        bends = np.abs(np.diff(slopes, axis=0, prepend=0, append=0)).max(axis=1, initial=0) > 1e-6
        corners = [clock.frame(time) for time in keys[bends, 0] if time < clock.end] if len(slopes) else []
        frames = np.union1d(clock.whole_frames(keys[0, 0], keys[-1, 0]), corners)
        poses = interpolate(frames / clock.fps, keys[:, 0], keys[:, 1:] - keys[0, 1:])
        locations = self.matrix[:, 3] + poses * (self.grid.cell_size, self.grid.cell_size, 0)
        return Track(frames, locations, multiply(about(poses[:, 2:] * UP), from_matrix(self.matrix)))


@dataclass
class _Hold:
    mover: _Mover
    point: tuple[float, float, float]
    until: float = np.inf


class _Game:
    def __init__(self, actors: Sequence[Actor[Grid]], arena: Arena, board: Board) -> None:
        self._arena, self._board = arena, board
        others = arena.members(Role.ROAMS, Role.TAKES_TURNS)
        rules = {ignore: Filter(others | ignore) for ignore in {actor.ignore for actor in actors}}
        self.movers = {actor.name: _Mover(actor, arena, rules[actor.ignore]) for actor in actors}
        self._bucket = max(actor.settings.cell_size for actor in actors)
        self._holds: dict[Cell, list[_Hold]] = defaultdict(list)
        self._weak = arena.family.all_parts(arena.layout.health)

    def _buckets(self, point: tuple[float, ...]) -> "product[tuple[int, int]]":
        x, y = point[0] / self._bucket, point[1] / self._bucket
        return product({math.floor(x - 0.5), math.floor(x + 0.5)}, {math.floor(y - 0.5), math.floor(y + 0.5)})

    def _claim(self, mover: _Mover, cell: Cell) -> None:
        mover.hold = _Hold(mover, mover.point(cell))
        for bucket in self._buckets(mover.hold.point):
            self._holds[bucket].append(mover.hold)

    def _holder(self, mover: _Mover, cell: Cell, time: float) -> _Mover | None:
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

    def _turn(self, mover: _Mover, time: float) -> bool:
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

    def _goal(self, mover: _Mover, time: float) -> Cell | None:
        """The cell of its target, while there is one."""
        if prey := self.movers.get(mover.prey):
            prey.outcome.felt = max(prey.outcome.felt, time)
            there = prey.hold and time <= min(prey.gone, prey.outcome.vanishes)
            return mover.lattice.cell(*prey.point(prey.cell)[:2]) if there else None
        if not mover.prey:
            return None
        target = self._arena.target(mover.actor.target, self._arena.unturned, surface=False)
        point = target.path.at(np.array([time]))[0] if target.path.moves else target.path.pieces[0, 0]
        return mover.lattice.cell(*point[:2].tolist()) if target.since <= time <= target.until else None

    def _beside(self, mover: _Mover, goal: Cell, time: float) -> Cell | None:
        """The way to its target, if nothing but that is in the next cell."""
        dx, dy = goal[0] - mover.cell[0], goal[1] - mover.cell[1]
        if not (dx or dy):
            return _WAIT
        for way in ((dx > 0) - (dx < 0), 0), (0, (dy > 0) - (dy < 0)):
            found = self._board.obstacle(mover.lattice, mover.cell, way, time) if way != _WAIT else None
            clear = found is None or found[0] == NO_GROUND
            if (way == (dx, dy) and clear) or (found and found[0] in self._arena.family.parts(mover.prey)):
                return way
        return None

    def _chase(self, mover: _Mover, goal: Cell, time: float) -> None:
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

    def _step(self, mover: _Mover, way: Cell, time: float) -> None:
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

    def _bump(self, mover: _Mover, way: Cell, time: float, part: str, point: Array) -> None:
        mover.go(time, way, lunge=True)
        other, reason = (None, "no ground") if part == NO_GROUND else (self._arena.whole(part), None)
        mover.outcome.events.append(
            Event("BLOCKED", self._arena.clock.frame(time), mover.actor.name, other, point, None, reason)
        )
        if other and (other == mover.prey or other not in self.movers):
            mover.outcome.blows += self._arena.blow(time, part, mover.actor)

    def _arrive(self, mover: _Mover, time: float) -> None:
        """It has arrived as its last move ends, which is before the pause."""
        mover.arrived, moment = True, max(time - mover.grid.pause, mover.actor.start, mover.outcome.appears)
        point = mover.matrix[:, 3] + np.append(np.subtract(mover.cell, mover.home) * mover.grid.cell_size, 0)
        mover.outcome.events.append(
            Event("ARRIVE", self._arena.clock.frame(moment), mover.actor.name, mover.prey or None, point)
        )
        if mover.grid.on_arrive == "VANISH" and mover.hold:
            mover.outcome.vanishes = mover.hold.until = moment

    def _warn(self, mover: _Mover, text: str, setting: str) -> None:
        if (notice := mover.actor.notice(text, setting)) not in mover.outcome.warnings:
            mover.outcome.warnings.append(notice)


def run(actors: Sequence[Actor[Grid]], arena: Arena) -> list[Outcome]:
    earlier = arena.outcomes.get(actors[0].name)
    board = earlier.state if earlier else Board()
    board.use(arena.world(arena.unturned))
    game = _Game(actors, arena, board)
    game.play()
    for name, mover in game.movers.items():
        mover.outcome.tracks[name], mover.outcome.state = mover.track(arena), board
    return [mover.outcome for mover in game.movers.values()]


LAW = Law(Role.TAKES_TURNS, run)
