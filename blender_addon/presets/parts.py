"""Finds a model's wheels and its gun, by their shapes. Names only help."""

from typing import Any, NamedTuple

import numpy as np

from ..motion.numeric import discs
from ..motion.numeric.discs import Disc
from ..motion.numeric.vectors import Array, bounds, length, normalize, reject
from .model import Model, words

_CAMBER = 0.5  # The sine of the most that a wheel leans.
_FEWEST_POINTS = 10  # Of a wheel. A box has eight.
_GROUNDED = 0.25  # Radii from the model's bottom within which a wheel bears it.
_SLIM = 1.5  # A barrel is so many times longer than it is thick.
_CENTERED = 0.05  # What a part still scores that is flat, or that juts out neither way.
_LEVEL = 0.7  # The sine of the steepest that a barrel rests.
_GUN_WORDS = {"barrel", "barrels", "gun", "guns", "cannon", "pitch", "tilt", "elevation", "tube"}
_TIP_WORDS = {"end", "tip", "muzzle", "flash"}
_YAW_WORDS = {"yaw", "turret", "swivel", "pan", "traverse", "turn"}


class Wheel(NamedTuple):
    """An object, or a bone. `axle` is the model's axis that the disc's is nearest to."""

    obj: Any
    bone: str
    disc: Disc
    axle: Array
    is_spare: bool

    @property
    def hub(self) -> Array:
        return self.disc.center

    @property
    def radius(self) -> float:
        return self.disc.radius


def wheels(model: Model) -> list[Wheel]:
    """Round parts and bones that stand on edge. Of a tire and its rim, the parent counts."""
    found: list[Wheel] = []
    for part in model.parts:
        above = model.index.hierarchy.ancestors(part.name_full)
        is_within = not {each.obj.name_full for each in found}.isdisjoint(above)
        if not is_within and (wheel := _wheel(model, model.cloud(part.name_full))):
            found.append(wheel._replace(obj=part))
    if sum(not each.is_spare for each in found) < 2:
        skins = ((bone, _wheel(model, points)) for bone, points in model.skins.items())
        found += [wheel._replace(bone=bone) for bone, wheel in skins if wheel]
    # A rim that is no child of its tire turns on the same hub.
    borne = [each for each in found if not each.is_spare]
    return [each._replace(is_spare=not any(one.disc.holds(each.hub) for one in borne)) for each in found]


def _wheel(model: Model, points: Array) -> Wheel | None:
    if len(points) < _FEWEST_POINTS:
        return None
    half_size = bounds(points)[1]
    for axle in sorted((each for each in np.eye(3) if not each @ model.up), key=half_size.__matmul__):
        disc = discs.fit(points, axle, model.up)
        gap = float((points @ model.up).min()) - model.bottom
        is_spare = gap > _GROUNDED * disc.radius
        # Anything longer is a pair only if it is on the ground, and lies across the model.
        is_pair = not is_spare and model.size @ axle <= model.size @ (model.level - axle)
        is_upright = abs(disc.axle @ model.up) < _CAMBER
        fits = 0 < disc.radius < model.longest / 3 and (is_pair or disc.half_width <= 2 * disc.radius)
        if disc.is_round and is_upright and fits:
            return Wheel(None, "", disc, axle, is_spare)
    return None


def count_hubs(found: list[Wheel]) -> int:
    """A tire, its rim and its brake are one wheel, and a pair in one object are two."""
    tires: list[Wheel] = []
    for wheel in sorted(found, key=lambda wheel: -wheel.radius):
        if not any(tire.disc.holds(wheel.hub) for tire in tires):
            tires.append(wheel)
    return sum(2 if tire.disc.is_pair else 1 for tire in tires)


def on_hubs(model: Model, found: list[Wheel]) -> list[Any]:
    """The other parts that lie wholly within a wheel, such as calipers and nuts."""
    taken = model.index.hierarchy.all_parts(wheel.obj.name_full for wheel in found if wheel.obj)
    tires = [wheel for wheel in found if not wheel.disc.is_pair]
    clouds = ((part, model.cloud(part.name_full)) for part in model.parts if part.name_full not in taken)
    return [part for part, points in clouds if len(points) and any(tire.disc.holds(points) for tire in tires)]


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
