"""The mechanics of solid balls: how forces move them in a step, and how contacts change that motion."""

from typing import NamedTuple

import numpy as np

from ..collision.balls import least_push
from ..flight.ballistics import rebound
from ..numeric.tables import take
from ..numeric.vectors import Array, clamp_length, cross, dot, length, normalize, reject
from ..tolerances import TINY

STEP = 1 / 30  # Seconds in a ball's longest step.
_INERTIA = 2 / 5  # A solid ball's moment of inertia, in its mass times its radius squared.
_CREASE = np.cos(np.radians(30))  # A lesser bend is between facets of smooth ground, and costs no speed.
_GRAZE = 0.42  # The sine of the steepest approach at which a ball skips along a curved wall.
_STEEP = 0.9  # The cosine of the slope beyond which a face counts as such a wall.
_WALL = 0.5  # The cosine of the slope beyond which a ball rebounds, with Bounces left or not.
_LEAST_HOP = 0.02  # Radii. A bounce that would be lower is none.
_LEAST_DROP = 0.15  # Radii. A landing from lower is not worth an event.
_STILL = 1e-6  # Radii a second, below which a ball is still.
_ABOARD = 0.01  # On moving ground that limit grows by this fraction of the speed that gravity adds in a step.


class BallProperties(NamedTuple):
    radius: Array
    resistance: Array
    drag: Array
    restitution: Array
    friction: Array

    def rolling_spin(self, normal: Array, velocity: Array) -> Array:
        """Returns the spin with which each ball does not slip."""
        return cross(normal, velocity) / self.radius[:, None]


class BallMotion(NamedTuple):
    velocity: Array
    spin: Array
    planes: Array
    """The normals (B, 3, 3) of the planes that each ball stays in touch with, padded with zeros."""
    normal: Array
    """The direction in which those planes support the ball, or zero."""
    ground: Array
    """The velocity of the support."""
    bounces: Array
    wall: Array
    """The normal of the last steep face touched. On a curved wall a ball skips from facet to facet."""

    @property
    def is_supported(self) -> Array:
        return length(self.normal) > 0

    @property
    def is_still(self) -> Array:
        return self.is_supported & (length(self.velocity - self.ground) == 0)


class FreeStep(NamedTuple):
    """The step that forces would give balls, if they met nothing new."""

    seconds: Array
    pull: Array
    ground: Array
    velocity: Array
    acceleration: Array
    press: Array
    """The part of the pull that the ground takes."""

    @property
    def move(self) -> Array:
        seconds = self.seconds[:, None]
        return (self.velocity + (self.acceleration + self.press) * seconds / 2) * seconds

    @property
    def last_velocity(self) -> Array:
        return self.velocity + self.acceleration * self.seconds[:, None]


class Impacts(NamedTuple):
    """A row for each ball, and a column for each plane that it touches at the end of a step."""

    normal: Array
    surface: Array
    """The plane's velocity."""
    approach: Array
    """The speed at which the ball and the plane close."""
    upness: Array
    """The cosine of the plane's slope."""
    is_new: Array
    is_hard: Array
    rebounds: Array

    @property
    def support(self) -> Array:
        """How much each plane supports its ball."""
        return np.where(self.rebounds, 0, np.maximum(self.upness, 0))


def free_step(was: BallMotion, ball: BallProperties, pull: Array, ground: Array, seconds: Array) -> FreeStep:
    """A ball rides its `ground` as a passenger does, and feels only the tilt of it."""
    dt = seconds[:, None]
    press = -least_push(was.planes, -dot(was.planes, pull[:, None]))
    velocity = was.velocity + reject(ground - was.ground, was.normal)
    before = velocity - ground
    inertia = np.where(was.is_supported, 1 + _INERTIA, 1)[:, None]
    after = before * np.exp(-ball.drag[:, None] * dt) + (pull - press) / inertia * dt
    after -= clamp_length(reject(after, was.normal), ball.resistance * length(press) * seconds)
    return FreeStep(seconds, pull, ground, velocity, (after - before) / dt, press)


def are_new(was: BallMotion, normals: Array) -> Array:
    return (length(normals) > 0) & ((normals @ was.planes.swapaxes(1, 2)).max(axis=2) < _CREASE)


def impacts(
    was: BallMotion, ball: BallProperties, step: FreeStep, normals: Array, surfaces: Array
) -> Impacts:
    weight = length(step.pull)[:, None]
    closing = surfaces - step.last_velocity[:, None]
    approach = dot(normals, closing)
    skips = (dot(normals, was.wall[:, None]) > _CREASE) & (approach < _GRAZE * length(closing))
    is_new = are_new(was, normals) & ~skips
    upness = dot(normals, normalize(-step.pull)[:, None])
    is_struck = is_new & (approach > weight * STEP / 3)
    drop = approach**2 / (2 * weight * ball.radius[:, None] + TINY)
    hops = (drop * ball.restitution[:, None] ** 2 > _LEAST_HOP) & (was.bounces > 0)[:, None]
    rebounds = is_struck & ((upness < _WALL) | hops)
    is_hard = rebounds | (is_struck & (drop > _LEAST_DROP))
    return Impacts(normals, surfaces, approach, upness, is_new, is_hard, rebounds)


