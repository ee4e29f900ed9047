"""Falling under gravity and drag, and bouncing."""

from collections.abc import Callable

import numpy as np

from ..core.scene_gravity import SceneGravity
from ..numeric.vectors import Array, dot, reject
from ..tolerances import TINY

TICK = 1 / 40
"""Seconds. A fourth-order step this long keeps an orbit to well within a millimeter."""
_DRAG_STEP = 0.25  # Of the time in which drag stops a body: the longest step that is still exact enough.
_SLIGHT = 1e-4  # Drag times time, below which the closed form cancels and its series takes over.


def drift(drag: Array, seconds: Array) -> tuple[Array, Array]:
    """In even gravity, a body moves by `velocity * first + gravity * second`."""
    x = drag * seconds
    slight, safe = x < _SLIGHT, np.maximum(x, _SLIGHT)
    first = np.where(slight, 1 - x / 2 + x * x / 6, -np.expm1(-safe) / safe)
    return seconds * first, seconds**2 * np.where(slight, 0.5 - x / 6, (1 - first) / safe)


def pulled(gravity: SceneGravity, start: Array, drag: Array, seconds: Array) -> tuple[Array, Array]:
    """How far the scene's gravity moves bodies from rest, and how fast, at `seconds` (B, N) after a `start`.

    The motion is linear in the pull, so each change of that adds a fall of its own.
    """
    first, second = (factor[..., None] for factor in drift(drag[:, None], seconds))
    pull = gravity.at(start)[:, None]
    way, velocity = pull * second, pull * first
    for change, waits in gravity.changes(start, start + seconds.max(axis=1, initial=0)):
        first, second = drift(drag[:, None], np.maximum(seconds - waits[:, None], 0))
        way, velocity = way + change * second[..., None], velocity + change * first[..., None]
    return way, velocity


def fall_evenly(
    position: Array, velocity: Array, gravity: SceneGravity, start: Array, drag: Array, seconds: Array
) -> tuple[Array, Array]:
    """Positions and velocities (B, N, 3) at `seconds` (B, N) after the launch."""
    first = drift(drag[:, None], seconds)[0][..., None]
    way, gained = pulled(gravity, start, drag, seconds)
    position, velocity = position[:, None], velocity[:, None]
    return position + velocity * first + way, velocity * (1 - drag[:, None, None] * first) + gained


def fall(
    position: Array,
    velocity: Array,
    pull: Callable[[Array, Array], Array],
    drag: Array,
    step: Array,
    steps: int,
) -> tuple[Array, Array]:
    """The same in any field, `pull(positions, seconds)`, by Runge and Kutta's fourth-order method."""
    positions, velocities = [position], [velocity]
    dt, drag = (
        np.broadcast_to(each[:, None], position.shape).astype(position.dtype) for each in (step, drag)
    )
    half, sixth = dt / 2, dt / 6
    for tick in range(steps):
        a1 = pull(position, step * tick) - drag * velocity
        v2, middle = velocity + a1 * half, step * (tick + 0.5)
        a2 = pull(position + velocity * half, middle) - drag * v2
        v3 = velocity + a2 * half
        a3 = pull(position + v2 * half, middle) - drag * v3
        v4 = velocity + a3 * dt
        a4 = pull(position + v3 * dt, step * (tick + 1)) - drag * v4
        positions.append(position := position + (velocity + 2 * (v2 + v3) + v4) * sixth)
        velocities.append(velocity := velocity + (a1 + 2 * (a2 + a3) + a4) * sixth)
    return np.stack(positions, axis=1), np.stack(velocities, axis=1)


def rebound(velocity: Array, normal: Array, restitution: Array, friction: Array) -> Array:
    """What a bounce leaves of a velocity that is relative to the surface."""
    outward = dot(velocity, normal)
    away = np.abs(outward) * np.where(outward < 0, restitution, 1)
    return reject(velocity, normal) * (1 - friction)[:, None] + normal * away[:, None]


def orbit(strength: float, radius: float) -> tuple[float, float]:
    """The speed and period of a circle round a planet."""
    speed = float(np.sqrt(strength * radius))
    return speed, 2 * np.pi * radius / speed if speed else np.inf


def ticks(drag: Array) -> Array:
    """A step that is short beside the time in which drag stops a body."""
    return np.minimum(TICK, _DRAG_STEP / np.maximum(drag, TINY))
