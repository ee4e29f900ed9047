"""How far a missile rolls about its nose for its turns, and for the Roll of its marks."""

import math
from dataclasses import replace

import numpy as np

from ..core.view import View
from ..flight.leg import Leg, Legs
from ..flight.paths import Paths
from ..numeric.filters import bridged, rate_limited, running_mean
from ..numeric.quaternions import REVERSE, rotate
from ..numeric.vectors import Array, cross, dot, length, smoothstep
from .guidance import Knots
from .settings import Missile

_ROLLING_IN = 0.5  # Seconds over which a roll into a turn is spread, half of them before the turn.
_LEVELING = 0.5  # Seconds in which it leaves the roll that it starts with, and as many more for each radian.
_FASTEST = math.radians(150)  # The most that it rolls in a second, as a fighter that is flown with care.
_WEIGHTLESS = 1.5  # A lift below this acceleration has no direction, so the roll is that before and after.


def banked(paths: Paths, legs: Legs[Missile], knots: Knots, view: View) -> Paths:
    """Returns the paths of one batch with their twists."""
    twists = np.zeros(knots.positions.shape[:2])
    if len(rows := np.flatnonzero(legs.setting(lambda missile: missile.bank))):
        attitudes = paths.attitudes.reshape(len(legs), -1, 4)[rows]
        twists[rows] = _banks(legs.take(rows), Knots(*(each[rows] for each in knots)), attitudes, view)
    for row, leg in enumerate(legs):
        if leg.course and any(mark.roll for mark in leg.actor.settings.route):
            twists[row] += _rolls(leg, leg.time + knots.step[row] * np.arange(len(twists[row])))
    return replace(paths, own_noses=rotate(legs.rotation * REVERSE, legs.nose), twists=twists.ravel())


def _banks(legs: Legs[Missile], knots: Knots, attitudes: Array, view: View) -> Array:
    """Returns the angles that turn each top from its place in `attitudes` toward the lift.

    At a Bank of 1 the lift is the acceleration less gravity, as in a coordinated turn.
    """
    seconds = knots.seconds
    accelerations = np.gradient(knots.velocities, axis=1) / knots.step[:, None, None]
    pulls = view.gravity.at((legs.time[:, None] + seconds).ravel()).reshape(accelerations.shape)
    lifts = accelerations * legs.setting(lambda missile: missile.bank)[:, None, None] - pulls
    lifts = rotate(attitudes * REVERSE, lifts)
    tops = legs.gather(lambda leg: leg.actor.top)
    rights = cross(legs.gather(lambda leg: leg.actor.nose), tops)
    across = np.stack([dot(lifts, tops[:, None]), dot(lifts, rights[:, None])], axis=-1)
    half = max(round(_ROLLING_IN / 2 / float(np.median(knots.step))), 1)
    across = running_mean(across, half // 2, axis=1)
    is_lifted = length(across) > _WEIGHTLESS
    angles = np.unwrap(np.arctan2(across[..., 1], across[..., 0]))
    for row in np.flatnonzero(~is_lifted.all(axis=1)).tolist():
        angles[row] = bridged(angles[row], is_lifted[row])
    angles = running_mean(running_mean(rate_limited(angles, _FASTEST * seconds), half, 1), half // 2, 1)
    angles -= np.round(angles[:, :1] / math.tau) * math.tau
    first = angles[:, :1]
    return angles - first * (1 - smoothstep(seconds / (_LEVELING * (1 + np.abs(first)))))


def _rolls(leg: Leg[Missile], times: Array) -> Array:
    """Returns the sum of the marks' rolls, each of which is made since the mark before."""
    assert leg.course
    passed = dict(zip(leg.course.names[1:-1], leg.course.times[1:-1].tolist(), strict=True))
    angles = np.zeros(len(times))
    since = leg.time
    for mark in (mark for mark in leg.actor.settings.route if passed.get(mark.name, since) > since):
        angles += mark.roll * smoothstep((times - since) / (passed[mark.name] - since))
        since = passed[mark.name]
    return angles
