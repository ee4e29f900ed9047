"""An object's whole path, as scripts and the preview read it."""

from dataclasses import dataclass
from functools import cached_property

from ..numeric.quaternions import continuous
from ..numeric.vectors import Array
from .output import LOCATION, ROTATION, Output


@dataclass(frozen=True, eq=False)
class Track:
    """An object's poses in world space.

    `frames`, `locations` and `rotations` (w first) have a row for each whole frame. The `key_` arrays
    have those rows and one more for each contact or corner between frames.
    """

    key_frames: Array
    key_locations: Array
    key_rotations: Array
    turns_only: bool = False
    """Its location is the user's, and gets no keys."""
    distances: Array | None = None
    """How far it has walked, for each key."""

    @cached_property
    def _whole(self) -> Array:
        return self.key_frames % 1 == 0

    @property
    def frames(self) -> Array:
        return self.key_frames[self._whole].astype(int)

    @property
    def locations(self) -> Array:
        return self.key_locations[self._whole]

    @property
    def rotations(self) -> Array:
        return continuous(self.key_rotations)[self._whole]

    def at(self, frames: Array) -> tuple[Array, Array]:
        """Locations and rotations between the keys, as the bake plays them."""
        output = Output.pose(self.key_frames, self.key_locations, self.key_rotations)
        return output.at(LOCATION, frames), output.at(ROTATION, frames)
