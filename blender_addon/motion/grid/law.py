"""How grid movers play: a cell at a time, all on one board, in order of time and then of name."""

import heapq
import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..causes.cue import Signal
from ..causes.mover import CellTaken, NoGround, NothingToChase, NoWay
from ..collision.world import CollisionFilter
from ..core.actor import Actor, Law, Outcome, Round, Wait
from ..core.events import EventKind
from ..core.notes import LastInfluence
from ..core.view import View
from ..tolerances import INSTANT, INSTANT_DIGITS
from ..work import Work, paced
from .board import Blocker
from .mover import Mover
from .moves import WAIT, Cell, neighbor
from .occupancy import Occupancy
from .pathfinding import MOST_CELLS, Pathfinder, PathQuery
from .settings import Grid, GridControl, OnArrive


def run(actors: Sequence[Actor[Grid]], view: View, round_: Round) -> Work[list[Outcome]]:
    pathfinder = round_.recall(actors[0], Pathfinder) or Pathfinder()
    pathfinder.board.use((yield from view.unturned.load()))
    game = _Game(actors, view, pathfinder)
    yield from game.play()
    for mover in game.players:
        mover.outcome.outputs[mover.actor.name] = mover.output(view.clock)
        mover.outcome.note(pathfinder)
        mover.outcome.note(LastInfluence(mover.matters_until))
        yield None
    return [mover.outcome for mover in game.players]


LAW = Law(run, Wait.PEERS, takes_cues=True, signals=frozenset([Signal.ARRIVE]))


