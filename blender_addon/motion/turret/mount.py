"""A turret's mechanism: where its muzzle and parts are, for any yaw and pitch.

Yaw and pitch are measured in the turret's space, whose axes are right, ahead and up when it is at rest.
"""

import math
from copy import copy
from typing import NamedTuple

import numpy as np

from ..core.actor import Actor
from ..core.output import LOCATION, ROTATION, Output
from ..core.view import View
from ..node import ParentSpace, Posable
from ..numeric.quaternions import REVERSE, basis, from_matrix, multiply, to_matrix
from ..numeric.spline import Spline, thirds
from ..numeric.vectors import (
    Array,
    affine,
    bounds,
    determinant,
    inverse,
    length,
    transform_point,
    transform_vector,
)
from ..tolerances import BLINK, TINY
from .bore import Bore, mounting
from .recoil import kicks
from .settings import Turret

_EVEN = 1.001  # A parent's scales that differ by a smaller ratio are even, but for rounding.
_FLAT = 1e-3  # A parent whose least scale is below this fraction of its greatest leaves no shape.
_LOOSE = 1e-4  # A part that moves less than this within its turret only shows the rounding of 32 bits.


def swivel(yaw: Array, pitch: Array) -> Array:
    """Returns the rotation matrices of a gun in the turret's space."""
    cy = np.cos(yaw)
    sy = np.sin(yaw)
    cp = np.cos(pitch)
    sp = np.sin(pitch)
    entries = cy, -sy * cp, sy * sp, sy, cy * cp, -cy * sp, 0 * sp, sp, cp
    return np.array(entries).reshape(9, -1).T.reshape(*sp.shape, 3, 3)


def bearings(directions: Array) -> tuple[Array, Array]:
    """Returns the yaw and pitch of directions in the turret's space."""
    right, ahead, up = (directions[..., axis] for axis in range(3))
    return np.arctan2(-right, ahead), np.arctan2(up, np.hypot(right, ahead))


def pointing(spaces: Array, yaw: Array, pitch: Array) -> Array:
    """Returns the rotation matrices of a gun in the world."""
    turned = spaces[..., :3] @ swivel(yaw, pitch)
    return basis(turned[..., 1], turned[..., 2])


def _parallax(bearing: Array, distance: Array, aside: float) -> tuple[Array, Array]:
    """Returns the angle at which a line that runs `aside` of a pivot meets a point, and how far along it."""
    along = np.sqrt(np.maximum(distance**2 - aside**2, 0))
    return bearing - np.arctan2(aside, along), along


def _unit_volume(axes: Array) -> Array:
    """Returns the matrices without any even scale or mirroring."""
    volume = determinant(axes)[:, None, None]
    return axes * np.where(volume < 0, (-1, 1, 1), 1) / np.cbrt(np.maximum(np.abs(volume), TINY))


class _Muzzle(NamedTuple):
    offsets: Spline
    """The muzzle's position over time, from the gun's pivot."""
    pitches: bool


