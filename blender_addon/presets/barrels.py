"""Finds a model's barrel, and the turret that carries it, by their shapes. Names only help."""

from typing import Any, NamedTuple

import numpy as np

from ..motion.numeric.quaternions import basis
from ..motion.numeric.vectors import Array, bounds, length, normalize, reject
from . import outlines
from .model import Model, words

_SLIM = 1.5  # A barrel is so many times longer than it is thick.
_CENTERED = 0.05  # What a part still scores that is flat, or that juts out neither way.
_TURRET = 3  # A turret is so many times wider than a gun that is all of a piece with it.
_HULL = 1.25  # A hull is so many times longer than its turret.
_LOWEST = 0.2  # Of a tank's height: the lowest that its turret sits.
_SUNK = 0.25  # Of half a turret's size: how far a part may reach out of it, and still be in it.
_LEVEL = 0.7  # The sine of the steepest that a barrel rests.
_GUN_WORDS = {"barrel", "barrels", "gun", "guns", "cannon", "pitch", "tilt", "elevation", "tube"}
_TIP_WORDS = {"end", "tip", "muzzle", "flash"}
_YAW_WORDS = {"yaw", "turret", "swivel", "pan", "traverse", "turn"}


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
        if len(points) < 4 or len(points) == len(model.points) or _is_low(model, points):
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
            way = toward_muzzle(model, model.scatter(model.index.hierarchy.parts(part.name_full)), axes[0])
            best, most = Gun(part, "", "", way, long, min(across) or long / 10), score
    return best


def _is_low(model: Model, points: Array) -> bool:
    """Returns whether a part is an axle or a track. Under a mast all is low, so the surface counts too."""
    height = model.heights(points).mean()
    return bool(height < 0.25 and (model.heights(model.surface) < height).mean() < 0.4)


def toward_muzzle(model: Model, surface: Array, line: Array) -> Array:
    """Returns the way along a barrel to its muzzle: the end that juts out, is raised, or looks like one."""
    along = surface @ line
    overhang = ((along.min() + along.max()) / 2 - model.base @ line) / (np.ptp(along) or 1)
    shape = outlines.outline(surface @ basis(line, model.up))
    return line if overhang + line @ model.up + outlines.muzzle(shape) >= 0 else -line


def on_barrel(model: Model) -> list[tuple[Any, Any]]:
    """Returns the parts along the barrel's front half, such as a muzzle brake, each with the barrel."""
    if not ((found := gun(model)) and found.barrel):
        return []
    hierarchy, name = model.index.hierarchy, found.barrel.name_full
    family, middle = {*hierarchy.parts(name), *hierarchy.ancestors(name)}, bounds(model.cloud(name))[0]

    def is_on(points: Array) -> bool:
        along, aside = (points - middle) @ found.way, length(reject(points - middle, found.way))
        return bool(len(points)) and 0 < along.mean() < found.length and aside.max() < 2 * found.width

    others = (each for each in model.parts if each.name_full not in family and each.parent_type == "OBJECT")
    return [(each, found.barrel) for each in others if is_on(model.cloud(each.name_full))]


class Swivel(NamedTuple):
    """A tank's turret."""

    obj: Any
    pivot: Array
    fittings: list[Any]
    """The other parts that lie in or on it, such as a barrel or a hatch that hangs from the hull."""


def turret(model: Model) -> Swivel | None:
    """Returns the largest part that holds the gun's breech, if that sits on a longer hull."""
    if not ((found := gun(model)) and found.barrel):
        return None
    barrel = model.cloud(found.barrel.name_full)
    breech = barrel[(barrel @ found.way).argmin()]
    bodies = {part: body for part in model.parts if len(body := _body(model, part, found))}
    for part in sorted(bodies, key=lambda part: -bounds(bodies[part])[1].prod()):
        center, half_size = bounds(body := bodies[part])
        deck = float((body @ model.up).min() - _SUNK * half_size @ np.abs(model.up))
        hull = model.surface[model.surface @ model.up < deck]
        if not len(hull) or model.heights(body).min() < _LOWEST:
            continue
        holds_breech = (np.abs(breech - center) <= (1 + _SUNK) * half_size).all()
        if holds_breech and (bounds(hull)[1] * model.level).max() > _HULL * (half_size * model.level).max():
            return Swivel(part, center, _fittings(model, part, body, deck))
    return None


def _body(model: Model, part: Any, found: Gun) -> Array:
    """Returns a part's own surface, without a gun that juts out of it. A bare barrel has none."""
    surface = model.scatter({part.name_full})
    if not len(surface) or part.name_full not in model.index.hierarchy.parts(found.barrel.name_full):
        return surface
    shape = outlines.outline(surface @ basis(found.way, model.up))
    bore = shape.aside[shape.along > 0.8].max(initial=1e-9)
    if _TURRET * bore >= 1:
        return surface[:0]
    return surface[shape.along <= shape.along[shape.aside > 2 * bore].max(initial=0)]


def _fittings(model: Model, part: Any, body: Array, deck: float) -> list[Any]:
    """Returns the parts above the deck that overlap a turret from above, and do not hang from it yet."""
    hierarchy, (center, half_size) = model.index.hierarchy, bounds(body)
    family = {*hierarchy.parts(part.name_full), *hierarchy.ancestors(part.name_full)}
    found: list[Any] = []
    for each in model.parts:
        points = model.cloud(each.name_full)
        if each.name_full in family or each.parent_type != "OBJECT" or not len(points):
            continue
        middle, reach = bounds(points)
        if (points @ model.up).min() > deck and (
            np.abs(middle - center) * model.level <= reach + half_size
        ).all():
            found.append(each)
    return [each for each in found if each.parent not in found]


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
        way = normalize(_protrusion(model, head))
    long = max(
        float(((model.points[model.heights(model.points) > 0.4] - head) @ way).max(initial=0)),
        model.longest / 10,
    )
    return Gun(None, pitch.name, yaw.name, way, long, long / 8)


def _protrusion(model: Model, pivot: Array) -> Array:
    """The level way in which its upper half reaches furthest from a point."""
    offsets = reject(model.points[model.heights(model.points) >= 0.4] - pivot, model.up)
    return bounds(offsets)[0] if len(offsets) else 0 * pivot