class _Game:
    def __init__(self, actors: Sequence[Actor[Grid]], view: View, pathfinder: Pathfinder) -> None:
        self._actors = actors
        self._view = view
        self._pathfinder = pathfinder
        self._board = pathfinder.board
        ignored = {actor.ignore for actor in actors}
        self._filters = {ignore: CollisionFilter(view.travelers | ignore) for ignore in ignored}
        self.players: list[Mover] = []
        self.movers: dict[str, Mover] = {}
        """The movers that have come on the board so far, by name."""
        self._parked: set[Mover] = set()
        self._waiting: dict[str, set[Mover]] = defaultdict(set)
        """The movers that each mover holds up."""
        self._cells = Occupancy(max(actor.settings.cell_size for actor in actors))
        self._breakable = view.hierarchy.all_parts(view.mortals)

    def _join(self, actor: Actor[Grid]) -> Mover:
        return Mover(actor, self._view, self._filters[actor.ignore], self._board)

    def play(self) -> Work[None]:
        self.players = yield from paced(self._join, self._actors)
        for mover in (mover for mover in self.players if not mover.actor.cue):
            self.movers[mover.actor.name] = mover
            if not mover.actor.hides:
                if other := self._cells.holder(mover, mover.cell, -np.inf):
                    mover.outcome.warn(CellTaken(True, other.actor.name))
                self._cells.claim(mover, mover.cell)
        queue = [(round(m.actor.start, INSTANT_DIGITS), m.actor.name, n) for n, m in enumerate(self.players)]
        heapq.heapify(queue)
        clock = self._view.clock
        while queue:
            _, name, number = heapq.heappop(queue)
            self.movers[name] = mover = self.players[number]
            time = mover.next_turn
            if time <= min(mover.dies_at, clock.end) and self._play_turn(mover, time):
                heapq.heappush(queue, (round(mover.next_turn, INSTANT_DIGITS), name, number))
            yield min((time - clock.begin) / (clock.end - clock.begin), 1)

    def _play_turn(self, mover: Mover, time: float) -> bool:
        """Takes the cues that have fired, and plays a turn. Returns whether more will come."""
        ends = mover.sequels[0].start if mover.sequels else mover.actor.stop
        if mover.turns and time - mover.grid.pause - INSTANT <= ends <= time + INSTANT:
            self._arrive_before_cue(mover, time)
        if time >= mover.actor.stop:
            return False
        while mover.sequels and mover.sequels[0].start <= time + INSTANT:
            mover.take_on(mover.sequels.pop(0), time, self._view, self._board)
            self._parked.discard(mover)
        if self._turn(mover, time):
            mover.turns += 1
            return True
        if not mover.sequels or mover.sequels[0].start > mover.outcome.vanishes + INSTANT:
            return False
        if mover.claim:
            mover.outcome.vanishes = mover.claim.until = np.inf
        mover.since, mover.turns = max(time, mover.sequels[0].start), 0
        return True

    def _arrive_before_cue(self, mover: Mover, time: float) -> None:
        """Reports an arrival by the last move, which may be what has set off the cue."""
        if mover.grid.control is GridControl.CHASE:
            goal = self._goal(mover, time) if mover.target else None
            is_there = bool(goal and self._direction_if_beside(mover, goal, time))
        else:
            mover.script, rest = itertools.tee(mover.script)
            is_there = not next(rest, None)
        if is_there and not mover.arrived:
            self._arrive(mover, time)

    def _turn(self, mover: Mover, time: float) -> bool:
        """Plays one turn, and returns whether the mover has more."""
        if mover.actor.cue and not mover.claim:
            self._cells.claim(mover, mover.cell)
        if not mover.claim:  # A mover that is hidden at first appears once its cell is free.
            if self._cells.holder(mover, mover.cell, time):
                mover.outcome.appears = np.inf
                return True
            mover.outcome.appears = time
            self._cells.claim(mover, mover.cell)
        self._waiting[mover.waits_for].discard(mover)
        mover.waits_for = ""
        chases = mover.grid.control is GridControl.CHASE
        if not chases and (direction := next(mover.script, None)):
            self._step(mover, direction, time)
            return True
        if chases and not mover.target:
            mover.outcome.warn(NothingToChase())
            return False
        self._approach(mover, chases, time)
        attacks = mover.grid.on_arrive is OnArrive.ATTACK and bool(mover.target)
        return time < mover.outcome.vanishes and (chases or attacks)

    def _approach(self, mover: Mover, chases: bool, time: float) -> None:
        """Plays a turn with no typed move left: the mover arrives, attacks, or goes on after its target."""
        goal = self._goal(mover, time)
        toward = self._direction_if_beside(mover, goal, time) if goal else None
        if chases and goal and not toward:
            self._parked.discard(mover)
            self._chase(mover, goal, time)
            return
        self._parked.add(mover)
        if mover.grid.on_arrive is not OnArrive.VANISH:  # Others plan their paths round it.
            mover.matters_until = np.inf
        if not mover.arrived and (toward or not chases):
            self._arrive(mover, time)
        if mover.grid.on_arrive is OnArrive.ATTACK and toward and toward != WAIT:
            point = np.array(mover.point(neighbor(mover.cell, toward)))
            self._bump(mover, toward, time, Blocker(mover.target, point))

    def _goal(self, mover: Mover, time: float) -> Cell | None:
        """Returns the cell of the mover's target, while that is there."""
        if (other := self.movers.get(mover.target)) and time < other.actor.stop:
            other.matters_until = max(other.matters_until, time)
            is_there = other.claim and time <= min(other.dies_at, other.outcome.vanishes)
            return mover.lattice.cell(*other.point(other.cell)[:2]) if is_there else None
        if not mover.target:
            return None
        target = self._view.unturned.target(mover.goal, on_surface=False)
        point = target.path.at(np.array([time]))[0] if target.path.moves else target.path.pieces[0, 0]
        return mover.lattice.cell(*point[:2].tolist()) if target.since <= time <= target.until else None

    def _direction_if_beside(self, mover: Mover, goal: Cell, time: float) -> Cell | None:
        """Returns the step that would bump into the target, if there is one, or `WAIT` in its very cell."""
        dx = goal[0] - mover.cell[0]
        dy = goal[1] - mover.cell[1]
        if not (dx or dy):
            return WAIT
        for direction in (max(min(dx, 1), -1), 0), (0, max(min(dy, 1), -1)):
            if direction == WAIT:
                continue
            blocker = self._board.blocker(mover.lattice, mover.cell, direction, time)
            if blocker and blocker.part is not None:
                if blocker.part in self._view.hierarchy.parts(mover.target):
                    return direction
            elif direction == (dx, dy):
                return direction
        return None

    def _chase(self, mover: Mover, goal: Cell, time: float) -> None:
        """Steps round stopped movers if possible, or else queues behind them, or else breaks through."""
        taken = frozenset(
            mover.lattice.cell(*other.point(other.cell)[:2])
            for other in self._parked | self._waiting[mover.actor.name]
            if other is not mover and other.is_on_board(time)
        )
        queries = [PathQuery(mover.search_lattice, goal, taken), PathQuery(mover.search_lattice, goal)]
        if mover.actor.damage:
            queries.append(PathQuery(mover.search_lattice, goal, breakable=self._breakable))
        for query in dict.fromkeys(queries):
            if directions := self._pathfinder.first_steps(query, mover.cell, time):
                self._step(mover, self._choose(mover, directions, goal, time), time)
                return
        mover.outcome.warn(NoWay(mover.target, MOST_CELLS))

    def _choose(self, mover: Mover, directions: list[Cell], goal: Cell, time: float) -> Cell:
        """Breaks a tie between steps: prefers a free cell, and then the longer side of the gap."""
        if len(directions) == 1:
            return directions[0]
        x, y = mover.cell
        ranked = sorted(directions, key=lambda step: (x - goal[0]) * step[0] + (y - goal[1]) * step[1])
        free = (step for step in ranked if not self._cells.holder(mover, neighbor(mover.cell, step), time))
        return next(free, ranked[0])

    def _step(self, mover: Mover, direction: Cell, time: float) -> None:
        if direction == WAIT:
            return
        cell = neighbor(mover.cell, direction)
        if blocker := self._board.blocker(mover.lattice, mover.cell, direction, time):
            self._bump(mover, direction, time, blocker)
        elif other := self._cells.holder(mover, cell, time):
            mover.waits_for = other.actor.name
            mover.matters_until = np.inf
            self._waiting[mover.waits_for].add(mover)
            self._bump(mover, direction, time, Blocker(other.actor.name, np.array(mover.point(cell))))
        elif mover.claim:
            mover.claim.until = time + mover.grid.move_time
            self._cells.claim(mover, cell)
            mover.go(time, direction, lunge=False)

    def _bump(self, mover: Mover, direction: Cell, time: float, blocker: Blocker) -> None:
        mover.go(time, direction, lunge=True)
        part, point = blocker
        other = self._view.whole(part) if part else None
        mover.outcome.report(EventKind.BLOCKED, time, other, point, cause=None if part else NoGround())
        if part and (other == mover.target or other not in self.movers):
            mover.outcome.strike(self._view, time, part)

    def _arrive(self, mover: Mover, time: float) -> None:
        """Reports the arrival at the end of the last move, which is before the pause."""
        mover.arrived = True
        moment = max(time - mover.grid.pause, mover.since, mover.outcome.appears)
        point = mover.matrix[:, 3] + np.append(np.subtract(mover.cell, mover.home) * mover.grid.cell_size, 0)
        point[2] += mover.level(mover.cell) - mover.level(mover.home)
        mover.outcome.report(EventKind.ARRIVE, moment, mover.target or None, point)
        if mover.grid.on_arrive is OnArrive.VANISH and mover.claim:
            mover.outcome.vanishes = mover.claim.until = moment
            self._parked.discard(mover)
