"""What pulls on bodies: the scene's gravity, or the nearest of their planets."""

from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain

import numpy as np

from ..numeric.spline import Spline, Splines
from ..numeric.vectors import UP, ZERO, Array, dot, groups, length, normalize
from ..tolerances import FAR, TINY
from .actor import AnyActor
from .planets import GravityShape, Planet, PlanetSurface
from .view import View

_BLEND = 0.1  # Planets whose distances differ by less than this fraction share the pull, so it never jumps.
_ON_SURFACE = 1e-3  # This near to a surface, 32 bits blur the direction to it, so its normal is used.
_COLUMNS = "_has", "home", "side", "planetary", "is_irregular"


class Gravity:
    """The gravity on actors, with a row for each. A pull is the same at any height.

    Each row has a `home`: the planet that it belongs to for now, or -1. Only `pulls` looks beyond that.
    """

    def __init__(self, actors: Sequence[AnyActor], view: View) -> None:
        self._view = view
        self.uniform = view.gravity
        distinct = dict.fromkeys(actor.planets for actor in actors)
        sets = {planet_set: number for number, planet_set in enumerate(distinct)}
        self._planets = planets = list(dict.fromkeys(chain(*sets)))
        # Each of these tables ends with an entry for the scene's gravity, which a home of -1 picks.
        self._strengths = np.array([*(planet.pull for planet in planets), length(self.uniform.pulls[0])])
        self._by_surface = np.array([*(planet.shape is GravityShape.SURFACE for planet in planets), False])
        self._centers = Splines(
            [*(view.planet_center(planet.name) for planet in planets), Spline.still(ZERO)]
        )
        rows = np.array([sets[actor.planets] for actor in actors], int)
        self._has = np.array([[planet in planet_set for planet in planets] for planet_set in sets], bool)[
            rows
        ]
        self.home = np.array([planets.index(planet_set[0]) if planet_set else -1 for planet_set in sets])[
            rows
        ]
        self.side = np.ones(len(actors))
        """-1 for a body that is behind its home's faces, as inside a sphere, and otherwise 1."""
        self.planetary = self.home >= 0
        self.is_irregular = (self._has.sum(axis=1) > 1) | self._by_surface[self.home]
        """Whether the field is neither uniform nor toward one center."""

    def take(self, rows: Array) -> "Gravity":
        taken = copy(self)
        vars(taken).update({name: getattr(self, name)[rows] for name in _COLUMNS})
        return taken

    def strength(self, times: Array) -> Array:
        if self.uniform.varies:
            return np.where(self.planetary, self._strengths[self.home], length(self.uniform.at(times)))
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

    def surfaces(self) -> Iterator[tuple[PlanetSurface, Array]]:
        """Yields the surface of each home that pulls toward its surface, with the rows at home there."""
        rows = np.flatnonzero(self.by_surface)
        for home, picks in groups(self.home[rows]):
            yield self._view.planet_surface(self._planets[home].name), rows[picks]

    def at(self, points: Array, times: Array) -> "Gravity":
        """Returns the gravity on bodies at the given points, each at home on its nearest planet."""
        if not self.is_irregular.any():
            return self
        rows = np.arange(len(points))
        offsets, normals = self._offsets(points, times)
        home = length(offsets).argmin(axis=1)
        moved = self.take(rows)
        moved.home = np.where(self.is_irregular, home, self.home)
        moved.side = np.where(dot(offsets[rows, home], normals[rows, home]) < -_ON_SURFACE, -1.0, 1.0)
        return moved

    def clearances(self, points: Array, times: Array) -> Array:
        """Returns the distance from each point to its nearest planet, for rows whose field is irregular."""
        return length(self._offsets(points, times)[0]).min(axis=1)

    def _offsets(self, points: Array, times: Array) -> tuple[Array, Array]:
        """Returns the offsets to points from each planet's surface, and the normals there.

        The offset from a planet that does not pull on a row is immense.
        """
        offsets = np.full((*self._has.shape, 3), FAR * FAR)
        normals = np.zeros(offsets.shape)
        for number, planet in enumerate(self._planets):
            if len(rows := np.flatnonzero(self._has[:, number] & self.is_irregular)):
                surface = self._view.planet_surface(planet.name)
                nearest, normals[rows, number] = surface.nearest(points[rows], times[rows])
                offsets[rows, number] = points[rows] - nearest
        return offsets, normals

    def ups(self, points: Array, times: Array) -> Array:
        if not self.planetary.any():
            return np.broadcast_to(self.uniform.ups(times if self.uniform.turns else times[:1]), points.shape)
        outward = normalize(points - self.centers(times), UP)
        ups = np.where(self.planetary[:, None], outward, self.uniform.ups(times))
        for surface, rows in self.surfaces() if self.is_irregular.any() else ():
            nearest, normals = surface.nearest(points[rows], times[rows])
            offsets = points[rows] - nearest
            normals = normals * self.side[rows, None]
            offsets *= np.copysign(1, dot(offsets, normals))[:, None]
            ups[rows] = _away(offsets, normals)
        return ups

    def heights(self, points: Array, times: Array) -> Array:
        """Returns heights above a level that is the same for all bodies with one home."""
        radii = length(points - self.centers(times))
        heights = np.where(self.planetary, radii, dot(points, self.uniform.ups(times)))
        for surface, rows in self.surfaces():
            heights[rows] = length(points[rows] - surface.nearest(points[rows], times[rows])[0])
        return heights

    def pulls(self, points: Array, times: Array) -> Array:
        if not self.is_irregular.any():
            return self.ups(points, times) * -self.strength(times)[:, None]
        if len(self._planets) == 1 and self.is_irregular.all():
            # One planet needs no blend, which would triple the time of this call in RK4's inner loop.
            nearest, normals = self._view.planet_surface(self._planets[0].name).nearest(points, times)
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
    """Returns the directions away from a surface, given the offsets from its nearest points."""
    gaps = length(offsets)[..., None]
    return np.where(gaps > _ON_SURFACE, offsets / (gaps + TINY), normals)
