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
            way = toward_muzzle(model, model.scatter(model.index.hierarchy.parts(part.name_full)), axes[0])
            best, most = Gun(part, "", "", way, long, min(across) or long / 10), score
    return best


def toward_muzzle(model: Model, surface: Array, line: Array) -> Array:
    """Returns the way along a barrel to its muzzle: the end that juts out, is raised, or looks like one."""
    along = surface @ line
    overhang = ((along.min() + along.max()) / 2 - model.base @ line) / (np.ptp(along) or 1)
    shape = outlines.outline(surface @ basis(line, model.up))
    return line if overhang + line @ model.up + outlines.muzzle(shape) >= 0 else -line


class Turret(NamedTuple):
    """The part of a tank that swivels."""

    obj: Any
    pivot: Array
    riders: list[Any]
    """The other parts that lie in or on it, such as a barrel or a hatch that hangs from the hull."""


def turret(model: Model) -> Turret | None:
    """Returns the largest part that holds the gun's breech, if that sits on a longer hull."""
    if not ((found := gun(model)) and found.barrel):
        return None
    hierarchy = model.index.hierarchy
    barrel = model.cloud(found.barrel.name_full)
    breech = barrel[(barrel @ found.way).argmin()]
    surfaces = {
        part: model.scatter({part.name_full}) for part in model.parts if part.name_full in model.shapes
    }
    own = hierarchy.parts(found.barrel.name_full)
    bodies = {
        part: _body(points, found.way, model, part.name_full in own) for part, points in surfaces.items()
    }
    for part, body in sorted(bodies.items(), key=lambda each: -len(each[1]) and -bounds(each[1])[1].prod()):
        if not len(body) or model.heights(body).min() < 0.2:
            continue
        center, half_size = bounds(body)
        floor = float((body @ model.up).min()) - 0.2 * half_size @ np.abs(model.up)
        hull = model.surface[model.surface @ model.up < floor]
        holds = (np.abs(breech - center) <= 1.25 * half_size).all()
        if (
            holds
            and len(hull)
            and (bounds(hull)[1] * model.level).max() > _HULL * (half_size * model.level).max()
        ):
            riders = [
                each
                for each in model.parts
                if each.name_full
                not in {*hierarchy.parts(part.name_full), *hierarchy.ancestors(part.name_full)}
                and len(points := model.cloud(each.name_full))
                and (points @ model.up).min() > floor
                and (np.abs(bounds(points)[0] - center) * model.level <= bounds(points)[1] + half_size).all()
            ]
            return Turret(part, center, [each for each in riders if each.parent not in riders])
    return None


def _body(surface: Array, way: Array, model: Model, is_barrel: bool) -> Array:
    """Returns a part's surface, without a gun that juts out of it. A barrel with no turret has no body."""
    if not is_barrel:
        return surface
    shape = outlines.outline(surface @ basis(way, model.up))
    bore = shape.aside[shape.along > 0.8].max(initial=1e-9)
    return (
        surface[shape.along <= shape.along[shape.aside > 2 * bore].max()]
        if _TURRET * bore < 1
        else surface[:0]
    )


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
