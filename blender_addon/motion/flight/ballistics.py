"""Falling with linear drag, in closed form under uniform gravity and by RK4 in any field, and bouncing."""

from collections.abc import Callable

import numpy as np

from ..core.scene_gravity import SceneGravity
from ..numeric.vectors import Array, dot, reject
from ..tolerances import TINY

TICK = 1 / 40  # Seconds. An RK4 step this long keeps an orbit to well within a millimeter.
_DRAG_STEP = 0.25  # The longest step that is still accurate, as a fraction of drag's time constant.
_SLIGHT = 1e-4  # Drag times time, below which the closed form cancels and its Taylor series takes over.


def fall_factors(drag: Array, seconds: Array) -> tuple[Array, Array]:
    """Returns two factors. Under uniform gravity a body moves by `velocity * first + gravity * second`."""
    x = drag * seconds
    is_slight = x < _SLIGHT
    safe = np.maximum(x, _SLIGHT)
    first = np.where(is_slight, 1 - x / 2 + x * x / 6, -np.expm1(-safe) / safe)
    return seconds * first, seconds**2 * np.where(is_slight, 0.5 - x / 6, (1 - first) / safe)


def fall_uniform(
    position: Array, velocity: Array, gravity: SceneGravity, start: Array, drag: Array, seconds: Array
) -> tuple[Array, Array]:
    """Returns positions and velocities (B, N, 3) at `seconds` (B, N) after a launch in uniform gravity."""
    first, second = (factor[..., None] for factor in fall_factors(drag[:, None], seconds))
    pull = gravity.at(start)[:, None]
    positions = position[:, None] + velocity[:, None] * first + pull * second
    velocities = velocity[:, None] * (1 - drag[:, None, None] * first) + pull * first
    # The motion is linear in the pull, so each change of the pull adds a fall of its own.
    for change, delays in gravity.changes(start, start + seconds.max(axis=1, initial=0)):
        first, second = fall_factors(drag[:, None], np.maximum(seconds - delays[:, None], 0))
        positions += change * second[..., None]
        velocities += change * first[..., None]
    return positions, velocities


def fall(
    position: Array,
    velocity: Array,
    pull: Callable[[Array, Array], Array],
    drag: Array,
    step: Array,
    steps: int,
) -> tuple[Array, Array]:
    """Returns positions and velocities (B, steps + 1, 3) in the field `pull(positions, seconds)`, by RK4."""
    positions = [position]
    velocities = [velocity]
    dt = np.broadcast_to(step[:, None], position.shape).astype(position.dtype)
    drag = np.broadcast_to(drag[:, None], position.shape).astype(position.dtype)
    half = dt / 2
    sixth = dt / 6
    for tick in range(steps):
        middle = step * (tick + 0.5)
        a1 = pull(position, step * tick) - drag * velocity
        v2 = velocity + a1 * half
        a2 = pull(position + velocity * half, middle) - drag * v2
        v3 = velocity + a2 * half
        a3 = pull(position + v2 * half, middle) - drag * v3
        v4 = velocity + a3 * dt
        a4 = pull(position + v3 * dt, step * (tick + 1)) - drag * v4
        position = position + (velocity + 2 * (v2 + v3) + v4) * sixth
        velocity = velocity + (a1 + 2 * (a2 + a3) + a4) * sixth
        positions.append(position)
        velocities.append(velocity)
    return np.stack(positions, axis=1), np.stack(velocities, axis=1)


def rebound(velocity: Array, normal: Array, restitution: Array, friction: Array) -> Array:
    """Returns velocities after a bounce. Both they and the given ones are relative to the surface."""
    outward = dot(velocity, normal)
    away = np.abs(outward) * np.where(outward < 0, restitution, 1)
    return reject(velocity, normal) * (1 - friction)[:, None] + normal * away[:, None]


def orbit(strength: float, radius: float) -> tuple[float, float]:
    """Returns the speed and period of a circular orbit."""
    speed = float(np.sqrt(strength * radius))
    return speed, 2 * np.pi * radius / speed if speed else np.inf


def longest_step(drag: Array) -> Array:
    return np.minimum(TICK, _DRAG_STEP / np.maximum(drag, TINY))
