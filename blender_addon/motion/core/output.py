"""What a law writes to a node: keys, with values for its data paths.

Keys lie on the timeline, so an output counts in frames and not in seconds.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..numeric.quaternions import continuous
from ..numeric.spline import interpolate
from ..numeric.vectors import Array, normalize
from ..tolerances import KEY_GAP

# A node's pose in the world, which a bake converts to its own channels. A node that only turns has no
# location. Any other path is Blender's own, from the node, and its values are keyed as they are.
LOCATION = "<location>"
ROTATION = "<rotation>"
DISTANCE = '["distance_walked"]'
THRUST = '["thrust"]'
ANIMATED = "rigid_body.kinematic"
STEPPED = THRUST, ANIMATED  # These paths have constant interpolation, and all others linear.


def last_shown(frame: float) -> float:
    """Returns when an object that vanishes on a frame is last seen: between frames, with no shutter open."""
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
        """Returns values between the keys, as the bake plays them."""
        if path == ROTATION:
            return normalize(interpolate(frames, self.frames, continuous(self.values[path])))
        return interpolate(frames, self.frames, self.values[path])

    def cut(self, frame: float) -> "Output":
        """Returns the output up to `frame`, where it stops."""
        if frame >= self.frames[-1]:
            return self
        frame = max(frame, self.frames[0])
        frames = np.union1d(self.frames[self.frames < frame], [frame, np.ceil(frame)])
        values = {path: self.at(path, np.minimum(frames, frame)) for path in self.values}
        return Output(frames, values, self.axes, tuple(span for span in self.aloft if span[0] < frame))

    def after(self, frame: float) -> "Output":
        later = self.frames > frame
        return Output(self.frames[later], {path: values[later] for path, values in self.values.items()})

    def then(self, later: "Output") -> "Output":
        """Returns the output up to the first key of a later one, and then that.

        A path that only one of them has holds its nearest value during the other.
        """
        count = self.frames.searchsorted(later.frames[0])
        values = {}
        for path in {**self.values, **later.values}:
            if path in later.values:
                late = later.values[path]
            else:
                late = self.at(path, later.frames[:1]).repeat(len(later.frames), axis=0)
            early = self.values[path][:count] if path in self.values else late[:1].repeat(count, axis=0)
            values[path] = np.concatenate([early, late])
        aloft = tuple(span for span in self.aloft if span[0] < later.frames[0]) + later.aloft
        return Output(np.append(self.frames[:count], later.frames), values, self.axes, aloft)

    def turned_at_once(self, rotation: Array) -> "Output":
        """Returns the output with another rotation on its first key."""
        first, *others = self.values[ROTATION]
        return replace(self, values={**self.values, ROTATION: np.array([rotation, *others])}, unturned=first)

    def same_as(self, other: "Output") -> bool:
        return (
            np.array_equal(self.frames, other.frames)
            and self.values.keys() == other.values.keys()
            and all(np.array_equal(values, other.values[path]) for path, values in self.values.items())
        )
