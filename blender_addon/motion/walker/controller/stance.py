"""Where walkers are and how they move, as the controller carries that from one tick to the next."""

from typing import NamedTuple

import numpy as np

from ...core.gravity import Gravity
from ...numeric.quaternions import basis, rotate, rotation_between
from ...numeric.vectors import Array, cross, dot
from .solid import RestPose
from .surroundings import Space


class Stance(NamedTuple):
    """A row for each walker. A walker is standing or airborne, and one that is airborne may float."""

    time: Array
    feet: Array
    axes: Array
    """Matrices whose columns are right, ahead, and up against gravity."""
    top: Array
    """The direction of the model's top, which follows up at the Align Rate."""
    distance: Array
    """The total distance walked. Walking backward lessens it."""
    turned: Array
    """The total angle turned to the left."""
    climbed: Array
    """The total height gained by walking on the ground, and not by being carried."""
    floor: Array
    """The collider that the walker stands on, or -1."""
    facet: Array
    """The triangle of that collider."""
    is_perched: Array
    """Whether that triangle bears the foot by an edge, and is not under the walker's middle."""
    normal: Array
    rise: Array
    """The speed upward of an airborne walker."""
    drift: Array
    """The level velocity that the ground last gave the walker, which it keeps in the air."""
    floats: Array
    """Whether the walker has had no ground below it yet, so that it does not fall."""

    @classmethod
    def at_rest(cls, rest: RestPose, gravity: Gravity, times: Array) -> "Stance":
        count = len(times)
        top = rest.axes[..., 2]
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
            is_perched=np.zeros(count, bool),
            normal=up.copy(),
            rise=np.zeros(count),
            drift=np.zeros((count, 3)),
            floats=np.zeros(count, bool),
        )

    @property
    def is_standing(self) -> Array:
        return self.floor >= 0

    @property
    def is_airborne(self) -> Array:
        return self.floor < 0

    @property
    def space(self) -> Space:
        return Space(self.feet, self.axes, self.time)

    @property
    def right(self) -> Array:
        return self.axes[..., 0]

    @property
    def ahead(self) -> Array:
        return self.axes[..., 1]

    @property
    def up(self) -> Array:
        return self.axes[..., 2]

    def bearings(self, directions: Array) -> Array:
        """Returns the angle to the left from where each walker faces to a direction."""
        return np.arctan2(dot(cross(self.ahead, directions), self.up), dot(self.ahead, directions))

    def toward(self, later: "Stance", fraction: Array) -> "Stance":
        """Returns the stance partway to a later one, standing on the later one's ground."""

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
