"""Makes one model of a download's loose objects.

The largest object is the main one. It takes the smaller ones that lie in or on it, and then those on them.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix, Vector

from ..behaviors.settings import directed
from ..motion.numeric.vectors import Array, bounds, length, transform_point
from ..scene.read.checks import is_editable
from ..scene.read.geometry import matrix
from ..scene.records import is_generated
from ..scene.survey.index import SceneIndex
from .model import Model, models
from .wheels import as_wheel

_GAP = 0.03  # Of a model's length: the widest gap between two of its parts.
_SMALL = 0.5  # Of a model's box: the largest part that stands on the ground beside it.
_THINNEST = 0.05  # Of a box's length. A flat part counts as this thick.
_ALIKE = 1e-3  # Of a model's length.
_PROBES = 40  # Points of a part from which another object's surface is looked for.


class Piece(NamedTuple):
    """An object with its children, along the main object's axes."""

    obj: Any
    points: Array
    center: Array
    half_size: Array
    bulk: float
    is_selected: bool

    def gap(self, other: "Piece") -> float:
        """Returns the distance between two pieces' boxes."""
        return float(
            length(np.maximum(np.abs(self.center - other.center) - self.half_size - other.half_size, 0))
        )


def assemble(selected: list[Any], index: SceneIndex) -> dict[Any, list[Any]]:
    """Returns each main object among the selected ones, with its loose parts. Nothing is parented yet."""
    shown = [each for each in models(selected, index) if each.shapes or each.rig or directed(each.obj)]
    near = _neighbors(shown, index)
    free = [obj for obj in dict.fromkeys([*selected, *near]) if _is_free(obj, obj in selected, index)]
    loose = {each.obj: each for each in models(free, index) if each.shapes}
    found: dict[Any, list[Any]] = {}
    taken: set[Any] = set()
    for main in sorted(shown, key=lambda each: (not each.rig, -_bulk(each))):
        if main.obj not in taken:
            loose.pop(main.obj, None)
            found[main.obj] = (
                _parts(main, [*loose.values()], selected, near) if main.shapes or main.rig else []
            )
            taken.update(loose.pop(part).obj for part in found[main.obj])
    # Cameras, lights and empties get a behavior only if nothing else is selected.
    return {obj: found.get(obj, []) for obj in selected if obj in found or not found}


def attach(part: Any, parent: Any) -> None:
    """Parents an object, which keeps its place and its own keys."""
    space = part.parent.matrix_world @ part.matrix_parent_inverse if part.parent else Matrix()
    part.parent = parent
    part.matrix_parent_inverse = parent.matrix_world.inverted_safe() @ space


def _volume(size: Array) -> float:
    return float(np.maximum(size, _THINNEST * size.max()).prod())


def _bulk(model: Model) -> float:
    """Returns the volume of its box, or less if it has too little surface to fill that, as a rotor has."""
    area = sum(shape.areas.sum() for shapes in model.shapes.values() for shape in shapes)
    return min(_volume(model.size), (area / 6) ** 1.5 or math.inf)


def _are_alike(first: Model, second: Model) -> bool:
    """Returns whether two models are copies. The left and right halves of one are not."""
    one, other = (
        [*each.size, *(each.points.mean(axis=0) - bounds(each.points)[0])] for each in (first, second)
    )
    return bool(np.allclose(one, other, atol=_ALIKE * first.longest))


def _neighbors(mains: list[Model], index: SceneIndex) -> list[Any]:
    """Returns the visible objects whose boxes are within a model's length of it, and their ancestors."""
    visible = [obj for obj in index.view_layer.objects if obj.visible_get(view_layer=index.view_layer)]
    visible = [obj for obj in visible if not is_generated(obj) and index.may_have_surface(obj.name_full)]
    boxes = [bounds(transform_point(matrix(obj.matrix_world), np.array(obj.bound_box))) for obj in visible]
    centers, half_sizes = np.array(boxes).reshape(-1, 2, 3).transpose(1, 0, 2)
    is_near = np.zeros(len(visible), bool)
    for main in mains:
        is_near |= (np.abs(centers - main.world(bounds(main.points)[0])) - half_sizes).max(
            axis=1
        ) < main.longest
    names = (visible[number].name_full for number in np.flatnonzero(is_near))
    lineage = {each for name in names for each in (name, *index.hierarchy.ancestors(name))}
    return [index.objects[name] for name in sorted(lineage & index.in_scene)]


