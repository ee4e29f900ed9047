"""An object's whole path, as scripts and the preview read it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from ..core.output import DISTANCE, LOCATION, ROTATION, Output
from ..numeric.quaternions import continuous
from ..numeric.vectors import Array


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
    """Whether the location is the user's, and gets no keys."""
    distances: Array | None = None
    """How far a walker has walked at each key."""

    @classmethod
    def of(cls, output: Output, locations: Array, turns_only: bool) -> Self:
        distances = output.values[DISTANCE][:, 0] if DISTANCE in output.values else None
        return cls(output.frames, locations, output.values[ROTATION], turns_only, distances)

    @cached_property
    def _output(self) -> Output:
        walked = {} if self.distances is None else {DISTANCE: self.distances[:, None]}
        return Output(self.key_frames, {LOCATION: self.key_locations, ROTATION: self.key_rotations, **walked})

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
        """Returns locations and rotations between the keys, as the bake plays them."""
        return self._output.at(LOCATION, frames), self._output.at(ROTATION, frames)

    def cut(self, frame: float) -> Self:
        """Returns the track up to `frame`, where it stops."""
        output = self._output.cut(frame)
        return self.of(output, output.values[LOCATION], self.turns_only)

    def same_as(self, other: "Track") -> bool:
        return self._output.same_as(other._output)
