"""The mechanics of solid balls: what forces do in a step, and what contacts leave of that."""

from typing import NamedTuple

import numpy as np

from ..collision.balls import least_push
from ..flight.ballistics import rebound
from ..numeric.tables import take
from ..numeric.vectors import Array, clamp_length, cross, dot, length, normalize, reject
from ..tolerances import TINY

STEP = 1 / 30
"""Seconds in a ball's longest step."""
_INERTIA = 2 / 5  # Of a solid ball, in its mass times its radius squared.
_CREASE = np.cos(np.radians(30))  # A bend that is less is a facet of smooth ground, and costs no speed.
_GRAZE, _STEEP = 0.42, 0.9  # The sine of the angle at which it skips, and the cosine of where it may.
_WALL = 0.5  # The cosine of a slope beyond which it rebounds, with Bounces left or not.
_LEAST_HOP = 0.02  # Of its radius. A bounce that would be lower is none.
_LEAST_DROP = 0.15  # The same for a landing that is worth an event.
_STILL = 1e-6  # Radii a second.
_ABOARD = 0.01  # Of what gravity adds in a step: the speed below which one on moving ground is still.


class Kind(NamedTuple):
    """What does not change about some balls."""

    radius: Array
    resistance: Array
    drag: Array
    restitution: Array
    friction: Array

    def rolling(self, normal: Array, velocity: Array) -> Array:
        """The spin with which each does not slip."""
        return cross(normal, velocity) / self.radius[:, None]


class Motion(NamedTuple):
    velocity: Array
    spin: Array
    planes: Array
    """The normals (B, 3, 3) of what it stays in touch with, and zeros."""
    normal: Array
    """The way in which those bear it, or zero."""
    ground: Array
    """The velocity of what bears it."""
    bounces: Array
    wall: Array
    """The normal of the last steep face that it touched. On a curved one it skips from facet to facet."""

    @property
    def is_borne(self) -> Array:
        return length(self.normal) > 0


class Wish(NamedTuple):
    """What forces would make of some balls in a step, if nothing more were in their way."""

    seconds: Array
    pull: Array
    ground: Array
    velocity: Array
    acceleration: Array
    press: Array
    """The part of the pull that its ground takes."""

    @property
    def move(self) -> Array:
        seconds = self.seconds[:, None]
        return (self.velocity + (self.acceleration + self.press) * seconds / 2) * seconds

    @property
    def last_velocity(self) -> Array:
        return self.velocity + self.acceleration * self.seconds[:, None]


class Impacts(NamedTuple):
    """For each ball, a column for each plane that it touches at the end of a step."""

    normal: Array
    surface: Array
    """Its velocity."""
    approach: Array
    upness: Array
    is_new: Array
    is_hard: Array
    rebounds: Array

    @property
    def bearing(self) -> Array:
        """How far each bears its ball."""
        return np.maximum(self.upness, 0) * ~self.rebounds


def wished(was: Motion, kind: Kind, pull: Array, ground: Array, seconds: Array) -> Wish:
    """It rides its `ground` as a passenger does, and feels only the tilt of that."""
    press, step, is_borne = (
        -least_push(was.planes, -dot(was.planes, pull[:, None])),
        seconds[:, None],
        was.is_borne,
    )
    velocity = was.velocity + reject(ground - was.ground, was.normal)
    own = velocity - ground
    then = (
        own * np.exp(-kind.drag[:, None] * step) + (pull - press) / (1 + _INERTIA * is_borne[:, None]) * step
    )
    then -= clamp_length(reject(then, was.normal), kind.resistance * length(press) * seconds)
    return Wish(seconds, pull, ground, velocity, (then - own) / step, press)


def are_new(was: Motion, normals: Array) -> Array:
    return (length(normals) > 0) & ((normals @ was.planes.swapaxes(1, 2)).max(axis=2) < _CREASE)


def impacts(was: Motion, kind: Kind, wish: Wish, normals: Array, surfaces: Array) -> Impacts:
    weight, closing = length(wish.pull)[:, None], surfaces - wish.last_velocity[:, None]
    approach = dot(normals, closing)
    skips = (dot(normals, was.wall[:, None]) > _CREASE) & (approach < _GRAZE * length(closing))
    is_new = are_new(was, normals) & ~skips
    upness = dot(normals, normalize(-wish.pull)[:, None])
    is_struck = is_new & (approach > weight * STEP / 3)
    drop = approach**2 / (2 * weight * kind.radius[:, None] + TINY)
    hops = (drop * kind.restitution[:, None] ** 2 > _LEAST_HOP) & (was.bounces > 0)[:, None]
    rebounds = is_struck & ((upness < _WALL) | hops)
    is_hard = rebounds | (is_struck & (drop > _LEAST_DROP))
    return Impacts(normals, surfaces, approach, upness, is_new, is_hard, rebounds)


