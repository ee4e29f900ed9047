"""Which way a model faces, by what it shows. Each guess gives `None` where it has nothing to go by."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..motion.acting.gait import ClipRole
from ..motion.numeric.quaternions import AXES
from ..motion.numeric.vectors import ZERO, Array, bounds, cross, length, reject
from ..scene.read.geometry import matrix
from . import clips, parts
from .model import Model, words

_CLEAR = 0.02  # Of the model's size. A smaller difference between its ends shows nothing.
_TIE = 0.99  # A side that is this nearly the longest counts as that.
_TIP, _POINTED = 0.02, 0.6  # Of its length: an end, and how much thinner than the other a pointed one is.
_CAB = 0.4  # Of its length.
_FOOT, _SHIN = 0.06, 0.25  # Of its height.
_AHEAD = {"Y": "-Z", "-Y": "Z"}  # By its top: where +Y has gone in a model that is turned about X.
_LEFT, _RIGHT = {"l", "left", "fl", "rl", "bl", "lf"}, {"r", "right", "fr", "rr", "br", "rf"}
_FRONT, _BACK = (
    {"front", "fore", "fl", "fr", "hood", "bonnet"},
    {"back", "rear", "hind", "rl", "rr", "bl", "br", "tail"},
)


class Nose(NamedTuple):
    axis: str
    evidence: str


def _level(model: Model, way: Array, evidence: str, least: float = _CLEAR) -> Nose | None:
    """The level axis that is nearest to a way, if that is at `least` so long beside the model."""
    way = reject(way, model.up)
    return (
        Nose(max(AXES, key=lambda axis: AXES[axis] @ way), evidence)
        if length(way) > least * model.longest
        else None
    )


def _first(model: Model, *guesses: Callable[[Model], Nose | None]) -> Nose | None:
    return next(filter(None, (guess(model) for guess in guesses)), None)


def by_feet(model: Model) -> Nose | None:
    walk = clips.find(model).get(ClipRole.WALK)
    return _level(model, clips.gait(model, walk), "by its feet", 0) if walk else None


def _named(model: Model) -> Iterator[tuple[set[str], Array]]:
    """The words and the place of each bone and part."""
    yield from ((set(words(name)), ends.mean(axis=0)) for name, ends in model.bones.items())
    for part in model.parts:
        if len(points := model.cloud(part.name_full)):
            yield set(words(part.name)), bounds(points)[0]


def by_names(model: Model) -> Nose | None:
    """Some cars have their left and right mixed up, but none its front and back."""
    named, what = list(_named(model)), "bones" if model.rig else "parts"

    def between(first: set[str], second: set[str]) -> Array:
        ones, others = ([place for said, place in named if said & each] for each in (first, second))
        return np.mean(ones, axis=0) - np.mean(others, axis=0) if ones and others else ZERO

    ends, sides = between(_FRONT, _BACK), cross(between(_LEFT, _RIGHT), model.up)
    ways = (sides, ends) if model.rig else (ends, sides)
    return next(filter(None, (_level(model, way, f"by the names of its {what}") for way in ways)), None)


def by_toes(model: Model) -> Nose | None:
    """Roots lie on the ground too, but have no parent."""
    ends = [each for name, each in model.bones.items() if model.rig.data.bones[name].parent]
    toes = [tail - head for head, tail in ends if model.heights(np.array([head, tail])).max() < 2 * _FOOT]
    return _level(model, np.mean(toes, axis=0), "by its toes", _CLEAR / 2) if toes else None


def _by_height(model: Model, along: Array, sign: float, evidence: str) -> Nose | None:
    """Toward the end of an axis that is higher, or with a `sign` of -1 lower."""
    places = model.points @ along
    places = (places - places.min()) / model.extent(along)
    front, back = (model.heights(model.points[end]).max(initial=0) for end in (places > 0.75, places < 0.25))
    return _level(model, along * (front - back) * sign * model.extent(model.up), evidence)


def _by_cab(model: Model, along: Array) -> Nose | None:
    """A truck's highest part is short, and right at its front."""
    roof = (
        (model.points[model.heights(model.points) > 0.8] - bounds(model.points)[0])
        @ along
        / model.extent(along)
    )
    is_cab = len(roof) and np.ptp(roof) < _CAB and np.abs(roof).max() > 0.5 - _CAB / 4
    return _level(model, along * np.sign(roof.mean()), "by its wheels and its cab", 0) if is_cab else None


