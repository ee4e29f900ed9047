"""Who walks on each tick. A walker has a row for each phase, and a cue passes it to the next."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.actor import Actor, Wait, altered
from ...numeric.vectors import Array
from ...tolerances import INSTANT
from ..settings import TICK, Walker


class Roster:
    """The first rows are the first phases. Peers share a clock, and any other has its own."""

    def __init__(self, actors: Sequence[Actor[Walker]], decks: Mapping[str, str]) -> None:
        self.count = len(actors)
        self.phases = list(actors)
        walker = list(range(self.count))
        before = [-1] * self.count
        for number, actor in enumerate(actors):
            for place, sequel in enumerate(actor.sequels):
                before.append(len(walker) - 1 if place else number)
                walker.append(number)
                self.phases.append(sequel)
        self.walker = np.array(walker)
        """The first row of each row's walker."""
        self.decks = [decks.get(phase.name, "") for phase in self.phases]
        """The name of the walker that each row rides on, if any."""
        self._before = np.array(before)
        self.bodies = [
            altered(phase, start=actors[first].start, state=actors[first].state)
            if phase is not actors[first]
            else phase
            for phase, first in zip(self.phases, walker, strict=True)
        ]
        """The phases as if each began with its walker's first, so that all share one start pose."""

        self.starts = np.array([phase.start for phase in self.phases])
        self.starts[self.count :] = [phase.takes_over for phase in self.phases[self.count :]]
        # A walker still has the tick on which it stops, since what it reports then may be what stops it.
        self.stops = np.array([actor.stop + 2 * INSTANT for actor in actors])[self.walker]
        self.stops[self._before[self.count :]] = self.starts[self.count :]
        is_shared = actors[0].law.waits_for is Wait.PEERS
        self.epoch = np.full(len(walker), self.starts.min()) if is_shared else self.starts[self.walker]
        self.first_tick, self.last_tick = np.ceil(
            (np.array([self.starts, self.stops]) - self.epoch) / TICK - INSTANT
        )
        self.is_cued = np.array([bool(phase.cue) for phase in self.phases])
        self.has_cues = bool(self.is_cued.any() or np.isfinite(self.stops).any())

    def walking(self, tick: int) -> Array:
        return (self.first_tick <= tick) & (tick < self.last_tick)

    def standing_by(self, tick: int) -> Array:
        """Returns the rows that are where their walkers are, whether walking or waiting to start."""
        return ((self.first_tick <= tick) | ~self.is_cued) & (tick < self.last_tick)

    def handovers(self, tick: int) -> list[tuple[int, int]]:
        """Returns each row that a cue ends on a tick, with the row that takes over, in cue order."""
        rows = self.count + np.flatnonzero(self.first_tick[self.count :] == tick)
        return list(zip(self._before[rows].tolist(), rows.tolist(), strict=True))

    def entering(self, tick: int) -> Array:
        """Returns the rows that take over from another law on a tick."""
        return np.flatnonzero(((self.first_tick == tick) & self.is_cued)[: self.count])
