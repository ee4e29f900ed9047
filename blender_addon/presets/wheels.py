"""Finds a model's wheels by their shapes."""

from typing import Any, NamedTuple

import numpy as np

from ..motion.numeric import discs
from ..motion.numeric.discs import Disc
from ..motion.numeric.vectors import Array, bounds
from .model import Model

_CAMBER = 0.5  # The sine of the most that a wheel leans.
_FEWEST_POINTS = 10  # Of a wheel. A box has eight.
_GROUNDED = 0.25  # Radii from the model's bottom within which a wheel bears it.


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


def find(model: Model) -> list[Wheel]:
    """Round parts and bones that stand on edge. Of a tire and its rim, the parent counts."""
    found: list[Wheel] = []
    for part in model.parts:
        above = model.index.hierarchy.ancestors(part.name_full)
        is_within = not {each.obj.name_full for each in found}.isdisjoint(above)
        if not is_within and (wheel := as_wheel(model, model.cloud(part.name_full), model.bottom)):
            found.append(wheel._replace(obj=part))
    if sum(not each.is_spare for each in found) < 2:
        skins = ((bone, as_wheel(model, points, model.bottom)) for bone, points in model.skins.items())
        found += [wheel._replace(bone=bone) for bone, wheel in skins if wheel]
    # A rim that is no child of its tire turns on the same hub.
    borne = [each for each in found if not each.is_spare]
    return [each._replace(is_spare=not any(one.disc.holds(each.hub) for one in borne)) for each in found]


def as_wheel(model: Model, points: Array, ground: float) -> Wheel | None:
    """Returns the wheel that some points make, if any. `ground` is the height that the model stands at."""
    if len(points) < _FEWEST_POINTS:
        return None
    half_size = bounds(points)[1]
    for axle in sorted((each for each in np.eye(3) if not each @ model.up), key=half_size.__matmul__):
        disc = discs.fit(points, axle, model.up)
        gap = float((points @ model.up).min()) - ground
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
