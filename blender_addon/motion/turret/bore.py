"""Where a gun points, and where it ends. A bone's own axes tell that only if it lies along the barrel."""

import math

import numpy as np

from ..core.actor import Actor
from ..core.view import View
from ..node import ParentSpace, Posable
from ..numeric.quaternions import AXES, basis, world_axis
from ..numeric.vectors import Array, angle, bounds, compose, inverse, length, normalize, transform_vector
from .settings import Turret

_ALONG = math.radians(40)  # A pitch bone this near to the nose is taken to lie along its barrel.
_SLIMMER = 1.01  # The bore is the bone, unless the barrel's variance along the nose is this much greater.
_STUB = 1.25  # A bone whose barrel is longer by this factor does not mark the barrel's end.
_FRONT = 0.02  # The muzzle is the middle of this fraction of a barrel's length, from its tip.


def mounting(actor: Actor[Turret], base: Posable, view: View) -> Array:
    """Returns a turret's right, nose and top in the space of its `base`, or on a rig in the rest pose."""
    bones = actor.settings.bones
    start = np.array([actor.start])
    matrix = view.poses.carried(actor.name, start)[0]
    if bones and bones.yaw_rest is not None and not bones.is_hung:
        local = bones.yaw_rest.T @ compose(inverse(view.poses.at(bones.rig, start)[0]), matrix)
    else:
        local = compose(inverse(view.poses.at(ParentSpace(base), start)[0]), matrix)
    return basis(transform_vector(local, actor.nose), transform_vector(local, actor.top))


class Bore:
    """A gun's `direction` at the start, and the `points` of its surface from its pivot, in world axes."""

    def __init__(self, actor: Actor[Turret], base: Posable, gun: Posable, view: View) -> None:
        def at(node: Posable) -> Array:
            return view.poses.at(node, np.array([actor.start]))[0]

        bones = actor.settings.bones
        matrix = at(gun)
        surface = view.shapes.points(gun, view.hierarchy.parts(gun), actor.start)
        self.points = transform_vector(matrix, surface)
        self.direction = world_axis(at(actor.name), actor.nose)
        self._bone = None
        if not bones:
            return
        if bones.yaw_rest is None:
            nose_in_rig = transform_vector(inverse(at(bones.rig)), self.direction)
        else:
            nose_in_base = mounting(actor, base, view)[:, 1]
            self.direction = world_axis(at(base), nose_in_base)
            nose_in_rig = bones.yaw_rest @ nose_in_base
        if bones.pitch_rest is None:
            return
        nose_in_bone = bones.pitch_rest.T @ nose_in_rig
        self.direction = world_axis(matrix, nose_in_bone)
        bone = matrix[:, 1]
        along_bone, along_nose = np.var(self.points @ np.transpose([normalize(bone), self.direction]), axis=0)
        if angle(nose_in_bone, AXES["Y"]) < _ALONG and along_bone * _SLIMMER >= along_nose:
            self.direction = normalize(bone)
            self._bone = bone * bones.pitch_length

    def tip(self, axes: Array) -> Array:
        """Returns the middle of the gun's front end, turned by `axes` (3, 3), which take the bore to Y."""
        points = self.points @ axes.T
        ahead = points[:, 1]
        if self._bone is not None and ahead.max() < _STUB * length(axes @ self._bone):
            return axes @ self._bone
        tip = bounds(points[ahead >= ahead.max() - _FRONT * np.ptp(ahead)])[0]
        tip[1] = ahead.max()
        return tip
