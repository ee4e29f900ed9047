"""What pulls on bodies: the scene's gravity, or the nearest of their planets."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np

from ..numeric.spline import Spline, Splines
from ..numeric.vectors import UP, ZERO, Array, dot, groups, length, normalize
from ..tolerances import FAR, TINY
from .actor import AnyActor
from .planets import Crust, GravityShape, Planet
from .view import View

_BLEND = 0.1  # Planets that are as near to within this fraction share a pull, so that it has no jump.
_ON_SURFACE = 1e-3  # So near to it, 32 bits blur the way to the nearest point, and the face's normal is used.


class Gravity:
    """One row for each of some actors. A pull is the same at any height.

    Each has a `home`: the planet that it belongs to for now, or -1. Only `pulls` looks beyond that.
    """

    def __init__(self, actors: Sequence[AnyActor], view: View) -> None:
        self._view, self.even = view, view.gravity
        sets = {each: number for number, each in enumerate(dict.fromkeys(actor.planets for actor in actors))}
        self._planets = planets = list(dict.fromkeys(planet for each in sets for planet in each))
        self._strengths = np.array([*(planet.pull for planet in planets), length(self.even.pulls[0])])
        self._by_surface = np.array([*(planet.shape is GravityShape.SURFACE for planet in planets), False])
        self._centers = Splines([*(view.planet_center(each.name) for each in planets), Spline.still(ZERO)])
        own = [sets[actor.planets] for actor in actors]
        self._has = np.array([[planet in each for planet in planets] for each in sets], bool)[own]
        self.home = np.array([planets.index(each[0]) if each else -1 for each in sets])[own]
        self.side = np.ones(len(actors))
        """-1 for one that is behind its home's faces, as inside a sphere."""
        self.planetary = self.home >= 0
        self.is_irregular = (self._has.sum(axis=1) > 1) | self._by_surface[self.home]
        """Whether it has a field that is neither even nor toward one center."""

    def take(self, rows: Array) -> "Gravity":
        taken = copy(self)
        taken.home, taken.side, taken._has = self.home[rows], self.side[rows], self._has[rows]
        taken.planetary, taken.is_irregular = self.planetary[rows], self.is_irregular[rows]
        return taken

    def strength(self, times: Array) -> Array:
        if self.even.varies:
            return np.where(self.planetary, self._strengths[self.home], length(self.even.at(times)))
        return self._strengths[self.home]

    @property
    def by_surface(self) -> Array:
        return self._by_surface[self.home]

    @property
    def by_center(self) -> Array:
        return self.planetary & ~self.by_surface

    def planet(self, row: int) -> Planet:
        return self._planets[int(self.home[row])]

    def centers(self, times: Array) -> Array:
        return self._centers.at(self.home, times)

    def crusts(self) -> Iterator[tuple[Crust, Array]]:
        """Those of the homes that pull by their surfaces, each with its rows."""
        rows = np.flatnonzero(self.by_surface)
        for home, picks in groups(self.home[rows]):
            yield self._view.crust(self._planets[home].name), rows[picks]

    def at(self, points: Array, times: Array) -> "Gravity":
        """The same for bodies that are at some points, each at home on the planet that is nearest."""
        if not self.is_irregular.any():
            return self
        moved, each = self.take(np.arange(len(points))), np.arange(len(points))
        offsets, normals = self._offsets(points, times)
        home = length(offsets).argmin(axis=1)
        moved.home = np.where(self.is_irregular, home, self.home)
        moved.side = np.where(dot(offsets[each, home], normals[each, home]) < -_ON_SURFACE, -1.0, 1.0)
        return moved

    def clearances(self, points: Array, times: Array) -> Array:
        """From the nearest of its planets, for those whose field is irregular."""
        return length(self._offsets(points, times)[0]).min(axis=1)

    def _offsets(self, points: Array, times: Array) -> tuple[Array, Array]:
        """To each point from each planet's surface, endless for one that is not its own; and the normals."""
        offsets, normals = np.full((*self._has.shape, 3), FAR * FAR), np.zeros((*self._has.shape, 3))
        for number, planet in enumerate(self._planets):
            if len(rows := np.flatnonzero(self._has[:, number] & self.is_irregular)):
                nearest, normals[rows, number] = self._view.crust(planet.name).nearest(
                    points[rows], times[rows]
                )
                offsets[rows, number] = points[rows] - nearest
        return offsets, normals

    def ups(self, points: Array, times: Array) -> Array:
        if not self.planetary.any():
            return np.broadcast_to(self.even.ups(times if self.even.turns else times[:1]), points.shape)
        ups = np.where(
            self.planetary[:, None], normalize(points - self.centers(times), UP), self.even.ups(times)
        )
        for crust, rows in self.crusts() if self.is_irregular.any() else ():
            nearest, normals = crust.nearest(points[rows], times[rows])
            offsets, normals = points[rows] - nearest, normals * self.side[rows, None]
            offsets *= np.copysign(1, dot(offsets, normals))[:, None]
            ups[rows] = _away(offsets, normals)
        return ups

    def heights(self, points: Array, times: Array) -> Array:
        """Above a level that is the same for all of one home."""
        heights = np.where(
            self.planetary, length(points - self.centers(times)), dot(points, self.even.ups(times))
        )
        for crust, rows in self.crusts():
            heights[rows] = length(points[rows] - crust.nearest(points[rows], times[rows])[0])
        return heights

    def pulls(self, points: Array, times: Array) -> Array:
        if not self.is_irregular.any():
            return self.ups(points, times) * -self.strength(times)[:, None]
        if len(self._planets) == 1 and self.is_irregular.all():  # The same, in a third of the time.
            nearest, normals = self._view.crust(self._planets[0].name).nearest(points, times)
            return _away(points - nearest, normals) * -self._strengths[0]
        offsets, normals = self._offsets(points, times)
        gaps = length(offsets)
        least = gaps.min(axis=1, keepdims=True)
        shares = np.maximum(1 - (gaps - least) / (_BLEND * least + TINY), 0)
        ups = _away(offsets, normals)
        for number in np.flatnonzero(~self._by_surface[:-1]).tolist():
            ups[:, number] = normalize(points - self._centers.at(np.full(len(points), number), times))
        shares *= -self._strengths[:-1] / shares.sum(axis=1, keepdims=True)
        pulls = np.einsum("bp,bpi->bi", shares, ups)
        if len(rows := np.flatnonzero(~self.is_irregular)):
            pulls[rows] = self.take(rows).pulls(points[rows], times[rows])
        return pulls


def _away(offsets: Array, normals: Array) -> Array:
    """The way from a surface, given the offsets from its nearest points."""
    gaps = length(offsets)[..., None]
    return np.where(gaps > _ON_SURFACE, offsets / (gaps + TINY), normals)
