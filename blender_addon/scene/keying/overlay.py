"""An overlay: a bake's keys for one property, with a window in which the user's animation still plays."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...motion.core.time_map import TimeMap
from ...motion.numeric.fitting import Bezier
from ...motion.numeric.vectors import Array
from ..animation.keys import LINEAR
from ..animation.polish import Polish

_EDGE_MARGIN = 0.02  # Frames. A whole frame this near to a window's edge would merge with the key there.

Window = tuple[float, float]
"""A range of frames, either end of which may be infinite."""
UserKeys = Callable[[str, Window], tuple[Array, Array]]
"""Returns frames and values that stand for the user's animation of a data path within a window."""


class Overlay(NamedTuple):
    path: str
    frames: Array
    values: Array
    user_rows: slice
    """The keys that stand for the user's animation. The user's own curve replaces them if it can be cut."""
    window: Window
    interpolation: int
    launches: bool = False
    """Whether an edit to the value at the window's end means to launch from another pose."""
    linear_rows: Sequence[int] = ()
    """The keys that are linear, whatever the `interpolation`."""
    bezier: Bezier | None = None
    """The few keys that are written in place of the baked rows."""
    polish: Polish | None = None
    """The object's polish, which `values` include. With `None`, edits to these keys are no polish."""
    lift: Array | None = None
    """The offset on the first baked row."""
    end: float | None = None
    """The key time at which the motion stops, if polish adds keys after that."""

    @property
    def baked_rows(self) -> slice:
        """The rows from the one on which the bake takes over for good."""
        return slice(self.user_rows.stop - 1, None)

    @property
    def is_uniform(self) -> bool:
        """Whether all keys have the same interpolation."""
        has_samples = self.user_rows.stop - self.user_rows.start > 2
        return self.interpolation == LINEAR or not (has_samples or self.linear_rows)

    def in_key_time(self, clock: TimeMap) -> "Overlay":
        since, until = map(clock.to_key_time, self.window)
        bezier = self.bezier and self.bezier._replace(frames=clock.to_key_time(self.bezier.frames))
        return self._replace(frames=clock.to_key_time(self.frames), window=(since, until), bezier=bezier)


def edge_frame(window: Window) -> Array:
    """Returns the one frame on which a key stands for a value that is not animated."""
    return np.array([next(filter(math.isfinite, window))])


def sampled_frames(window: Window, scene: Any) -> Array:
    """Returns the frames on which to sample the user's animation: a window's edges, and those within."""
    since, until = window
    first = since if math.isfinite(since) else min(scene.frame_start - 1, until)
    frames = np.arange(math.ceil(first + _EDGE_MARGIN), min(until, scene.frame_end + 1) - _EDGE_MARGIN)
    return np.unique([first, *frames, *filter(math.isfinite, window)])


def constant_keys(values: Mapping[str, Sequence[float]]) -> UserKeys:
    """Returns the `UserKeys` of a generated object, which has fixed values by data path."""
    return lambda path, window: (edge_frame(window), np.array([values[path]], float))
