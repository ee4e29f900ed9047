"""Tells by their shapes which of the objects beside a model lie in or on it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from mathutils import Vector

from ..motion.numeric.vectors import Array, bounds, length
from .model import Model
from .wheels import as_wheel

_GAP = 0.03  # Of a model's length: the widest gap between two of its parts.
_SMALL = 0.5  # Of a model's box: the largest part that stands on the ground beside it.
_THINNEST = 0.05  # Of a box's length. A flat part counts as this thick.
_MOST_NEAR = 400  # Points of a part that are measured against another's.
_PROBES = 40  # Points of a part from which another object's surface is looked for.


class LoosePart(NamedTuple):
    """An object with its children, along the main object's axes."""

    model: Model
    points: Array
    surface: Array
    center: Array
    half_size: Array
    is_selected: bool

    @property
    def obj(self) -> Any:
        return self.model.obj

    def gaps(self, other: "LoosePart") -> Array:
        """Returns how far apart two boxes are along each axis. Where they overlap, that is negative."""
        return np.abs(self.center - other.center) - self.half_size - other.half_size

    def touches(self, other: "LoosePart", within: float) -> bool:
        """Returns whether two surfaces come so near to each other."""
        mine, theirs = self._near(other, within), other._near(self, within)
        return bool((length(mine[:, None] - theirs) <= within).any())

    def _near(self, other: "LoosePart", within: float) -> Array:
        """Returns some of its points that are in or near another's box."""
        near = self.surface[(np.abs(self.surface - other.center) < other.half_size + within).all(axis=1)]
        return near[:: len(near) // _MOST_NEAR + 1]


def parts_among(main: Model, beside: list[Model], selected: set[Any], near: list[Any]) -> list[Any]:
    """Returns the objects that belong to a model. A mesh that its rig deforms does, wherever that lies."""
    skins = {each.obj for each in beside if main.rig and each.obj.find_armature() == main.rig}
    every = [_measured(each, main, each.obj in selected) for each in beside]
    members = [_measured(main, main, True), *(part for part in every if part.obj in skins)]
    others = [part for part in every if part.obj not in skins]
    while joined := {part.obj: part for part in _joining(main, members, others, every)}:
        members += joined.values()
        others = [part for part in others if part.obj not in joined]
    inside = main.index.hierarchy.all_descendants(part.obj.name_full for part in members)
    outside = [obj for obj in near if obj.type == "MESH" and obj.name_full not in inside]
    ground = min(_bottom(each, main) for each in members)
    return [
        part.obj
        for part in members[1:]
        if part.is_selected
        or part.obj in skins
        or _reaches(part, ground, main)
        or not any(_lies_on(part, obj, main) for obj in outside)
    ]


def _measured(model: Model, main: Model, is_selected: bool) -> LoosePart:
    points, surface = (main.local(model.world(each)) for each in (model.points, model.surface))
    return LoosePart(model, points, np.concatenate([points, surface]), *bounds(points), is_selected)


def _bottom(part: LoosePart, main: Model) -> float:
    return float(part.center @ main.up - part.half_size @ np.abs(main.up))


def _reaches(part: LoosePart, ground: float, main: Model) -> bool:
    """Returns whether a part comes down to the model's lowest height, so that it may stand by itself."""
    return _bottom(part, main) < ground + _GAP * main.extent(main.up)


def _joining(
    main: Model, members: list[LoosePart], others: list[LoosePart], every: list[LoosePart]
) -> Iterator[LoosePart]:
    """Yields those of the `others` that are parts of what the `members` make up."""
    center, half_size = bounds(
        np.concatenate([each.center + each.half_size * [[-1], [1]] for each in members])
    )
    gap, ground = 2 * _GAP * half_size.max(), min(_bottom(each, main) for each in members)

    def is_undercarriage(part: LoosePart, touched: list[LoosePart]) -> bool:
        """A wheel, a track or a foot is on both sides, or set into the middle. A stone or a tile is not."""
        is_beneath = (part.points @ main.up).max() < ground + gap
        is_doubtful = (is_beneath or main.rig) and not part.is_selected  # A rig's feet would be skinned.
        if is_doubtful and not as_wheel(main, part.points, _bottom(part, main)):
            return False
        is_set_in = any(part.gaps(each)[main.level > 0].max() < -gap for each in touched)
        twins = [each for each in every if each is not part or is_set_in]
        return any(_has_twin(part, twins, middle, main, gap) for middle in (center, members[0].center))

    for part in others:
        is_within = bool((np.abs(part.center - center) <= half_size).all())
        touched = [each for each in members if length(np.maximum(part.gaps(each), 0)) <= gap]
        stands = _reaches(part, ground, main) and not (part.is_selected and is_within) and not main.is_aloft
        if not (is_within or stands):
            touched = [each for each in touched if part.touches(each, gap)]
        if not touched:
            continue
        share = bulk(part.model) / _volume(2 * half_size)
        if (share <= _SMALL and is_undercarriage(part, touched)) if stands else share <= 1:
            yield part


def _has_twin(part: LoosePart, every: list[LoosePart], middle: Array, main: Model, within: float) -> bool:
    """Returns whether a part's mirror image is another part, or itself."""
    images = (part.center - 2 * side * (part.center - middle) for side in np.diag(main.level) if side.any())
    return any(
        length(image - each.center) < within and length(part.half_size - each.half_size) < within
        for image in images
        for each in every
    )


def _lies_on(part: LoosePart, obj: Any, main: Model) -> bool:
    """Returns whether a part touches a larger object, as a cup does a table."""
    inverse, graph = obj.matrix_world.inverted_safe(), main.index.view_layer.depsgraph
    shown = obj.evaluated_get(graph)
    if obj.dimensions.length <= 2 * length(part.half_size) or not (obj.visible_get() and shown.data.polygons):
        return False
    for point in map(Vector, main.world(part.points[:: len(part.points) // _PROBES + 1]).tolist()):
        is_found, nearest, *_ = obj.closest_point_on_mesh(inverse @ point, depsgraph=graph)
        if is_found and (obj.matrix_world @ nearest - point).length < _GAP / 2 * main.longest:
            return True
    return False


def _volume(size: Array) -> float:
    return float(np.maximum(size, _THINNEST * size.max()).prod())


def bulk(model: Model) -> float:
    """Returns the volume of its box, or less if it has too little surface to fill that, as a rotor has."""
    area = sum(shape.areas.sum() for shapes in model.shapes.values() for shape in shapes)
    return min(_volume(model.size), (area / 6) ** 1.5 or math.inf)
