"""A shortcut for the commonest move: over still, unbroken ground with no obstacle near.

It finds what `move.advance` would, without placing all of a walker's surroundings in its own space.
"""

import numpy as np

from ...collision.neighborhood import Neighborhood
from ...numeric.tables import take
from ...numeric.vectors import Array, dot, length, transform_vector
from .slide import DesiredMove, breaks_off
from .solid import Solids
from .surroundings import Space, Support


def find_open_ground(
    neighborhood: Neighborhood, rows: Array, solids: Solids, start: Space, until: Array, desired: DesiredMove
) -> Support:
    """Returns the ground at the end of each desired move, or none where the full controller is needed."""
    up = start.axes[..., 2]
    move = transform_vector(start.axes, desired.move)
    dip = length(desired.move) * solids.grade + solids.slack
    wide, tall = solids.reach.T
    center = start.feet + (up * tall[:, None] + move) / 2
    velocity = move / (until - start.time)[:, None]
    nearby = neighborhood.near(rows, center, np.hypot(wide, tall / 2) + dip, velocity, start.time, until)

    walker = nearby.body
    upness = dot(nearby.normal, up.take(walker, 0))
    height = dot(nearby.corners[:, 0] - start.feet.take(walker, 0), nearby.normal) * np.sign(upness)
    is_ground = solids.is_ground(walker, np.abs(upness), height)
    under_end = nearby.within(start.feet + move + up * solids.knee[:, None] / 2, dip + solids.knee / 2, until)
    plumb = take(nearby, np.flatnonzero(is_ground & under_end))
    corners = start.local(plumb.corners, plumb.body)
    normals = start.local_normals(plumb.normal, plumb.body)
    ground = Support.plumb(desired.move, (plumb.body, plumb.collider, plumb.triangle), corners, normals)

    hindered = breaks_off(solids, desired, desired.move[:, :2], ground) | (ground.height < -dip)
    hindered[walker[neighborhood.world.moves[nearby.collider]]] = True
    if len(others := np.flatnonzero(~is_ground)):  # The sides of a floor's tiles are below it, and harmless.
        walker = walker[others]
        levels = start.local(nearby.corners[others], walker)[..., 2]
        below = levels.max(axis=1) <= (np.minimum(ground.height, 0) + solids.slack / 2)[walker]
        above = levels.min(axis=1) >= (np.maximum(ground.height, 0) + tall)[walker]
        hindered[walker[~(below | above)]] = True
    ground.collider[hindered] = -1
    return ground
