"""What pulls on bodies: the scene's gravity, or a planet's."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from ..numeric.spline import Spline, Splines
from ..numeric.vectors import UP, ZERO, Array, length, normalize
from .actor import AnyActor
from .view import View


class Gravity:
    """One row for each of some actors. `strength` is the same at any height."""

    def __init__(self, actors: Sequence[AnyActor], view: View) -> None:
        nowhere = Spline.still(ZERO)
        self.even = view.gravity
        self.planetary = np.array([bool(actor.planet) for actor in actors])
        self.strength = np.where(self.planetary, [actor.pull for actor in actors], length(self.even))
        self._centers = Splines([view.planet_center(a.planet) if a.planet else nowhere for a in actors])
        self._rows = np.arange(len(actors))
        self._up = normalize(-self.even, UP)

    def take(self, rows: Array) -> "Gravity":
        taken = copy(self)
        taken.planetary = self.planetary[rows]
        taken.strength = self.strength[rows]
        taken._rows = self._rows[rows]
        return taken

    def centers(self, times: Array) -> Array:
        return self._centers.at(self._rows, times)

    def ups(self, points: Array, times: Array) -> Array:
        if not self.planetary.any():
            return np.broadcast_to(self._up, points.shape)
        return np.where(self.planetary[:, None], normalize(points - self.centers(times), UP), self._up)

    def pulls(self, points: Array, times: Array) -> Array:
        return self.ups(points, times) * -self.strength[:, None]
