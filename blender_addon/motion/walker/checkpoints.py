"""Checkpoints, from which a walk resumes when a destruction makes the runner run it again."""

from typing import NamedTuple

import numpy as np

from ..core.actor import Round
from ..core.view import View
from ..numeric.spline import Spline
from ..tolerances import INSTANT
from .controller.stateful import SavedState
from .crowd import Crowd

_INTERVAL = 8  # Ticks between two checkpoints. More would be walked again, and fewer cost memory.


class _Checkpoint(NamedTuple):
    ticks: int
    foresight: float
    """The latest time that the walk has looked at. A change after that leaves the checkpoint valid."""
    crowd: SavedState
    outcomes: list[tuple[tuple[object, ...], ...]]
    """The events, warnings and facts of each walker."""


class Checkpoints:
    """The checkpoints of one round, and the premises that they rest on. Each outcome has this as a note.

    Making it restores a new crowd to the last checkpoint of an earlier round that is still valid.
    """

    def __init__(self, crowd: Crowd, view: View, round_: Round) -> None:
        self._actors = list(crowd.actors)
        """Each simulation has new actors, so a note that the preview kept from before an edit never fits."""
        self._settled = round_.settled
        self._start = np.column_stack([crowd.rest.origin, crowd.rest.rotation])
        self._goals = crowd.steering.itinerary.goals.motions()
        self._scenery = [*crowd.steering.itinerary.goals.curve_motions(), *crowd.ground.motions()]
        self._saved: list[_Checkpoint] = []
        # A walker that is destroyed keeps the note of an older round.
        notes = filter(None, (round_.recall(actor, Checkpoints) for actor in self._actors))
        if earlier := max(notes, key=lambda note: note._settled, default=None):
            changed = self._first_change(earlier) - INSTANT
            self._saved = [saved for saved in earlier._saved if saved.foresight < changed]
        if self._saved:
            crowd.restore(self._saved[-1].crowd)
            for outcome, lists in zip(crowd.outcomes_so_far, self._saved[-1].outcomes, strict=True):
                outcome.events[:], outcome.warnings[:], outcome.facts[:] = lists  # type: ignore[assignment]

    def save(self, crowd: Crowd) -> None:
        """Saves the crowd, if a checkpoint is due."""
        if crowd.ticks >= _INTERVAL + (self._saved[-1].ticks if self._saved else 0):
            told = [(tuple(o.events), tuple(o.warnings), tuple(o.facts)) for o in crowd.outcomes_so_far]
            foresight = max(crowd.now.max(), crowd.steering.foresight)
            self._saved.append(_Checkpoint(crowd.ticks, foresight, crowd.save(), list(told)))

    def _first_change(self, earlier: "Checkpoints") -> float:
        """Returns the time from which the scene differs from that of an earlier round.

        That can be before the destruction, since a goal that is a flight or a walker looks ahead itself.
        """
        if (
            self._actors != earlier._actors
            or not np.array_equal(self._start, earlier._start)
            or len(self._scenery) != len(earlier._scenery)
            or min(map(_first_difference, self._scenery, earlier._scenery), default=np.inf) < np.inf
        ):
            return -np.inf
        return min([self._settled, *map(_first_difference, self._goals, earlier._goals)])


def _first_difference(first: Spline, second: Spline) -> float:
    """Returns the start of the first piece in which two splines differ, or infinity."""
    if first is second:
        return np.inf
    if first.pieces.shape[1:] != second.pieces.shape[1:]:
        return -np.inf
    count = min(len(first.times), len(second.times))
    differs = (first.pieces[:count] != second.pieces[:count]).reshape(count, -1).any(axis=1)
    differs |= (first.times[:count] != second.times[:count]) | (first.spans[:count] != second.spans[:count])
    differs[-1] |= len(first.times) != len(second.times)
    if differs[0]:
        return -np.inf
    piece = differs.argmax()
    return min(first.times[piece], second.times[piece]) if differs.any() else np.inf
