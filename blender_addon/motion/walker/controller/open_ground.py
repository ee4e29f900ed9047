"""A short cut for the commonest move: over still, unbroken ground with nothing in the way.

It finds what `controller.advance` would, without placing a walker's surroundings in its own space.
"""

import numpy as np

from ...collision.neighborhood import Neighborhood
from ...numeric.tables import take
from ...numeric.vectors import Array, dot, length, transform_vector
from .slide import Wish, breaks_off
from .solid import Solids
from .surroundings import Frame, Support


def cross_open_ground(
    neighborhood: Neighborhood, rows: Array, solids: Solids, start: Frame, until: Array, wish: Wish
) -> Support:
    """The ground at the end of each wish, or none for a walker that has more than that to deal with."""
    up, way, stride = start.axes[..., 2], transform_vector(start.axes, wish.move), length(wish.move)
    dip = stride * solids.grade + solids.slack
    wide, tall = solids.reach.T
    center, radius = start.feet + (up * tall[:, None] + way) / 2, np.hypot(wide, tall / 2) + dip
    nearby = neighborhood.near(rows, center, radius, way / (until - start.time)[:, None], start.time, until)

    walker = nearby.body
    upness = dot(nearby.normal, up.take(walker, 0))
    height = dot(nearby.corners[:, 0] - start.feet.take(walker, 0), nearby.normal) * np.sign(upness)
    is_ground = solids.is_ground(walker, np.abs(upness), height)
    hindered = np.zeros(len(rows), bool)
    hindered[walker[neighborhood.world.moves[nearby.collider]]] = True
    under_end = nearby.within(start.feet + way + up * solids.knee[:, None] / 2, dip + solids.knee / 2, until)
    plumb = take(nearby, np.flatnonzero(is_ground & under_end))
    corners, normals = start.local(plumb.corners, plumb.body), start.local_normals(plumb.normal, plumb.body)
    ground = Support.plumb(wish.move, (plumb.body, plumb.collider, plumb.triangle), corners, normals)

    if len(others := np.flatnonzero(~is_ground)):  # The sides of a floor's tiles are below it.
        walker = walker[others]
        levels = start.local(nearby.corners[others], walker)[..., 2]
        below = levels.max(axis=1) <= (np.minimum(ground.height, 0) + solids.slack / 2)[walker]
        above = levels.min(axis=1) >= (np.maximum(ground.height, 0) + tall)[walker]
        hindered[walker[~(below | above)]] = True
    hindered |= breaks_off(solids, wish, wish.move[:, :2], ground) | (ground.height < -dip)
    ground.collider[hindered] = -1
    return ground
