"""What a simulation finds: where things go, and what happens."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..numeric.quaternions import continuous
from ..numeric.vectors import Array, normalize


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
        rotations = interpolate(frames, self.key_frames, continuous(self.key_rotations))
        return interpolate(frames, self.key_frames, self.key_locations), normalize(rotations)

    def cut(self, frame: float) -> "Track":
        """The same up to `frame`, where it stops."""
        if frame >= self.key_frames[-1]:
            return self
        frame = max(frame, self.key_frames[0])
        frames = np.union1d(self.key_frames[self.key_frames < frame], [frame, np.ceil(frame)])
        held = np.minimum(frames, frame)
        distances = None if self.distances is None else np.interp(held, self.key_frames, self.distances)
        locations, rotations = self.at(held)
        return replace(
            self, key_frames=frames, key_locations=locations, key_rotations=rotations, distances=distances
        )

    def same_as(self, other: "Track") -> bool:
        return all(np.array_equal(vars(self)[name], vars(other)[name]) for name in _KEYS)


_KEYS = ("key_frames", "key_locations", "key_rotations", "distances")


def interpolate(wanted: Array, times: Array, rows: Array) -> Array:
    """Rows that are given at `times`, at some others: straight between, and held beyond."""
    place = np.interp(wanted, times, np.arange(len(times)))
    before = place.astype(int)
    first, second = rows.take(before, axis=0), rows.take(before + 1, axis=0, mode="clip")
    return first + (second - first) * (place - before)[:, None]


@dataclass(frozen=True, eq=False)
class Event:
    """Something that happens. `object` and `other` are names; a field that does not apply is `None`."""

    kind: str
    frame: float
    object: str
    other: str | None = None
    point: Array | None = None
    normal: Array | None = None
    reason: str | None = None
    toward: Array | None = field(default=None, repr=False)
    """For a miss, the target's end of the gap."""


def cause(miss: Event) -> str:
    """A miss's reason, less the size of the gap that it begins with."""
    return (miss.reason or "").partition(": ")[2]
