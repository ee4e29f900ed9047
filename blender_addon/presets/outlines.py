"""Tells a model's front from its back by its outline.

Each clue is positive if the front is toward the end of `Outline.along` that is 1, and 0 if it shows nothing.
"""

from typing import NamedTuple

import numpy as np

from ..motion.numeric.vectors import Array, length

_STRAY = 0.005  # The share of a surface that may stick out at each side, as an antenna does.
_CELLS = 7  # An odd number, so that a fin on the middle plane falls in one cell.
_SLICES = 20
_MOST = 0.97  # The quantile that stands for a greatest value, so that a few stray points do not.

# The rest were tuned on downloaded models. Each is a share of the length, the height or half of the width.
_END = 0.15  # The length in which fins would be.
_NECK, _NECK_SPAN = 0.25, 0.1  # The middle and the half length of the boom that carries them.
_HOODS = 0.06, 0.12, 0.25, 0.35  # The lengths that a hood may have.
_ROOF = 0.85  # The height from which a surface is a roof.
_UNDER_ROD = 0.06  # The least gap beneath a tank's gun.
_ROD_THICKNESS, _ROD_WIDTH = 0.25, 0.2  # The most that it has.
_ROD_LOWEST = 0.5  # The least height at which it is mounted.
_ROD_LENGTH = 1 / 6  # The shortest gun.
_BED = slice(2, 6)  # The slices of an open back, within its tailgate.
_BED_FLOOR, _BED_WALL = 0.4, 0.6  # How far aside its floor ends, and its walls begin.
_BED_DEPTH = 0.08  # The least height of those walls.
_CAB = 0.4  # The longest roof of a cab.
_CAB_END = 0.8  # How far along the model that roof must reach.
_CAB_WALL = 0.1  # How far a cab's sloping wall reaches beyond its roof.
_SPOILER_WIDTH = 0.5  # The narrowest spoiler.
_BOILER_HEIGHT = 0.55  # The height above which a boiler is narrower than its cab.
_BOILER_WIDTH = 0.8  # Its greatest width there, as a share of the cab's.
_BOILER_SHARE = 0.05  # Its least share of the whole surface.
_BARREL_START = 0.75  # From here on, a turret is only its barrel.
_BARREL_WIDTH, _BARREL_HEIGHT = 0.3, 0.35  # The widest barrel, and the lowest.
_BORE, _BORE_DEPTH = 0.25, 0.05  # The width and the depth that are empty in a hollow muzzle.
_HOLLOW = 0.3  # The taper that a hollow end counts as.
_CHASE, _CHASE_SPAN = 0.8, 0.12  # Where a barrel's width is taken, behind any swell of its muzzle.


class Outline(NamedTuple):
    """Points on a surface. Each coordinate runs from 0 to 1, and `aside` from the middle plane outward."""

    aside: Array
    along: Array
    height: Array

    def reversed(self) -> "Outline":
        return self._replace(along=1 - self.along)

    def where(self, chosen: Array) -> "Outline":
        return Outline(*(each[chosen] for each in self))

    def slices(self) -> list["Outline"]:
        numbers = np.minimum(self.along * _SLICES, _SLICES - 1).astype(int)
        return [self.where(numbers == number) for number in range(_SLICES)]


def outline(points: Array) -> Outline:
    """Returns the outline of points whose columns are sideways, lengthwise and up."""
    low, high = np.quantile(points, [_STRAY, 1 - _STRAY], axis=0)
    across, along, height = np.clip((points - low) / np.maximum(high - low, 1e-9), 0, 1).T
    return Outline(np.abs(2 * across - 1), along, height)


def asymmetry(points: Array) -> Array:
    """Returns, for each axis, the share of a surface that has no mirror image along it."""
    offsets = points - points.mean(axis=0)
    reach = np.maximum(np.quantile(np.abs(offsets), 1 - _STRAY, axis=0), 1e-9)
    counts = np.histogramdd(np.clip(offsets / reach, -1, 1), _CELLS, [(-1, 1)] * 3)[0]
    return np.array([np.abs(counts - np.flip(counts, axis)).sum() for axis in range(3)]) / (2 * len(points))


def _most(values: Array) -> float:
    return float(np.quantile(values, _MOST)) if len(values) else 0.0


