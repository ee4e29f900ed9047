"""How grid movers play: a cell at a time, all on one board, in order of time and then of name."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ..causes.mover import CellTaken, NoGround, NothingToChase, NoWay
from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.events import EventKind
from ..core.notes import LastInfluence
from ..core.view import View
from ..tolerances import INSTANT_DIGITS
from ..work import Work, paced
from .board import Obstacle
from .mover import Mover
from .moves import Cell, neighbor
from .occupancy import Occupancy
from .pathfinding import MOST_CELLS, Pathfinder, Query
from .settings import Control, Grid, OnArrive

_WAIT = (0, 0)


def run(actors: Sequence[Actor[Grid]], view: View, round_: Round) -> Work[list[Outcome]]:
    pathfinder = round_.recall(actors[0].name, Pathfinder) or Pathfinder()
    pathfinder.board.use((yield from view.at_rest.load()))
    game = _Game(actors, view, pathfinder)
    yield from game.play()
    for name, mover in game.movers.items():
        mover.outcome.outputs[name] = mover.output(view.clock)
        mover.outcome.note(pathfinder)
        mover.outcome.note(LastInfluence(mover.matters_until))
        yield None
    return [mover.outcome for mover in game.movers.values()]


LAW = Law(run, Wait.PEERS)


class _Game:
    def __init__(self, actors: Sequence[Actor[Grid]], view: View, pathfinder: Pathfinder) -> None:
        self._view, self._pathfinder, self._board = view, pathfinder, pathfinder.board
        ignored = {actor.ignore for actor in actors}
        self._rules = {ignore: CollisionFilter(view.travelers | ignore) for ignore in ignored}
        self._actors, self.movers = actors, dict[str, Mover]()
        self._parked: set[Mover] = set()
        self._waiting: dict[str, set[Mover]] = defaultdict(set)
        """By the mover that they are held up by."""
        self._cells = Occupancy(max(actor.settings.cell_size for actor in actors))
        self._weak = view.hierarchy.all_parts(view.mortals)

    def _join(self, actor: Actor[Grid]) -> Mover:
        return Mover(actor, self._view, self._rules[actor.ignore], self._board)

    def play(self) -> Work[None]:
        for mover in (yield from paced(self._join, self._actors)):
            self.movers[mover.actor.name] = mover
            if not mover.actor.hides:
                if other := self._cells.holder(mover, mover.cell, -np.inf):
                    mover.outcome.warn(CellTaken(True, other.actor.name))
                self._cells.claim(mover, mover.cell)
        queue = [(round(mover.actor.start, INSTANT_DIGITS), name) for name, mover in self.movers.items()]
        heapq.heapify(queue)
        clock = self._view.clock
        while queue:
            mover = self.movers[heapq.heappop(queue)[1]]
            time = mover.actor.start + mover.turns * mover.grid.period
            if time <= min(mover.gone, clock.end) and self._turn(mover, time):
                mover.turns += 1
                heapq.heappush(queue, (round(time + mover.grid.period, INSTANT_DIGITS), mover.actor.name))
            yield min((time - clock.begin) / (clock.end - clock.begin), 1)

    def _turn(self, mover: Mover, time: float) -> bool:
        """Plays one turn, and says whether the mover has more."""
        if not (mover.hold or self._appear(mover, time)):
            return True
        self._waiting[mover.waits_for].discard(mover)
        mover.waits_for, chases = "", mover.grid.control is Control.CHASE
        if not chases and (way := next(mover.script, None)):
            self._step(mover, way, time)
            return True
        if chases and not mover.prey:
            mover.outcome.warn(NothingToChase())
            return False
        self._approach(mover, chases, time)
        attacks = mover.grid.on_arrive is OnArrive.ATTACK and bool(mover.prey)
        return time < mover.outcome.vanishes and (chases or attacks)

    def _appear(self, mover: Mover, time: float) -> bool:
        """One that is hidden at first appears once its cell is free."""
        free = not self._cells.holder(mover, mover.cell, time)
        mover.outcome.appears = time if free else np.inf
        if free:
            self._cells.claim(mover, mover.cell)
        return free

    def _approach(self, mover: Mover, chases: bool, time: float) -> None:
        """A turn with no typed move left: it arrives, attacks, or goes on after its target."""
        goal = self._goal(mover, time)
        way = self._beside(mover, goal, time) if goal else None
        is_parked = way is not None or not (chases and goal)
        (self._parked.add if is_parked else self._parked.discard)(mover)
        if is_parked and mover.grid.on_arrive is not OnArrive.VANISH:  # Others find their way round it.
            mover.matters_until = np.inf
        if not mover.arrived and (way is not None or not chases):
            self._arrive(mover, time)
        if mover.grid.on_arrive is OnArrive.ATTACK and way and way != _WAIT:
            self._bump(
                mover, way, time, Obstacle(mover.prey, np.array(mover.point(neighbor(mover.cell, way))))
            )
        elif chases and goal and way is None:
            self._chase(mover, goal, time)

    def _goal(self, mover: Mover, time: float) -> Cell | None:
        """The cell of its target, while there is one."""
        if prey := self.movers.get(mover.prey):
            prey.matters_until = max(prey.matters_until, time)
            there = prey.hold and time <= min(prey.gone, prey.outcome.vanishes)
            return mover.lattice.cell(*prey.point(prey.cell)[:2]) if there else None
        if not mover.prey:
            return None
        target = self._view.at_rest.target(mover.actor.target, on_surface=False)
        point = target.path.at(np.array([time]))[0] if target.path.moves else target.path.pieces[0, 0]
        return mover.lattice.cell(*point[:2].tolist()) if target.since <= time <= target.until else None

    def _beside(self, mover: Mover, goal: Cell, time: float) -> Cell | None:
        """The way to its target, if nothing but that is in the next cell."""
        dx, dy = goal[0] - mover.cell[0], goal[1] - mover.cell[1]
        if not (dx or dy):
            return _WAIT
        for way in ((dx > 0) - (dx < 0), 0), (0, (dy > 0) - (dy < 0)):
            found = self._board.obstacle(mover.lattice, mover.cell, way, time) if way != _WAIT else None
            part = found.part if found else None
            if way == (dx, dy) if part is None else part in self._view.hierarchy.parts(mover.prey):
                return way
        return None

    def _chase(self, mover: Mover, goal: Cell, time: float) -> None:
        for query in dict.fromkeys(self._queries(mover, goal, time)):
            if ways := self._pathfinder.ways(query, mover.cell, time):
                self._step(mover, self._choose(mover, ways, goal, time), time)
                return
        mover.outcome.warn(NoWay(mover.prey, MOST_CELLS))

    def _queries(self, mover: Mover, goal: Cell, time: float) -> Iterator[Query]:
        """Round movers that have stopped if it can, else behind them, else through what it can break."""
        taken = frozenset(
            mover.lattice.cell(*other.point(other.cell)[:2])
            for other in self._parked | self._waiting[mover.actor.name]
            if other is not mover and other.holds(time)
        )
        yield Query(mover.roads, goal, taken, frozenset())
        yield Query(mover.roads, goal, frozenset(), frozenset())
        if mover.actor.damage:
            yield Query(mover.roads, goal, frozenset(), self._weak)

    def _choose(self, mover: Mover, ways: list[Cell], goal: Cell, time: float) -> Cell:
        """Of equal ways, an open one, and then the one along the longer side of the gap."""
        if len(ways) == 1:
            return ways[0]
        x, y = mover.cell
        ways.sort(key=lambda way: (x - goal[0]) * way[0] + (y - goal[1]) * way[1])
        return next(
            (w for w in ways if not self._cells.holder(mover, neighbor(mover.cell, w), time)), ways[0]
        )

    def _step(self, mover: Mover, way: Cell, time: float) -> None:
        if way == _WAIT:
            return
        cell = neighbor(mover.cell, way)
        if found := self._board.obstacle(mover.lattice, mover.cell, way, time):
            self._bump(mover, way, time, found)
        elif other := self._cells.holder(mover, cell, time):
            mover.waits_for, mover.matters_until = other.actor.name, np.inf
            self._waiting[mover.waits_for].add(mover)
            self._bump(mover, way, time, Obstacle(other.actor.name, np.array(mover.point(cell))))
        elif mover.hold:
            mover.hold.until = time + mover.grid.move_time
            self._cells.claim(mover, cell)
            mover.go(time, way, lunge=False)

    def _bump(self, mover: Mover, way: Cell, time: float, obstacle: Obstacle) -> None:
        mover.go(time, way, lunge=True)
        part, point = obstacle
        other, cause = (self._view.whole(part), None) if part else (None, NoGround())
        mover.outcome.report(EventKind.BLOCKED, time, other, point, cause=cause)
        if part and (other == mover.prey or other not in self.movers):
            mover.outcome.strike(self._view, time, part)

    def _arrive(self, mover: Mover, time: float) -> None:
        """It has arrived as its last move ends, which is before the pause."""
        mover.arrived, moment = True, max(time - mover.grid.pause, mover.actor.start, mover.outcome.appears)
        point = mover.matrix[:, 3] + np.append(np.subtract(mover.cell, mover.home) * mover.grid.cell_size, 0)
        point[2] += mover.level(mover.cell) - mover.level(mover.home)
        mover.outcome.report(EventKind.ARRIVE, moment, mover.prey or None, point)
        if mover.grid.on_arrive is OnArrive.VANISH and mover.hold:
            mover.outcome.vanishes = mover.hold.until = moment
            self._parked.discard(mover)
