"""All that walkers take with them from one tick to the next."""

from typing import NamedTuple

import numpy as np

from ...core.gravity import Gravity
from ...numeric.quaternions import basis, rotate, rotation_between
from ...numeric.vectors import Array, cross, dot
from .solid import RestPose
from .surroundings import Frame


class Stance(NamedTuple):
    time: Array
    feet: Array
    axes: Array
    """Matrices whose columns are right, ahead, and up against gravity."""
    top: Array
    """Where the model's top points. It follows up at the Align Rate."""
    distance: Array
    turned: Array
    climbed: Array
    """By its own walk on the ground, as against by what carries it."""
    floor: Array
    """The collider that it stands on, or -1."""
    facet: Array
    normal: Array
    rise: Array
    """In the air, its speed upward. `drift` is the level velocity that the ground gave it."""
    drift: Array
    floats: Array
    """It has had no ground below it yet, so it does not fall."""

    @classmethod
    def at_rest(cls, rest: RestPose, gravity: Gravity, times: Array) -> "Stance":
        count, top = len(times), rest.axes[..., 2]
        up = gravity.ups(np.where(gravity.by_surface[:, None], rest.middle, rest.origin), times)
        return cls(
            time=times.copy(),
            feet=rest.origin - up * rest.height[:, None],
            axes=basis(rotate(rotation_between(top, up), rest.axes[..., 1]), up),
            top=top.copy(),
            distance=np.zeros(count),
            turned=np.zeros(count),
            climbed=np.zeros(count),
            floor=np.full(count, -1),
            facet=np.full(count, -1),
            normal=up.copy(),
            rise=np.zeros(count),
            drift=np.zeros((count, 3)),
            floats=np.zeros(count, bool),
        )

    @property
    def frame(self) -> Frame:
        return Frame(self.feet, self.axes, self.time)

    @property
    def ahead(self) -> Array:
        return self.axes[..., 1]

    @property
    def up(self) -> Array:
        return self.axes[..., 2]

    def bearings(self, ways: Array) -> Array:
        """The angle to the left from where each faces."""
        return np.arctan2(dot(cross(self.ahead, ways), self.up), dot(self.ahead, ways))

    def toward(self, later: "Stance", fraction: Array) -> "Stance":
        """Partway to a `later` one, and on the ground that that is on."""

        def between(first: Array, last: Array) -> Array:
            return first + ((last - first).T * fraction).T

        return later._replace(
            time=between(self.time, later.time),
            feet=between(self.feet, later.feet),
            axes=between(self.axes, later.axes),
            top=between(self.top, later.top),
            distance=between(self.distance, later.distance),
            turned=between(self.turned, later.turned),
        )
