"""What a law writes to a node, which is an object or a bone: values for its data paths, key by key."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..numeric.quaternions import continuous
from ..numeric.spline import interpolate
from ..numeric.vectors import Array, normalize
from ..tolerances import KEY_GAP

LOCATION, ROTATION = "<location>", "<rotation>"
"""An object's pose in the world, which a bake converts to its own channels. One that only turns has no
location. Any other path is Blender's own, from the node, and its values are keyed as they are."""
DISTANCE = '["distance_walked"]'
THRUST, ANIMATED = STEPPED = '["thrust"]', "rigid_body.kinematic"
"""These step from key to key, where the others glide."""


def last_shown(frame: float) -> float:
    """The frame up to which what vanishes on one is seen: between two frames, where no shutter is open."""
    gone = math.floor(frame + KEY_GAP) + 1
    return min(max(frame + 2 * KEY_GAP, gone - 0.5), gone)


@dataclass(frozen=True, eq=False)
class Output:
    """`frames` has each whole frame, and any contact or corner between. `values` has a row for each."""

    frames: Array
    values: Mapping[str, Array]
    axes: Array | None = None
    """The first nose and top of an object that an unevenly scaled parent stretches as it turns."""
    aloft: tuple[tuple[float, float], ...] = ()
    """The frames between which a walker is in the air."""
    unturned: Array | None = None
    """The rotation that the object has up to its start, if that of the first key is another."""

    @classmethod
    def pose(cls, frames: Array, locations: Array, rotations: Array) -> Self:
        return cls(frames, {LOCATION: locations, ROTATION: rotations})

    def at(self, path: str, frames: Array) -> Array:
        """Values between the keys, as the bake plays them."""
        if path == ROTATION:
            return normalize(interpolate(frames, self.frames, continuous(self.values[path])))
        return interpolate(frames, self.frames, self.values[path])

    def cut(self, frame: float) -> "Output":
        """The same up to `frame`, where it stops."""
        if frame >= self.frames[-1]:
            return self
        frame = max(frame, self.frames[0])
        frames = np.union1d(self.frames[self.frames < frame], [frame, np.ceil(frame)])
        values = {path: self.at(path, np.minimum(frames, frame)) for path in self.values}
        return Output(frames, values, self.axes, tuple(span for span in self.aloft if span[0] < frame))

    def turned_at_once(self, rotation: Array) -> "Output":
        """The same with another rotation on its first key."""
        first, *others = self.values[ROTATION]
        return replace(self, values={**self.values, ROTATION: np.array([rotation, *others])}, unturned=first)

    def same_as(self, other: "Output") -> bool:
        return (
            np.array_equal(self.frames, other.frames)
            and self.values.keys() == other.values.keys()
            and all(np.array_equal(values, other.values[path]) for path, values in self.values.items())
        )
