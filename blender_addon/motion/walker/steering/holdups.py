"""What a walker does about being held up on its path.

First it keeps exactly to that path. If it is still stopped, it learns a snag there, and searches again.
"""

import numpy as np

from ...navigation.route_map import Snag
from ...numeric.vectors import Array, normalize, reject
from ..controller.ground import Ground
from ..controller.stance import Stance
from ..controller.stateful import Stateful
from ..settings import TICK
from .headway import Hindrance
from .paths import PathProgress

_LOST = 3  # Radii off its path from which a walker is held up.
_FLOOR_CHECK = 6  # Ticks between two checks that a walker off its path is still on the floor of that.
_STOPPED = 0.3  # Seconds for which a walker is held up before it keeps exactly to its path.
_FIRST_PATIENCE = 1.0  # Seconds for which it is held up before it searches again.
_LONGEST_PATIENCE = 4.0  # Each search that has learned nothing doubles those seconds, up to this.
_SNAG = 0.6  # The radius of a walker's first snag, in its own radii.
_SNAG_GROWTH = 1.25  # Each further snag is this much larger, so that a wide obstacle is soon learned.
_MOST_SNAGS = 10  # On the way to one goal.


class Holdups(Stateful):
    STATE = "is_careful", "_held", "_patience", "_least_left", "_is_jostled", "snags", "obstacles"

    def __init__(self, ground: Ground, radii: Array, begin: float) -> None:
        """Checks count from the time `begin`, so that they go along when the shot is shifted."""
        self._begin = begin
        self._ground = ground
        self._radii = radii
        count = len(radii)
        self.is_careful = np.zeros(count, bool)
        self._held = np.zeros(count)
        """The seconds for which each walker has been held up since it last gained ground."""
        self._patience = np.full(count, _FIRST_PATIENCE)
        self._least_left = np.zeros(count)
        self._is_jostled = np.zeros(count, bool)
        """Whether another walker has been in the way in those seconds."""
        self.snags: dict[int, tuple[Snag, ...]] = {}
        """The snags on the way to each walker's goal."""
        self.obstacles: dict[int, str] = {}
        """The part that made each walker's first snag."""

    def is_brief(self, row: int) -> bool:
        return bool(self._held[row] < _FIRST_PATIENCE)

    def count(self, progress: PathProgress, hindrance: Hindrance, is_waiting: Array) -> Array:
        """Counts how long walkers are held up or wait, and returns those that should search again."""
        is_held = (progress.astray > _LOST * self._radii) | is_waiting
        for row in hindrance.obstacles:
            is_held[row] = True
        self._held[is_held] += TICK
        gains = progress.left < self._least_left - self._radii
        self._held[gains] = 0
        self._least_left[gains] = progress.left[gains]
        self._patience[gains] = _FIRST_PATIENCE
        self._is_jostled = (self._held > 0) & (self._is_jostled | hindrance.is_pushed)
        is_stopped = (self._held > _STOPPED) & (progress.astray < self._radii) & ~is_waiting
        self.is_careful = (self.is_careful | is_stopped) & ~(gains | self._is_jostled)
        return self._held > self._patience

    def is_on_other_floor(self, stance: Stance, progress: PathProgress) -> Array:
        """Returns the walkers that are beside their paths, but far above or below the ground of those."""
        if not (is_off := (progress.astray > self._radii) & stance.is_standing).any():
            return is_off
        is_off &= np.round((stance.time - self._begin) / TICK) % _FLOOR_CHECK == 0
        if len(rows := np.flatnonzero(is_off)):
            solids = self._ground.solids
            within = (solids.step + (progress.astray + self._radii) * solids.grade)[rows]
            places, up, times = progress.nearest[rows], stance.up[rows], stance.time[rows]
            _, height = self._ground.probe_foot(rows, places, up, within, within, times)
            is_off[rows] = np.isinf(height)
        return is_off

    def forget(self, row: int) -> None:
        """Starts afresh, for a new goal."""
        self.snags.pop(row, None)
        self.obstacles.pop(row, None)
        self._patience[row] = _FIRST_PATIENCE

    def learn(self, row: int, stance: Stance, progress: PathProgress, part: str | None) -> None:
        """Adds a snag just ahead of a walker, if a `part` that stays has stopped it on its own path."""
        snags = self.snags.get(row, ())
        is_stopped = self.is_careful[row] and self._held[row] > self._patience[row]
        if (
            not (is_stopped and part)
            or len(snags) == _MOST_SNAGS
            or not self._ground.is_for_good(part, stance.floor[row])
        ):
            self._patience[row] = min(2 * self._patience[row], _LONGEST_PATIENCE)
            return
        radius = self._radii[row]
        size = _SNAG * radius * _SNAG_GROWTH ** len(snags)
        nose = self._ground.solids.half_size[row, 1] if progress.gear[row] else 0
        onward = normalize(reject(progress.onward[row] - progress.nearest[row], stance.up[row]))
        center = stance.feet[row] + onward * (nose + size + radius / 10)
        self.snags[row] = (*snags, Snag(tuple(center.tolist()), size))
        self.obstacles.setdefault(row, part)

    def restart(self, rows: Array, left: Array) -> None:
        """Begins to count again, for walkers that have new paths."""
        self._held[rows] = 0
        self.is_careful[rows] = False
        self._least_left[rows] = left[rows]