def _lengthwise(model: Model) -> Array:
    return np.eye(3)[(model.size * model.level).argmax()]


def by_wheels(model: Model) -> Nose | None:
    """Their axles give the line. A spare is at the back, and a hood is low."""
    found = parts.wheels(model)
    if len(borne := [each for each in found if not each.is_spare]) < 2:
        return None
    along = model.level - borne[0].axle
    if (named := by_names(model)) and AXES[named.axis] @ along:
        return Nose(named.axis, "by its wheels")
    spares = [each.hub for each in found if each.is_spare and each.radius > borne[0].radius * 0.8]
    ahead = along * ((bounds(model.points)[0] - np.mean(spares, axis=0)) @ along) if spares else ZERO
    nose = (
        _level(model, ahead, "by its spare wheel")
        or _by_cab(model, along)
        or _by_height(model, along, -1, "by its wheels and its hood")
    )
    return nose or _level(model, along * (1 if model.top == "Z" else -1), "by its axles, or the other way", 0)


def by_barrel(model: Model) -> Nose | None:
    return _level(model, gun.way, "by its barrel", 0) if (gun := parts.gun(model)) else None


def by_tip(model: Model) -> Nose:
    """Its longest side, toward the end that is pointed."""
    letter = "Y" if model.size[1] >= model.longest * _TIE else "XYZ"[int(model.size.argmax())]
    offsets = model.points - bounds(model.points)[0]
    places, radii = offsets @ AXES[letter] / model.longest, length(reject(offsets, AXES[letter]))
    front, back = (radii[side * places > 0.5 - _TIP].max(initial=0) for side in (1, -1))
    if back < _POINTED * front:
        return Nose(f"-{letter}", "by its point")
    return Nose(letter, "by its point" if front < _POINTED * back else "by its longest side")


def by_custom(model: Model) -> Nose | None:
    """Rigs are built to face -Y, and Y-up models -Z."""
    if not model.rig:
        return Nose(_AHEAD[model.top], "as is usual") if model.top in _AHEAD else None
    place = matrix(model.rig.matrix_world)
    way = (
        -place[:, 1]
        if abs(place[2, 2]) >= abs(place[2, 1]) or (model.top == "Z" and model.rig == model.obj)
        else place[:, 2]
    )
    return _level(model, np.diff(model.local(np.array([ZERO, way])), axis=0)[0], "as is usual for a rig", 0)


def plain_nose(model: Model, kind: str) -> Nose | None:
    """That for a behavior with no preset."""
    match kind:
        case "MISSILE" if not model.rig:
            return by_tip(model)
        case "WALKER" | "GRID" if model.rig:
            return _first(model, by_feet, by_names, by_toes, by_custom)
        case "WALKER" | "GRID":
            return _first(model, by_wheels, by_custom)
        case "TURRET":
            return _first(model, by_barrel, by_custom)
    return by_custom(model)


def of_character(model: Model) -> Nose | None:
    def by_shoes(model: Model) -> Nose | None:
        heights = model.heights(model.points)
        shoes, shins = (
            model.points[heights < _FOOT],
            model.points[(heights > 2 * _FOOT) & (heights < 2 * _SHIN)],
        )
        return (
            _level(model, bounds(shoes)[0] - bounds(shins)[0], "by its shoes", _CLEAR / 2)
            if len(shins)
            else None
        )

    return _first(model, by_feet, by_names, by_toes, by_shoes)


def of_animal(model: Model) -> Nose | None:
    return _first(model, by_feet, by_names, by_toes) or _by_height(
        model, _lengthwise(model), 1, "by its head"
    )


def of_vehicle(model: Model) -> Nose | None:
    return _first(model, by_wheels, by_names) or _by_height(model, _lengthwise(model), -1, "by its hood")


def of_cannon(model: Model) -> Nose | None:
    """One that is all of a piece points where it stands out most."""
    return by_barrel(model) or _level(model, parts.protrusion(model, model.base), "by its barrel")
