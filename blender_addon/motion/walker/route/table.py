"""What is known of all walkers' visits before they set out, as arrays."""

from collections.abc import Sequence

import numpy as np

from ...numeric.vectors import Array
from ..settings import Control, Walker
from .visits import Visit

_ON_MARK = 5  # Slacks within which a walker stands on a mark that has to be met exactly.


class VisitTable:
    """The visits of all walkers, in one list. An array by visit has one row more, for the index -1."""

    def __init__(self, walkers: Sequence[Walker], routes: list[list[Visit]], slacks: Array) -> None:
        self.visits = visits = [visit for route in routes for visit in route]
        self.counts = np.array([*map(len, routes)])
        self.firsts = np.cumsum(self.counts) - self.counts
        reaches = []
        halts = []
        for route, walker, slack in zip(routes, walkers, slacks, strict=True):
            exact_reach = max(_ON_MARK * slack, walker.turn_radius / 100)
            for number, visit in enumerate(route, 1):
                is_last = number == len(route) and not (walker.use_loop and len(route) > 1)
                takes_off = not is_last and route[number % len(route)].stop.use_jump
                keeps_place = walker.control is Control.FOLLOW
                is_exact = visit.stop.is_directed or visit.along or takes_off or keeps_place
                reaches.append(exact_reach if is_exact else walker.reach)
                halts.append(is_last or takes_off or visit.stop.halts)
        self.reaches = np.array([*reaches, 0])
        self.halts = np.array([*halts, True])
        places: dict[object, int] = {}
        keys = (index if each.is_own else (each.target.name, each.along) for index, each in enumerate(visits))
        numbers = [places.setdefault(key, len(places)) for key in keys]
        self.place = np.array([*numbers, -1])
        """A number that all visits to one goal share."""
        self.speeds = np.array([*(visit.stop.speed for visit in visits), 0])
        self.jumps = np.array([*(visit.stop.use_jump for visit in visits), False])
        self.along = np.array([*(visit.along for visit in visits), False])
        self.on_curve = self.along | np.append(self.along[1:], False)
        """Whether each visit is along a curve, or to its start."""
        self.due = np.array([*(np.nan if each.stop.use_jump else each.stop.time for each in visits), np.nan])
        self.appears = np.array([*(visit.target.since for visit in visits), np.inf])
        self.vanishes = np.array([*(visit.target.until for visit in visits), np.inf])

    @property
    def owners(self) -> list[int]:
        """The row of each visit's walker."""
        return np.arange(len(self.counts)).repeat(self.counts).tolist()

    def route(self, row: int) -> slice:
        """Returns where a walker's visits are in the table."""
        return slice(self.firsts[row], self.firsts[row] + self.counts[row])

    def is_present(self, visit: Array, times: Array) -> Array:
        return (self.appears[visit] <= times) & (times <= self.vanishes[visit])