def collide(was: Motion, kind: Kind, wish: Wish, met: Impacts, work: Array) -> Motion:
    """`work` is what gravity does as each is pushed out. None gains energy, but from what moves."""
    spin = np.where(
        was.is_borne[:, None], kind.rolling(was.normal, wish.last_velocity - wish.ground), was.spin
    )
    energy = (dot(wish.last_velocity, wish.last_velocity) + _INERTIA * kind.radius**2 * dot(spin, spin)) / 2
    energy += work + dot(wish.pull, wish.press) * wish.seconds**2 / 2
    is_driven = met.surface.any(axis=(1, 2)) | wish.ground.any(axis=1)
    energy = np.where(is_driven, np.inf, energy.clip(0))

    velocity, bearing = _deflected(kind, wish, met), met.bearing
    normal = normalize((met.normal * bearing[..., None]).sum(axis=1))
    ground = met.surface[np.arange(len(normal)), bearing.argmax(axis=1)] * bearing.any(axis=1, keepdims=True)
    bounces = was.bounces - (met.rebounds & (met.upness >= _WALL)).any(axis=1)
    now = Motion(
        velocity, spin, met.normal * ~met.rebounds[..., None], normal, ground, bounces, _wall(was, met)
    )

    is_smooth = (length(touched := met.normal.sum(axis=1)) > 0) & ~met.is_new.any(axis=1) & ~is_driven
    is_smooth &= dot(normalize(velocity), normalize(wish.last_velocity)) > _CREASE
    least = _STILL * kind.radius + _ABOARD * length(wish.pull) * wish.seconds * is_driven
    _roll(now, np.where(now.is_borne[:, None], normal, normalize(touched)), kind, energy, is_smooth, least)
    if len(rows := np.flatnonzero(met.rebounds.any(axis=1) & ~now.is_borne)):
        velocity[rows], spin[rows] = _glance(velocity[rows], take(kind, rows), take(met, rows), energy[rows])
    return now


def _wall(was: Motion, met: Impacts) -> Array:
    upness = np.where(length(met.normal) > 0, met.upness, 1)
    steepest = met.normal[np.arange(len(upness)), upness.argmin(axis=1)]
    return np.where(upness.min(axis=1, keepdims=True) < _STEEP, steepest, was.wall)


def _deflected(kind: Kind, wish: Wish, met: Impacts) -> Array:
    """The velocities with which none goes on into anything."""
    velocity, least = wish.last_velocity + wish.press * wish.seconds[:, None], dot(met.normal, met.surface)
    if len(rows := np.flatnonzero(met.rebounds.any(axis=1))):
        plane = rows, (met.approach * met.rebounds)[rows].argmax(axis=1)
        incoming, normal = wish.last_velocity[rows] - met.surface[plane], met.normal[plane]
        velocity[rows] = met.surface[plane] + rebound(
            incoming, normal, kind.restitution[rows], kind.friction[rows]
        )
        least[plane] = dot(normal, velocity[rows])
    return velocity + least_push(met.normal, least - dot(met.normal, velocity[:, None]))


def _roll(now: Motion, normal: Array, kind: Kind, energy: Array, is_smooth: Array, least: Array) -> None:
    """Gives those that roll the speed and spin that their energy allows. On smooth ground, all of it."""
    own, most, rows = (
        now.velocity - now.ground,
        np.sqrt(2 * energy / (1 + _INERTIA)),
        now.is_borne | is_smooth,
    )
    speed = np.where(is_smooth, most, np.minimum(length(own), most))
    own = normalize(own) * (speed * (speed > least))[:, None]
    now.velocity[rows], now.spin[rows] = (now.ground + own)[rows], kind.rolling(normal, own)[rows]


def _glance(velocity: Array, kind: Kind, met: Impacts, energy: Array) -> tuple[Array, Array]:
    """The velocity and spin after a bounce, which sets it turning with the energy that it has to spare."""
    plane, velocity = (
        (np.arange(len(energy)), met.rebounds.argmax(axis=1)),
        clamp_length(velocity, np.sqrt(2 * energy)),
    )
    most = np.sqrt((2 * energy - dot(velocity, velocity)).clip(0) / _INERTIA) / kind.radius
    return velocity, clamp_length(kind.rolling(met.normal[plane], velocity - met.surface[plane]), most)