class Mount:
    """The `base` yaws and the `gun` pitches. Each is an object or a bone, and they may be the same."""

    def __init__(self, actor: Actor[Turret], view: View) -> None:
        self._actor = actor
        actual = view.poses
        if actor.state:  # Earlier phases may have moved and turned the gun, but it is measured at rest.
            held = {actor.name: actor.start_pose(view)[0]} if actor.settings.has_left else {}
            view = copy(view)
            view.poses = actual.unposed([actor.name, *actor.needs.posed], held)
        self._poses = poses = view.poses
        self._clock = view.clock
        turret = actor.settings
        start = np.array([actor.start])
        self.base = base = turret.base or actor.name
        self.gun = gun = turret.barrel or base
        self._local = mounting(actor, base, view)
        most, _, least = np.linalg.svd(poses.rest(ParentSpace(base)).pieces[:, 0, :, :3])[1].T
        self._is_stretched = bool((most > least * _EVEN).any() and (least > most * _FLAT).all())
        self._still: Array | None = None
        spaces = self.spaces(start)
        if poses.is_still(base) and poses.is_still(ParentSpace(base)):
            self._still = spaces

        bore = Bore(actor, base, gun, view)
        to_local = self.to_local(spaces[0], np.eye(3)).T
        yaw = pitch = level = np.zeros(1)
        if turret.rig:
            bore_yaw, bore_pitch = bearings(bore.direction[None] @ to_local.T)
            yaw = self.wrapped(bore_yaw)
            pitch = bore_pitch if turret.barrel else level
        self.home = float(yaw[0]), float(pitch[0])
        """The yaw and pitch at rest."""
        matrices = np.array([poses.at(node, start)[0] for node in (base, gun)])
        pointed = np.concatenate([pointing(spaces, yaw, level), pointing(spaces, yaw, pitch)])
        self._base_rest, self._gun_rest = multiply(from_matrix(pointed) * REVERSE, from_matrix(matrices))
        self.first = self.home
        """The yaw and pitch at the start."""
        if actor.state:
            turned = to_matrix(multiply(from_matrix(actual.at(gun, start)), self._gun_rest * REVERSE))
            first_yaw, first_pitch = bearings(self.to_local(spaces, turned[..., 1]))
            self.first = float(self.wrapped(first_yaw)[0]), float(first_pitch[0])
        to_base = swivel(yaw, level)[0].T @ to_local
        to_gun = swivel(yaw, pitch)[0].T @ to_local
        self._pivot = self._offsets(gun, base, to_base)
        self._muzzles = []
        for name in turret.muzzles:
            above = view.hierarchy.chain(name)
            pitches = bool(turret.barrel) and (gun in above or base not in above)
            holder = next((node for node in (gun, base) if node in above), name)
            offsets = self._offsets(name, holder, to_gun if pitches else to_base, matrices[1, :, 3])
            self._muzzles.append(_Muzzle(offsets, pitches))
        self._muzzles = self._muzzles or [_Muzzle(Spline.still(bore.tip(to_gun)), bool(turret.barrel))]

        # The gun aims along one fixed line, so a muzzle that is keyed from barrel to barrel cannot wag it.
        self._first_pivot = self._pivot.at(start)[0]
        tips = np.concatenate(
            [offsets.pieces[:, 0] * (1, 1, 1 if pitches else 0) for offsets, pitches in self._muzzles]
        )
        self._mid_muzzle, half_size = bounds(tips)
        self.muzzle_spread = float(length(half_size)) if len(self._muzzles) > 1 else 0.0
        """How far the muzzles are from their middle."""
        surface = view.shapes.points(base, view.hierarchy.parts(base), actor.start)
        self.reach = float(max(length(transform_vector(matrices[0], surface)).max(), length(tips).max()))

    def is_reusable(self, view: View) -> bool:
        """Whether this holds in a later round: nothing carries the turret whose fate could have changed."""
        return self._still is not None and self._poses is view.poses

    def _offsets(self, part: Posable, holder: Posable, axes: Array, origin: Array | None = None) -> Spline:
        """Returns a part's position over time, if its `holder` stayed as it starts.

        The position is measured from `origin`, or else from the holder, and turned by `axes` (3, 3).
        """
        poses = self._poses
        start = np.array([self._actor.start])
        held = poses.at(holder, start)[0]
        times = start if poses.rigid(part, holder) else np.union1d(start, poses.rest(part).times)
        moments = thirds(times)
        local = transform_point(inverse(poses.rest(holder).at(moments)), poses.rest(part).at(moments)[..., 3])
        points = (transform_point(held, local) - (held[:, 3] if origin is None else origin)) @ axes.T
        moves = np.ptp(points, axis=0).max() > _LOOSE
        return Spline.cubic(times, points) if moves else Spline.still(points[0])

    def spaces(self, times: Array) -> Array:
        """Returns the turret's space at each time. That rides the parent, with the turret's first rotation.

        The space has no scale, unless the parent's is uneven. Then it is stretched as the turret is.
        """
        if self._still is not None:
            return self._still.repeat(len(times), axis=0)
        axes = self._poses.at(ParentSpace(self.base), times)[..., :3] @ self._local
        axes = _unit_volume(axes) if self._is_stretched else basis(axes[..., 1], axes[..., 2])
        return affine(axes, self._poses.carried(self.base, times)[..., 3])

    def velocities(self, times: Array) -> Array:
        """Returns the base's velocity just before each time."""
        return (self.spaces(times) - self.spaces(times - BLINK))[..., 3] / BLINK

    def to_local(self, spaces: Array, vectors: Array) -> Array:
        if self._is_stretched:
            return transform_vector(inverse(spaces), vectors)
        x, y, z = (spaces[..., row, :3] * vectors[..., row, None] for row in range(3))
        return x + y + z

    def muzzles(
        self, times: Array, spaces: Array, yaw: Array, pitch: Array, shot: int | None = None
    ) -> Array:
        """Returns the world position of the muzzle that fires a numbered `shot`, or else the mean of all."""
        muzzles = self._muzzles if shot is None else [self._muzzles[shot % len(self._muzzles)]]
        total = sum(
            transform_vector(swivel(yaw, pitch if pitches else np.zeros_like(pitch)), offsets.at(times))
            for offsets, pitches in muzzles
        )
        return transform_point(spaces, self._pivots(times, yaw) + total / len(muzzles))

    def _pivots(self, times: Array, yaw: Array) -> Array:
        return transform_vector(swivel(yaw, np.zeros_like(yaw)), self._pivot.at(times))

    def angles_to(self, spaces: Array, points: Array) -> tuple[Array, Array]:
        """Returns the yaw and pitch that point the bore at the points, though it is beside the pivot."""
        offsets = self.to_local(spaces, points - spaces[..., 3])
        right, ahead, up = self._first_pivot
        flat = np.hypot(offsets[..., 0], offsets[..., 1])
        yaw, flat = _parallax(bearings(offsets)[0], flat, -right - self._mid_muzzle[0])
        flat = np.maximum(flat - ahead, 0)
        rise = offsets[..., 2] - up
        pitch, _ = _parallax(np.arctan2(rise, flat), np.hypot(flat, rise), self._mid_muzzle[2])
        return self.wrapped(yaw), pitch

    def wrapped(self, yaw: Array) -> Array:
        """Returns the yaws wrapped to within half a turn of the middle of the limits."""
        middle = (self._actor.settings.yaw_min + self._actor.settings.yaw_max) / 2
        return (yaw - middle + math.pi) % math.tau - math.pi + middle

    def outputs(self, frames: Array, yaw: Array, pitch: Array, firings: Array) -> dict[Posable, Output]:
        """Returns the keys of the base and the gun. The gun recoils at the times of the `firings`."""
        turret = self._actor.settings
        spaces = self.spaces(self._clock.time(frames))
        axes = pointing(spaces, yaw, np.zeros_like(yaw))
        rotations = multiply(from_matrix(axes), self._base_rest)
        first = axes[0].T[1:] if self._is_stretched else None
        outputs = {self.base: Output(frames, {ROTATION: rotations}, first)}
        if not turret.barrel:
            return outputs
        values = {}
        if turret.recoil and not (turret.bones and turret.bones.is_pinned):
            recoil_frames, back = kicks(frames, firings, turret.recoil_time, self._clock)
            yaw = np.interp(recoil_frames, frames, yaw)
            pitch = np.interp(recoil_frames, frames, pitch)
            frames = recoil_frames
            times = self._clock.time(frames)
            spaces = self.spaces(times)
            kicked = pointing(spaces, yaw, pitch)[..., 1] * (turret.recoil * back)[:, None]
            values[LOCATION] = transform_point(spaces, self._pivots(times, yaw)) - kicked
        values[ROTATION] = multiply(from_matrix(pointing(spaces, yaw, pitch)), self._gun_rest)
        return outputs | {self.gun: Output(frames, values)}
