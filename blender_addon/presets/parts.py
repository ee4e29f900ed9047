"""Finds a model's wheels and its gun, by their shapes. Names only help."""

from typing import Any, NamedTuple

import numpy as np

from ..motion.numeric.vectors import Array, bounds, length, normalize, reject
from .model import Model, words

_ROUND = 1.15  # How far a wheel's radii may differ. A box's corner is 1.41.
_FEWEST_POINTS = 10  # Of a wheel. A box has eight.
_GROUNDED = 0.25  # Radii from the model's bottom within which a wheel bears it.
_SLIM = 1.5  # A barrel is so many times longer than it is thick.
_CENTERED = 0.05  # What a part still scores that is flat, or that juts out neither way.
_LEVEL = 0.7  # The sine of the steepest that a barrel rests.
_GUN_WORDS = {"barrel", "barrels", "gun", "guns", "cannon", "pitch", "tilt", "elevation", "tube"}
_TIP_WORDS = {"end", "tip", "muzzle", "flash"}
_YAW_WORDS = {"yaw", "turret", "swivel", "pan", "traverse", "turn"}


class Wheel(NamedTuple):
    obj: Any
    hub: Array
    axle: Array
    radius: float
    is_spare: bool


def wheels(model: Model) -> list[Wheel]:
    """Round parts that stand on edge. Of a tire and its rim, the parent counts."""
    found: list[Wheel] = []
    for part in model.parts:
        above = model.index.hierarchy.ancestors(part.name_full)
        if {each.obj.name_full for each in found}.isdisjoint(above) and (wheel := _wheel(model, part)):
            found.append(wheel)
    # A rim that is no child of its tire turns on the same hub.
    borne = [each for each in found if not each.is_spare]
    return [
        each._replace(
            is_spare=all(
                length(reject(each.hub - one.hub, one.axle)) > one.radius * _GROUNDED for one in borne
            )
        )
        for each in found
    ]


def _wheel(model: Model, part: Any) -> Wheel | None:
    if len(points := model.cloud(part.name_full)) < _FEWEST_POINTS:
        return None
    hub, half_size = bounds(points)
    if not 0 < (radius := float(half_size @ np.abs(model.up))) < model.longest / 3:
        return None
    for axle in sorted(
        (each for each in np.eye(3) if not each @ model.up), key=lambda each: half_size @ each
    ):
        across = float(half_size @ (model.level - axle))
        if half_size @ axle > 2 * radius:  # As wide as a pair on their axle.
            continue
        if max(length(reject(points - hub, axle)).max(), radius, across) < _ROUND * min(radius, across):
            gap = hub @ model.up - radius - model.bottom
            return Wheel(part, hub, axle, radius, gap > _GROUNDED * radius)
    return None


class Gun(NamedTuple):
    """An object, or a bone and the one that swivels it."""

    barrel: Any
    pitch_bone: str
    yaw_bone: str
    way: Array
    length: float
    width: float


def gun(model: Model) -> Gun | None:
    return _gun_on_bones(model) if model.rig else _gun_of_parts(model)


def _gun_of_parts(model: Model) -> Gun | None:
    """The part that is named for it, or else is long, round and level, and juts out to one side."""
    best: Gun | None
    best, most = None, (False, 0.0)
    for part in model.parts:
        points = model.cloud(part.name_full)
        if len(points) < 4 or len(points) == len(model.points) or model.heights(points).mean() < 0.25:
            continue
        axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2]
        long, *across = np.ptp(points @ axes.T, axis=0).tolist()
        is_named = not _GUN_WORDS.isdisjoint(words(part.name))
        juts = abs((bounds(points)[0] - model.base) @ axes[0]) + _CENTERED * long
        score = is_named, juts * (min(across) / (max(across) or 1) + _CENTERED)
        is_within: object = (
            best and most[0] and best.barrel.name_full in model.index.hierarchy.ancestors(part.name_full)
        )
        is_tube = abs(axes[0] @ model.up) < _LEVEL and long > _SLIM * max(across)
        if (is_named or is_tube) and score > most and not is_within:
            way = axes[0] * _muzzle_side(model, points, axes[0])
            best, most = Gun(part, "", "", way, long, min(across) or long / 10), score
    return best


def _muzzle_side(model: Model, points: Array, way: Array) -> float:
    """The end that stands further out from the base, or is thinner."""
    along, base = points @ way, model.base
    radii, is_ahead = (
        length(reject(points - points.mean(axis=0), way)),
        along > (along.min() + along.max()) / 2,
    )
    overhang = ((along.min() + along.max()) / 2 - base @ way) / np.ptp(along)
    taper = (radii[~is_ahead].max() - radii[is_ahead].max()) / (radii.max() or 1)
    return 1.0 if overhang + taper / 4 >= 0 else -1.0


def _gun_on_bones(model: Model) -> Gun | None:
    """The bone that is named for a barrel, or else the highest long one that lies level and has a parent."""

    def likeness(bone: Any) -> tuple[bool, float]:
        head, tail = model.bones[bone.name]
        level = float(length(reject(tail - head, model.up)) * max(model.heights(tail), 0.1))
        return not _GUN_WORDS.isdisjoint(words(bone.name)), level

    bones = [bone for bone in model.rig.data.bones if bone.parent and _TIP_WORDS.isdisjoint(words(bone.name))]
    if not (pitch := max(bones, key=likeness, default=None)):
        return _gun_of_parts(model)
    named = (bone for bone in pitch.parent_recursive if not _YAW_WORDS.isdisjoint(words(bone.name)))
    yaw, (head, tail) = next(named, pitch.parent), model.bones[pitch.name]
    way = normalize(tail - head)
    if abs(way @ model.up) > _LEVEL:  # Importers stand bones upright, whatever they move.
        way = normalize(protrusion(model, head))
    long = max(
        float(((model.points[model.heights(model.points) > 0.4] - head) @ way).max(initial=0)),
        model.longest / 10,
    )
    return Gun(None, pitch.name, yaw.name, way, long, long / 8)


def protrusion(model: Model, pivot: Array) -> Array:
    """The level way in which its upper half reaches furthest from a point."""
    offsets = reject(model.points[model.heights(model.points) >= 0.4] - pivot, model.up)
    return bounds(offsets)[0] if len(offsets) else 0 * pivot
