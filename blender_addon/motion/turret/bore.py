"""Which way a gun points, and where it ends. A bone's own axes say that only if it lies along the barrel."""

import math

import numpy as np

from ..core.actor import Actor
from ..core.view import View
from ..node import ParentSpace, Posable
from ..numeric.quaternions import AXES, basis, world_axis
from ..numeric.vectors import Array, angle, bounds, compose, inverse, length, normalize, transform_vector
from .settings import Turret

_ALONG = math.radians(40)  # A pitch bone this near to the nose is taken to lie along its barrel.
_SLIMMER = 1.01  # A barrel must stretch so much more along the nose for that to be its bore.
_STUB = 1.25  # A bone that its barrel outreaches by this factor does not mark the end of that.
_FRONT = 0.02  # The fraction of a barrel's length, from its tip, whose middle is the muzzle.


def mounting(actor: Actor[Turret], base: Posable, view: View) -> Array:
    """A turret's right, nose and top in the space of its `base`. On a rig they count in the rest pose."""
    bones, start = actor.settings.bones, np.array([actor.start])
    own = view.poses.carried(actor.name, start)[0]
    if bones and bones.yaw_rest is not None and not bones.is_hung:
        local = bones.yaw_rest.T @ compose(inverse(view.poses.at(bones.rig, start)[0]), own)
    else:
        local = compose(inverse(view.poses.at(ParentSpace(base), start)[0]), own)
    return basis(transform_vector(local, actor.nose), transform_vector(local, actor.top))


class Bore:
    """At the start, as vectors in the world. `points` are the gun's surface, from its pivot."""

    def __init__(self, actor: Actor[Turret], base: Posable, gun: Posable, view: View) -> None:
        def at(node: Posable) -> Array:
            return view.poses.at(node, np.array([actor.start]))[0]

        bones, matrix = actor.settings.bones, at(gun)
        self.points = transform_vector(
            matrix, view.shapes.points(gun, view.hierarchy.parts(gun), actor.start)
        )
        self.direction, self._bone = world_axis(at(actor.name), actor.nose), None
        if not bones:
            return
        if bones.yaw_rest is None:
            nose = transform_vector(inverse(at(bones.rig)), self.direction)
        else:
            self.direction = world_axis(at(base), in_base := mounting(actor, base, view)[:, 1])
            nose = bones.yaw_rest @ in_base
        if bones.pitch_rest is None:
            return
        self.direction, bone = world_axis(matrix, nose := bones.pitch_rest.T @ nose), matrix[:, 1]
        along_bone, along_nose = np.var(self.points @ np.transpose([normalize(bone), self.direction]), axis=0)
        if angle(nose, AXES["Y"]) < _ALONG and along_bone * _SLIMMER >= along_nose:
            self.direction, self._bone = normalize(bone), bone * bones.pitch_length

    def tip(self, axes: Array) -> Array:
        """The middle of its front end. `axes` (3, 3) turn the world's vectors so that it points along Y."""
        points = self.points @ axes.T
        ahead = points[:, 1]
        if self._bone is not None and ahead.max() < _STUB * length(bone := axes @ self._bone):
            return bone
        tip = bounds(points[ahead >= ahead.max() - _FRONT * np.ptp(ahead)])[0]
        tip[1] = ahead.max()
        return tip