def tail(shape: Outline) -> float:
    """A nose tapers. A tail flares again, into fins that stand high, and has less of the bulk."""

    def girth(part: Outline) -> float:
        if not len(part.along):
            return 0.0
        return float(length(np.array([part.aside.mean() / 2, part.height.std()])))

    def likeness(shape: Outline) -> float:
        end, neck = shape.where(shape.along < _END), shape.where(np.abs(shape.along - _NECK) < _NECK_SPAN)
        flare = (girth(end) - girth(neck)) / ((girth(end) + girth(neck)) or 1)
        return flare + _most(end.height) + _most(end.aside) + float(shape.along.mean())

    return likeness(shape) - likeness(shape.reversed())


def hood(shape: Outline) -> float:
    """A car is lower in front."""

    def height(shape: Outline) -> float:
        return float(np.mean([_most(shape.height[shape.along < end]) for end in _HOODS]))

    return height(shape) - height(shape.reversed())


def gun(shape: Outline) -> float:
    """A tank's gun is a thin rod, high on its middle plane, that points ahead."""

    def is_rod(part: Outline) -> bool:
        heights = np.sort(part.height)
        starts = heights[np.diff(heights, prepend=-1) > _UNDER_ROD]
        top = part.where(part.height >= starts.max(initial=0))
        is_narrow = bool(len(top.along)) and top.aside.max() < _ROD_WIDTH
        return is_narrow and top.height.min() > max(_ROD_LOWEST, heights[-1] - _ROD_THICKNESS)

    middle = np.median(shape.along[shape.height >= min(_ROOF, shape.height.max())])
    rods = [each.along.mean() - middle for each in shape.slices() if is_rod(each)]
    ahead = float(np.sign(rods).sum())
    return ahead if abs(ahead) >= _ROD_LENGTH * _SLICES else 0.0


def bed(shape: Outline) -> float:
    """A pickup's back is open: its sides are higher than its middle."""

    def is_open(part: Outline) -> bool:
        walls, floor = part.height[part.aside > _BED_WALL], part.height[part.aside < _BED_FLOOR]
        return _most(walls) > _most(floor) + _BED_DEPTH

    slices = shape.slices()
    back, front = (float(all(map(is_open, end[_BED]))) for end in (slices, slices[::-1]))
    return back - front


def cab(shape: Outline) -> float:
    """A short roof at one end is a truck's cab, or a chimney. A cab behind a boiler is a locomotive's."""
    roof = shape.where(shape.height > _ROOF)
    if not len(roof.along):
        return 0.0
    first, last = np.quantile(roof.along, [1 - _MOST, _MOST])
    side = float(np.sign(first + last - 1))
    is_spoiler = last - first < _CAB / 3 and _most(roof.aside) > _SPOILER_WIDTH
    if is_spoiler or last - first > _CAB or max(last, 1 - first) < _CAB_END:
        return 0.0
    beyond = shape.where(side * (shape.along - (first if side > 0 else last)) < -_CAB_WALL)
    upper = beyond.aside[beyond.height > _BOILER_HEIGHT]
    is_narrow = _most(upper) < _BOILER_WIDTH * _most(roof.aside)
    is_boiler = is_narrow and len(upper) > _BOILER_SHARE * len(shape.along)
    return -side if is_boiler else side


def barrel(shape: Outline) -> float:
    """A turret's barrel is a thin end, well above its base."""

    def is_barrel(shape: Outline) -> float:
        end = shape.where(shape.along > _BARREL_START)
        return float(_most(end.aside) < _BARREL_WIDTH and np.median(end.height) > _BARREL_HEIGHT)

    return is_barrel(shape) - is_barrel(shape.reversed())


def muzzle(shape: Outline) -> float:
    """A barrel is thinner at its muzzle, and hollow there. The outline is the barrel's alone."""

    def likeness(shape: Outline) -> float:
        core = shape.along[np.hypot(shape.aside, 2 * shape.height - 1) < _BORE]
        is_hollow = len(core) > 3 and core.max() < 1 - _BORE_DEPTH
        width = _most(shape.aside[np.abs(shape.along - _CHASE) < _CHASE_SPAN])
        return (_HOLLOW if is_hollow else 0) - width

    return likeness(shape) - likeness(shape.reversed())