def _is_free(obj: Any, is_selected: bool, index: SceneIndex) -> bool:
    """Returns whether an object has no life of its own that a parent would disturb."""
    names = index.hierarchy.descendants(obj.name_full)
    if any(directed(index.objects[name]) for name in names) or obj.name_full in index.ammo:
        return False
    if not is_editable(obj) or obj.override_library or obj.parent_type != "OBJECT" or obj.rigid_body:
        return False
    is_target = any(obj in each.aimed_at() for each in index.settings.values())
    return is_selected or not (is_target or obj.constraints or index.original(obj).animates("location"))


def _parts(main: Model, loose: list[Model], selected: list[Any], near: list[Any]) -> list[Any]:
    above = set(main.index.hierarchy.ancestors(main.obj.name_full))
    beside = [
        each
        for each in loose
        if each.obj.name_full not in above
        and (each.obj in selected or not each.obj.parent or each.obj.parent.name_full in above)
        and not (each.rig and each.obj in selected)
        and not _are_alike(each, main)
    ]
    skins = [each.obj for each in beside if main.rig and each.obj.find_armature() == main.rig]
    pieces = [_piece(each, main, each.obj in selected) for each in beside]
    members = [_piece(main, main, True), *(piece for piece in pieces if piece.obj in skins)]
    others = [piece for piece in pieces if piece.obj not in skins]
    while joined := {piece.obj: piece for piece in _joining(main, members, others, pieces)}:
        members += joined.values()
        others = [piece for piece in others if piece.obj not in joined]
    inside = main.index.hierarchy.all_descendants(piece.obj.name_full for piece in members)
    outside = [obj for obj in near if obj.type == "MESH" and obj.name_full not in inside]
    return [
        piece.obj
        for piece in members[1:]
        if piece.is_selected
        or piece.obj in skins
        or _is_lowest(piece, members, main)
        or not any(_lies_on(piece, obj, main) for obj in outside)
    ]


def _piece(model: Model, main: Model, is_selected: bool) -> Piece:
    points = main.local(model.world(model.points))
    return Piece(model.obj, points, *bounds(points), _bulk(model), is_selected)


def _bottom(piece: Piece, main: Model) -> float:
    return float(piece.center @ main.up - piece.half_size @ np.abs(main.up))


def _is_lowest(piece: Piece, members: list[Piece], main: Model) -> bool:
    """Returns whether a piece may be standing on the ground by itself."""
    return _bottom(piece, main) < min(_bottom(each, main) for each in members) + _GAP * main.extent(main.up)


def _joining(main: Model, members: list[Piece], others: list[Piece], every: list[Piece]) -> Iterator[Piece]:
    """Yields those of the `others` that are parts of what the `members` make up."""
    center, half_size = bounds(
        np.concatenate([each.center + each.half_size * [[-1], [1]] for each in members])
    )
    gap = 2 * _GAP * half_size.max()
    for piece in others:
        is_within = bool((np.abs(piece.center - center) <= half_size).all())
        stands = _is_lowest(piece, members, main) and not (piece.is_selected and is_within)
        most = _SMALL if stands else math.inf if piece.is_selected else 1
        if piece.bulk > most * _volume(2 * half_size) or all(piece.gap(each) > gap for each in members):
            continue
        if not stands:
            yield piece
            continue
        # What stands on the ground may be a stone or a tile. A wheel, a track or a foot is on both sides.
        rises = (piece.points @ main.up).max() > min(_bottom(each, main) for each in members) + gap / 10
        is_on = rises or piece.is_selected or as_wheel(main, piece.points, _bottom(piece, main))
        if is_on and any(_has_twin(piece, every, each, main, gap) for each in (center, members[0].center)):
            yield piece


def _has_twin(piece: Piece, every: list[Piece], middle: Array, main: Model, within: float) -> bool:
    """Returns whether a piece's mirror image is another piece, or itself."""
    images = (piece.center - 2 * side * (piece.center - middle) for side in np.diag(main.level) if side.any())
    return any(
        length(image - each.center) < within and length(piece.half_size - each.half_size) < within
        for image in images
        for each in every
    )


def _lies_on(piece: Piece, obj: Any, main: Model) -> bool:
    """Returns whether a piece touches a larger object, as a cup does a table."""
    if obj.dimensions.length <= 2 * length(piece.half_size) or main.index.is_bare(obj.name_full):
        return False
    inverse, graph = obj.matrix_world.inverted_safe(), main.index.view_layer.depsgraph
    for point in map(Vector, main.world(piece.points[:: len(piece.points) // _PROBES + 1]).tolist()):
        is_found, nearest, *_ = obj.closest_point_on_mesh(inverse @ point, depsgraph=graph)
        if is_found and (obj.matrix_world @ nearest - point).length < _GAP / 2 * main.longest:
            return True
    return False
