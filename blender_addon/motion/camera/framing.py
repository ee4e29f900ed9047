"""Where a camera looks and how far it zooms, so that all its subjects are in the picture.

Places in the picture are slopes: distances right and up from the camera's axis, at a depth of 1.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..causes import Cause
from ..causes.camera import LensTooLong, NoLensHolds
from ..core.ending import Figure
from ..numeric.quaternions import basis
from ..numeric.vectors import Array, dot, length, normalize, smoothstep
from ..tolerances import TINY
from .easing import Easing
from .horizon import Horizon
from .settings import Camera, CameraMode

_SAFE = 0.85  # The fraction of the picture that subjects are kept inside, as in a title-safe frame.
_EDGE = 0.97  # The fraction that they may reach as the camera shakes.
_LINGER = 1.0  # Seconds for which it holds the place where one of several subjects has vanished.
_LARGEST = 0.5  # With no zoom, a subject counts only up to this fraction of the picture, as in a close-up.
_HEADROOM = 0.15  # The fraction of half the picture by which a chase has its subjects below the middle.
_WIDEST, _LONGEST = 10.0, 1000.0  # The range of a zoom, in millimeters.
_CHASING = 24.0  # The focal length at which a chase stops zooming out, and falls back.
_FALLING_BACK = 4.0  # A chase starts to fall back this many times its Smoothing ahead of the need.
_OVERHEAD = 0.85, 0.97  # Sines. Between these pitches its top goes over from the way up to its heading.
_BEHIND = 0.02  # What is at a depth of less than this fraction of its distance counts as being at that.
_HALVINGS = 14  # Bisection finds the distance to fall back in this many steps.
_ROUNDS = 4  # The aim is corrected this many times, each over half the time of the last.


class Framing:
    """Looks are directions in the world, with a row for each frame."""

    def __init__(self, camera: Camera, figures: Sequence[Figure], horizon: Horizon, easing: Easing) -> None:
        self._camera = camera
        self._horizon = horizon
        self._easing = easing
        self._corners = np.stack([figure.corners for figure in figures], axis=1)
        self._centers = self._corners.mean(axis=2)
        self._radii = length(self._corners[:, :, 0] - self._centers)
        self._counts = _counting(figures, easing)
        self._sensor = camera.optics.half_sensor
        self._shift = camera.optics.shift
        self._own_lenses = np.interp(easing.frames, camera.optics.frames, camera.optics.lenses)
        self._ahead = horizon.ups

    @property
    def focus(self) -> Array:
        """The middle of the subjects that count."""
        weights = self._counts / self._counts.sum(axis=1, keepdims=True)
        return np.einsum("ns,nsi->ni", weights, self._centers)

    def fall_back(self, eyes: Array) -> Array:
        """Returns places that are as much further off as it takes to hold all the subjects."""
        if len(self._counts.T) == 1:
            return eyes
        camera = self._camera
        lenses = np.full(len(eyes), _CHASING) if camera.fill else self._own_lenses
        slopes = self._sensor / lenses[:, None] * (camera.fill or _SAFE) * _SAFE
        # It backs away from its target, and not from the group, or it would whip round as the two pass.
        seconds = _FALLING_BACK * camera.smoothing
        looks = normalize(
            self._easing.smooth(normalize(self._centers[:, 0] - eyes), seconds), self._horizon.ups
        )
        self._face(looks)
        places = np.einsum("nsi,nij->nsj", self._centers - eyes[:, None], self.axes(looks))
        across, depths, radii = places[..., ::2], places[..., 1:2], self._radii[..., None]
        counts = self._counts[..., None]
        # Bisection, between staying put and a distance that is enough even if it does not turn.
        near = np.zeros(len(eyes))
        lacks = np.where(counts, (np.abs(across) + radii) / slopes[:, None] - depths, 0).max(axis=(1, 2))
        for _ in range(_HALVINGS):
            middle = (near + lacks) / 2
            aheads = depths + middle[:, None, None]
            edges = (np.where(counts, np.arctan2(side * across + radii, aheads), -np.inf) for side in (1, -1))
            fits = (sum(edge.max(axis=1) for edge in edges) <= 2 * np.arctan(slopes)).all(axis=1)
            fits &= (np.where(counts, aheads, 1) > 0).all(axis=(1, 2))
            near, lacks = np.where(fits, near, middle), np.where(fits, middle, lacks)
        return eyes - looks * self._easing.envelope(near, seconds)[:, None]

    def aim(self, eyes: Array) -> tuple[Array, Array]:
        """Returns the looks and the focal lengths."""
        camera = self._camera
        easing = self._easing
        self._see_from(eyes)
        sights = normalize(self._centers - eyes[:, None]) * self._counts[..., None]
        looks = normalize(sights.sum(axis=1), self._horizon.ups)
        self._face(looks)
        for _ in range(2):  # The slopes are not even, so the middle between them is found in two steps.
            looks = self._turned(looks, np.arctan(self._picture(looks)).mean(axis=0))
        lenses = self._zoom(looks) if camera.fill else self._own_lenses
        if camera.fill and self._shift.any():  # What is off the axis is drawn larger.
            lenses = self._zoom(self._turned(looks, -np.arctan(self._shift / lenses[:, None])))
        middles = self._shift / lenses[:, None]
        if camera.mode is CameraMode.CHASE:
            middles = middles - (0, _HEADROOM) * self._sensor / lenses[:, None]
        looks = normalize(easing.smooth(self._turned(looks, -np.arctan(middles)), camera.smoothing), looks)
        for done in range(_ROUNDS):
            over, under = self._excess(looks, lenses, _SAFE)
            seconds = camera.smoothing / 2**done
            looks = self._turned(looks, easing.envelope(over, seconds) - easing.envelope(under, seconds))
        return looks, lenses

    def shaken(self, looks: Array, lenses: Array, angles: Array) -> Array:
        """Returns looks that are turned by some angles, as far as that keeps the subjects in the picture."""
        looks = self._turned(looks, angles)
        for _ in range(2):
            over, under = self._excess(looks, lenses, _EDGE)
            looks = self._turned(looks, over.clip(0) - under.clip(0))
        return looks

    def axes(self, looks: Array) -> Array:
        """Returns the camera's right, its look and its top as columns. The horizon is level."""
        ups = self._horizon.ups
        rises = dot(looks, ups)
        overhead = smoothstep((np.abs(rises) - _OVERHEAD[0]) / (_OVERHEAD[1] - _OVERHEAD[0]))
        return basis(looks, ups - self._ahead * (rises * overhead)[:, None])

    def failure(self, looks: Array, lenses: Array, rows: Array) -> Cause | None:
        """Returns why the middle of some subject is outside the picture on one of some rows, if it is."""
        slopes = self._slopes(self._sights[:, :, None], self.axes(looks))[:, :, 0]
        middles = (self._shift / lenses[:, None])[:, None]
        spans = (np.abs(slopes - middles) / self._sensor).max(axis=2) * self._counts
        fits = 1 / np.maximum(spans.max(axis=1), TINY)
        if not len(lost := rows[fits[rows] < lenses[rows]]):
            return None
        frame = float(self._easing.frames[lost[0]])
        lens = math.floor(fits[rows].min() * _SAFE)
        return NoLensHolds(frame) if self._camera.fill or lens < _WIDEST * _SAFE else LensTooLong(frame, lens)

    def _face(self, looks: Array) -> None:
        is_known = np.abs(dot(looks, self._horizon.ups)) < _OVERHEAD[1]
        self._ahead = self._horizon.headings(looks, is_known, self._camera.smoothing)

    def _see_from(self, eyes: Array) -> None:
        self._sights = self._centers - eyes[:, None]
        sizes = np.ones_like(self._radii)
        if not self._camera.fill:
            largest = _LARGEST * self._sensor.min() / self._own_lenses[:, None] * length(self._sights)
            sizes = np.minimum(largest / np.maximum(self._radii, TINY), 1)
        spokes = (self._corners - self._centers[:, :, None]) * sizes[..., None, None]
        self._rays = self._sights[:, :, None] + spokes

    @staticmethod
    def _slopes(rays: Array, axes: Array) -> Array:
        places = rays @ axes[:, None]
        return places[..., ::2] / np.maximum(places[..., 1], _BEHIND * length(places) + TINY)[..., None]

    def _picture(self, looks: Array) -> Array:
        """Returns the lowest and the highest slopes that the subjects have: (2, N, 2)."""
        slopes = self._slopes(self._rays, self.axes(looks))
        counts = self._counts[..., None]
        lows = np.where(counts, slopes.min(axis=2), np.inf).min(axis=1)
        return np.array([lows, np.where(counts, slopes.max(axis=2), -np.inf).max(axis=1)])

    def _turned(self, looks: Array, angles: Array) -> Array:
        """Returns looks that are turned right and up by some angles."""
        right, up = np.tan(angles.clip(-1.4, 1.4)).T
        return normalize(np.einsum("nij,jn->ni", self.axes(looks), [right, np.ones(len(up)), up]))

    def _excess(self, looks: Array, lenses: Array, share: float) -> tuple[Array, Array]:
        """Returns the angles by which subjects are over and under a share of the picture, or else spare.

        Subjects that are too far apart for it are as far over as under.
        """
        lows, highs = np.arctan(self._picture(looks))
        over = highs - np.arctan((self._shift + share * self._sensor) / lenses[:, None])
        under = np.arctan((self._shift - share * self._sensor) / lenses[:, None]) - lows
        surplus = np.maximum(over + under, 0) / 2
        return over - surplus, under - surplus

    def _zoom(self, looks: Array) -> Array:
        """Returns the focal lengths at which the subjects fill their share. A point leaves the lens alone."""
        lows, highs = self._picture(looks)
        spans = ((highs - lows) / 2 / self._sensor).max(axis=1)
        if not (has_size := spans > TINY).any():
            return self._own_lenses
        rows = np.arange(len(spans))
        fulls = np.interp(rows, rows[has_size], -np.log(spans[has_size]))
        seconds = 2 * self._camera.smoothing
        limits = np.log([_WIDEST, _LONGEST])
        logs = self._easing.smooth((fulls + math.log(self._camera.fill)).clip(*limits), seconds)
        logs = logs - self._easing.envelope(logs - fulls - math.log(max(self._camera.fill, _SAFE)), seconds)
        return np.exp(logs.clip(*limits))


def _counting(figures: Sequence[Figure], easing: Easing) -> Array:
    """Returns which subjects count on each frame. Where none is there, those that last were, or next are."""
    spans = np.interp([(each.since, each.until) for each in figures], easing.frames, easing.seconds)
    seconds = easing.seconds[:, None]
    counts = (spans[:, 0] <= seconds) & (seconds <= spans[:, 1] + _LINGER)
    known = np.flatnonzero(counts.any(axis=1))
    return counts[known[(known.searchsorted(np.arange(len(counts)), "right") - 1).clip(0)]]
