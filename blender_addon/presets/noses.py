"""Which way a model faces, by what it shows. Each guess gives `None` where it has nothing to go by."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..motion.acting.gait import ClipRole
from ..motion.numeric.quaternions import AXES, basis
from ..motion.numeric.vectors import ZERO, Array, bounds, cross, length, reject
from ..scene.read.geometry import matrix
from . import barrels, clips, outlines, wheels
from .model import Model, words

_CLEAR = 0.02  # Of the model's size. A smaller difference between its ends shows nothing.
_TIE = 0.99  # A side that is this nearly the longest counts as that.
_TIP, _POINTED = 0.02, 0.6  # Of its length: an end, and how much thinner than the other a pointed one is.
_TAIL = 0.12  # The least by which one end must look more like a tail than the other.
_END = 0.03  # Of its surface: a head, or the end of a tail.
_MIRRORED = 0.25  # The most of a symmetric surface that has no mirror image.
_SLENDER = 1.4  # So much longer than it is wide, a vehicle's length is plain, as is a standing rocket's.
_DRIVERS = 1.15  # How much larger the back wheels of a tractor or a locomotive are, at least.
_FOOT, _SHIN = 0.06, 0.25  # Of its height.
_AHEAD = {"Y": "-Z", "-Y": "Z"}  # By its top: where +Y has gone in a model that is turned about X.
_LEFT, _RIGHT = {"l", "left", "fl", "rl", "bl", "lf"}, {"r", "right", "fr", "rr", "br", "rf"}
_FRONT, _BACK = (
    {"front", "fore", "fl", "fr", "hood", "bonnet", "headlight", "headlights"},
    {"back", "rear", "hind", "rl", "rr", "bl", "br", "tail", "taillight", "taillights"},
)


class Nose(NamedTuple):
    axis: str
    evidence: str


def _level(model: Model, way: Array, evidence: str, least: float = _CLEAR) -> Nose | None:
    """Returns the level axis nearest to a way. A way shorter than `least` times the model shows nothing."""
    way = reject(way, model.up)
    return _toward(way, float(length(way)), evidence, least * model.longest)


def _first(model: Model, *guesses: Callable[[Model], Nose | None]) -> Nose | None:
    return next(filter(None, (guess(model) for guess in guesses)), None)


def by_feet(model: Model) -> Nose | None:
    walk = clips.find(model).get(ClipRole.WALK)
    return _level(model, clips.gait(model, walk), "by its feet", 0) if walk else None


def _named(model: Model) -> Iterator[tuple[set[str], Array]]:
    """The words and the place of each bone, part and material."""
    yield from ((set(words(name)), ends.mean(axis=0)) for name, ends in model.bones.items())
    yield from ((set(words(name)), middle) for name, middle in model.materials if not model.rig)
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


def _toward(along: Array, evidence: float, said: str, least: float = 0) -> Nose | None:
    """Returns the end of an axis that some evidence is for, if there is more than the `least` of that."""
    way = along * np.sign(evidence)
    return Nose(max(AXES, key=lambda axis: AXES[axis] @ way), said) if abs(evidence) > least else None


def _lengthwise(model: Model, may_stand: bool = False) -> Array:
    """Returns the axis that lies in its plane of symmetry, or else its longest side."""
    lopsided = model.asymmetry
    # A model that is alike at both ends of an axis does not face along that, unless it is so on all.
    faces = (lopsided > 2 * lopsided.min() + 0.08) | (lopsided.min() > _MIRRORED)
    level = model.size * model.level
    if not (faces & (level > 0)).any():
        faces[:] = True
    upright = model.size * np.abs(model.up) / _SLENDER * float(may_stand)
    sizes = np.where(faces, level + upright, 0)
    return np.eye(3)[1 if sizes[1] >= sizes.max() * _TIE else sizes.argmax()]


def _by_body(model: Model, along: Array, also: str = "") -> Nose | None:
    shape = model.outline(along)
    clues = {"gun": outlines.gun, "open back": outlines.bed, "cab": outlines.cab, "hood": outlines.hood}
    guesses = (_toward(along, clue(shape), f"by {also}its {name}", _CLEAR) for name, clue in clues.items())
    return next(filter(None, guesses), None)


def by_wheels(model: Model) -> Nose | None:
    """Their axles give the line. A spare is at the back, and so are larger wheels."""
    found = wheels.find(model)
    if len(borne := [each for each in found if not each.is_spare]) < 2:
        return None
    along = model.level - borne[0].axle
    if (named := by_names(model)) and AXES[named.axis] @ along:
        return Nose(named.axis, "by its wheels")
    spares = [each.hub for each in found if each.is_spare and each.radius > borne[0].radius * 0.8]
    ahead = along * ((bounds(model.points)[0] - np.mean(spares, axis=0)) @ along) if spares else ZERO
    places, radii = np.array([(each.hub @ along, each.radius) for each in borne]).T
    front, back = (radii[np.abs(places - end) < radii].max() for end in (places.max(), places.min()))
    return (
        _level(model, ahead, "by its spare wheel")
        or _toward(along, np.log(back / front), "by its larger back wheels", np.log(_DRIVERS))
        or _by_body(model, along, "its wheels and ")
        or _level(model, along * (1 if model.top == "Z" else -1), "by its axles, or the other way", 0)
    )


def by_barrel(model: Model) -> Nose | None:
    return _level(model, gun.way, "by its barrel", 0) if (gun := barrels.gun(model)) else None


def _by_flat_tail(model: Model, along: Array) -> Nose | None:
    """A bird has no fin. Its tail is flat, and wider than its head, which is round."""
    if along @ model.up:
        return None
    points = model.surface @ basis(along, model.up)
    low, high = np.quantile(points[:, 1], [_END, 1 - _END])
    back, front = (np.ptp(points[end], axis=0)[::2] for end in (points[:, 1] <= low, points[:, 1] >= high))

    def is_tail(end: Array, other: Array) -> float:
        return float(end[1] < end[0] / 4 and other[0] / 2 < other[1] < 2 * other[0] < 2 * end[0])

    return _toward(along, is_tail(back, front) - is_tail(front, back), "by its flat tail")


def by_tip(model: Model) -> Nose:
    """Its length, toward the end that is pointed or away from its tail."""
    along = _lengthwise(model, may_stand=True)
    offsets = model.points - bounds(model.points)[0]
    places, radii = offsets @ along / model.extent(along), length(reject(offsets, along))
    front, back = (radii[side * places > 0.5 - _TIP].max(initial=0) for side in (1, -1))
    point = _toward(along, float(front < _POINTED * back) - float(back < _POINTED * front), "by its point")
    tail = _toward(along, outlines.tail(model.outline(along)), "by its tail", _TAIL)
    # A spear's head flares as a tail does, and an airliner's tail is as pointed as its nose.
    across = np.delete(model.size, along.argmax())
    is_round = (np.delete(model.asymmetry, along.argmax()) < _MIRRORED / 2).all()
    is_shaft = is_round and across.max() < min(model.extent(along) / 2, 2 * across.min())
    return (
        (is_shaft and point)
        or _by_flat_tail(model, along)
        or tail
        or point
        or Nose("XYZ"[along.argmax()], "by its length, or the other way")
    )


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
    def by_head(model: Model) -> Nose | None:
        along = _lengthwise(model)
        return _toward(along, -outlines.hood(model.outline(along)), "by its head", _CLEAR)

    return _first(model, by_feet, by_names, by_toes, by_head)


def of_flier(model: Model) -> Nose | None:
    """A rig's bones say more than its shape, since a bird's tail is no fin."""
    return (model.rig and by_names(model)) or (by_tip(model) if model.shapes else None)


def of_vehicle(model: Model) -> Nose | None:
    level = np.sort(model.size * model.level)
    is_slender = level[2] > _SLENDER * level[1]
    along = np.eye(3)[(model.size * model.level).argmax()] if is_slender else _lengthwise(model)
    named = by_names(model)
    return by_wheels(model) or (named if named and AXES[named.axis] @ along else _by_body(model, along))


def of_cannon(model: Model) -> Nose | None:
    """One that is all of a piece has its barrel on top."""
    if nose := by_barrel(model):
        return nose
    along, upper = _lengthwise(model), model.surface[model.heights(model.surface) > 0.65]
    if nose := _toward(along, outlines.barrel(model.outline(along)), "by its barrel"):
        return nose
    if len(upper) < 10 or model.asymmetry @ along < _MIRRORED / 2:
        return None
    line = np.linalg.svd(upper - upper.mean(axis=0), full_matrices=False)[2][0]
    line = line if abs(line @ along) > 0.5 else along
    return _toward(along, float(barrels.toward_muzzle(model, upper, line) @ along), "by its barrel")