def collide(was: BallMotion, ball: BallProperties, step: FreeStep, met: Impacts, work: Array) -> BallMotion:
    """Returns the motion after a step's impacts. No ball gains energy, except from a moving surface.

    `work` is done by gravity as each ball is depenetrated.
    """
    rolling_spin = ball.rolling_spin(was.normal, step.last_velocity - step.ground)
    spin = np.where(was.is_supported[:, None], rolling_spin, was.spin)
    energy = (dot(step.last_velocity, step.last_velocity) + _INERTIA * ball.radius**2 * dot(spin, spin)) / 2
    energy += work + dot(step.pull, step.press) * step.seconds**2 / 2
    is_driven = met.surface.any(axis=(1, 2)) | step.ground.any(axis=1)
    energy = np.where(is_driven, np.inf, energy.clip(0))

    velocity = _deflected(ball, step, met)
    support = met.support
    normal = normalize((met.normal * support[..., None]).sum(axis=1))
    is_supported = length(normal) > 0
    ground = met.surface[np.arange(len(normal)), support.argmax(axis=1)]
    ground = np.where(support.any(axis=1, keepdims=True), ground, 0)

    # A rolling ball gets the speed that its energy allows. On smooth ground it keeps all of that energy.
    touched = met.normal.sum(axis=1)
    is_smooth = (length(touched) > 0) & ~met.is_new.any(axis=1) & ~is_driven
    is_smooth &= dot(normalize(velocity), normalize(step.last_velocity)) > _CREASE
    most = np.sqrt(2 * energy / (1 + _INERTIA))
    least = _STILL * ball.radius + np.where(is_driven, _ABOARD * length(step.pull) * step.seconds, 0)
    speed = np.where(is_smooth, most, np.minimum(length(velocity - ground), most))
    relative = normalize(velocity - ground) * np.where(speed > least, speed, 0)[:, None]
    rolls = is_supported | is_smooth
    velocity[rolls] = (ground + relative)[rolls]
    contact_normal = np.where(is_supported[:, None], normal, normalize(touched))
    spin[rolls] = ball.rolling_spin(contact_normal, relative)[rolls]

    if len(rows := np.flatnonzero(met.rebounds.any(axis=1) & ~is_supported)):
        velocity[rows], spin[rows] = _glance(velocity[rows], take(ball, rows), take(met, rows), energy[rows])
    planes = np.where(met.rebounds[..., None], 0, met.normal)
    bounces = np.where((met.rebounds & (met.upness >= _WALL)).any(axis=1), was.bounces - 1, was.bounces)
    return BallMotion(velocity, spin, planes, normal, ground, bounces, _wall(was, met))


def _wall(was: BallMotion, met: Impacts) -> Array:
    upness = np.where(length(met.normal) > 0, met.upness, 1)
    steepest = met.normal[np.arange(len(upness)), upness.argmin(axis=1)]
    return np.where(upness.min(axis=1, keepdims=True) < _STEEP, steepest, was.wall)


def _deflected(ball: BallProperties, step: FreeStep, met: Impacts) -> Array:
    """Returns velocities that lead into none of the touched planes."""
    velocity = step.last_velocity + step.press * step.seconds[:, None]
    least = dot(met.normal, met.surface)
    if len(rows := np.flatnonzero(met.rebounds.any(axis=1))):
        plane = rows, np.where(met.rebounds, met.approach, 0)[rows].argmax(axis=1)
        incoming = step.last_velocity[rows] - met.surface[plane]
        leaving = rebound(incoming, met.normal[plane], ball.restitution[rows], ball.friction[rows])
        velocity[rows] = met.surface[plane] + leaving
        least[plane] = dot(met.normal[plane], velocity[rows])
    return velocity + least_push(met.normal, least - dot(met.normal, velocity[:, None]))


def _glance(velocity: Array, ball: BallProperties, met: Impacts, energy: Array) -> tuple[Array, Array]:
    """Returns the velocity and spin after a bounce, which turns any spare energy into spin."""
    plane = np.arange(len(energy)), met.rebounds.argmax(axis=1)
    velocity = clamp_length(velocity, np.sqrt(2 * energy))
    most = np.sqrt((2 * energy - dot(velocity, velocity)).clip(0) / _INERTIA) / ball.radius
    return velocity, clamp_length(ball.rolling_spin(met.normal[plane], velocity - met.surface[plane]), most)
