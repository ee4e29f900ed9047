"""Which way a gun points, and where it ends. A bone's own axes say that only if it lies along the barrel."""

import math

import numpy as np

from ..core.actor import Actor
from ..core.hierarchy import space_node, split_node
from ..core.view import View
from ..numeric.quaternions import world_axis
from ..numeric.vectors import Array, angle, bounds, compose, inverse, length, normalize, transform_vector
from .settings import Turret

_ALONG = math.radians(40)  # A pitch bone this near to the nose is taken to lie along its barrel.
_SLIMMER = 1.01  # A barrel must stretch so much more along another line for that to be its bore.
_STUB = 1.25  # A bone that its barrel outreaches by this factor does not mark the end of that.
_FRONT = 0.02  # The fraction of a barrel's length, from its tip, whose middle is the muzzle.


class Bore:
    """At the start, as vectors in the world. `points` are the gun's surface, from its pivot."""

    def __init__(self, actor: Actor[Turret], view: View) -> None:
        turret = actor.settings
        base, gun = turret.base or actor.name, turret.barrel or turret.base or actor.name

        def at(node: str) -> Array:
            return view.poses.at(node, np.array([actor.start]))[0]

        matrix, nose = at(gun), world_axis(at(actor.name), actor.nose)
        self.points = transform_vector(
            matrix, view.shapes.points(gun, view.hierarchy.parts(gun), actor.start)
        )
        self._bone = matrix[:, 1] * turret.barrel_length
        self._is_along, self.direction = False, nose
        if not turret.rig:
            return
        unposed = at(space_node(gun)) if split_node(gun)[1] else matrix
        if turret.base and gun != base:
            unposed = compose(compose(at(space_node(base)), inverse(at(base))), unposed)
        lines = [world_axis(compose(matrix, inverse(unposed)), nose), nose]
        if has_bone := bool(turret.barrel_length) and min(angle(np.array(lines), self._bone)) < _ALONG:
            lines.insert(0, normalize(self._bone))
        spreads = np.var(self.points @ np.transpose(lines), axis=0)
        best = int(np.argmax(spreads * _SLIMMER >= spreads.max()))
        self._is_along, self.direction = has_bone and best == 0, lines[best]

    def tip(self, axes: Array) -> Array:
        """The middle of its front end. `axes` (3, 3) turn the world's vectors so that it points along Y."""
        points = self.points @ axes.T
        ahead = points[:, 1]
        if self._is_along and ahead.max() < _STUB * length(bone := axes @ self._bone):
            return bone
        tip = bounds(points[ahead >= ahead.max() - _FRONT * np.ptp(ahead)])[0]
        tip[1] = ahead.max()
        return tip
