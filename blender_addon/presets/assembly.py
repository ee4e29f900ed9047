"""Makes one model of a download's loose objects.

The largest object is the main one. It takes the smaller ones that lie in or on it, and then those on them.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix, Vector

from ..behaviors.settings import directed
from ..motion.numeric.vectors import Array, bounds, extremes, length, transform_point
from ..scene.animation.original import is_baked
from ..scene.read.checks import is_editable
from ..scene.read.geometry import matrix
from ..scene.records import is_generated
from ..scene.survey.index import SceneIndex
from .model import Model, models
from .wheels import as_wheel

_GAP = 0.03  # Of a model's length: the widest gap between two of its parts.
_REACH = 2.5  # Of the main object's length: how far from its middle a part is looked for.
_SMALL = 0.5  # Of a model's box: the largest part that stands on the ground beside it.
_THINNEST = 0.05  # Of a box's length. A flat part counts as this thick.
_ALIKE = 1e-3  # Of a model's length.
_MOST_NEAR = 400  # Points of a part that are measured against another's.
_FLAT = 0.06  # Of its width: the thickest slab of ground.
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


def assemble(selected: list[Any], index: SceneIndex) -> dict[Any, list[Any]]:
    """Parents loose parts to the main ones of the selected objects. Returns those, each with its parts."""
    shown = [each for each in models(selected, index) if each.shapes or each.rig or directed(each.obj)]
    shown = _without_ground(shown)
    if not shown:  # Cameras, lights and empties get a behavior only if nothing else is selected.
        return {obj: [] for obj in selected}
    chosen, near = set(selected), _neighbors(shown, index)
    targets = set().union(*(each.aimed_at() for each in index.settings.values()))
    candidates = dict.fromkeys(obj for each in near.values() for obj in each)
    free = [
        obj for obj in candidates if _is_free(obj, index) and (obj in chosen or _is_idle(obj, targets, index))
    ]
    loose = {each.obj: each for each in models(free, index) if each.shapes}
    found: dict[Any, list[Any]] = {}
    taken: set[Any] = set()
    for main in sorted(shown, key=lambda each: (not each.rig, -_bulk(each))):
        if main.obj not in taken:
            loose.pop(main.obj, None)
            beside = _beside(main, [loose[obj] for obj in near[main.obj] if obj in loose], chosen)
            found[main.obj] = _parts(main, beside, chosen, near[main.obj]) if beside else []
            taken.update(loose.pop(part).obj for part in found[main.obj])
    for main in shown:
        for part in found.get(main.obj, ()):
            _attach_to_model(part, main)
    return {obj: found[obj] for obj in selected if obj in found}


def attach(part: Any, parent: Any) -> None:
    """Parents an object, which keeps its place and its own keys. It must hang from no bone or vertex."""
    space = part.parent.matrix_world @ part.matrix_parent_inverse if part.parent else Matrix()
    part.parent = parent
    part.matrix_parent_inverse = parent.matrix_world.inverted_safe() @ space


def _attach_to_model(part: Any, main: Model) -> None:
    """What lies on a rig's skin, as a hat does, hangs from the bone that moves the skin there."""
    if not main.skins or part.find_armature():
        attach(part, main.obj)
        return
    middle = main.local(transform_point(matrix(part.matrix_world), np.mean(part.bound_box, axis=0)))
    bone = main.rig.pose.bones[min(main.skins, key=lambda name: length(main.skins[name] - middle).min())]
    attach(part, main.rig)
    inverse = part.matrix_parent_inverse.copy()  # Blender resets it along with the kind of parent.
    part.parent_type, part.parent_bone = "BONE", bone.name
    tail = bone.matrix @ Matrix.Translation((0, bone.bone.length, 0))
    part.matrix_parent_inverse = tail.inverted_safe() @ inverse


def _without_ground(shown: list[Model]) -> list[Model]:
    """Leaves out a wide slab that all the others stand on, as after Select All."""
    corners = {each: np.array(extremes(each.world(each.points))) for each in shown if each.shapes}
    if len(corners) < 2:
        return shown
    slab = max(corners, key=lambda each: np.ptp(corners[each], axis=0)[:2].min())
    low, high = corners.pop(slab)
    width, lowest = (high - low)[:2].min(), min(each[0, 2] for each in corners.values())
    is_flat, is_beneath = high[2] - low[2] < _FLAT * width, high[2] < lowest + _FLAT / 10 * width
    is_ground = is_flat and is_beneath and width > max(each.longest for each in corners)
    return [each for each in shown if not (is_ground and each is slab)]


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


def _neighbors(mains: list[Model], index: SceneIndex) -> dict[Any, list[Any]]:
    """Returns for each model the visible objects whose boxes are near it, with their ancestors."""
    visible = [obj for obj in index.view_layer.objects if obj.visible_get(view_layer=index.view_layer)]
    visible = [obj for obj in visible if not is_generated(obj) and index.may_have_surface(obj.name_full)]
    boxes = [bounds(transform_point(matrix(obj.matrix_world), np.array(obj.bound_box))) for obj in visible]
    centers, half_sizes = (np.reshape([box[side] for box in boxes], (-1, 3)) for side in (0, 1))
    found = {}
    for main in mains:
        gaps = (np.abs(centers - main.world(bounds(main.points)[0])) - half_sizes).max(axis=1)
        names = (visible[number].name_full for number in np.flatnonzero(gaps < _REACH * main.longest))
        lineage = {each for name in names for each in (name, *index.hierarchy.ancestors(name))}
        found[main.obj] = [index.objects[name] for name in sorted(lineage & index.in_scene)]
    return found


def _is_free(obj: Any, index: SceneIndex) -> bool:
    """Returns whether an object can be parented, and nothing in it has a behavior."""
    names = index.hierarchy.descendants(obj.name_full)
    if any(directed(index.objects[name]) for name in names) or obj.name_full in index.ammo:
        return False
    return is_editable(obj) and not (obj.override_library or obj.rigid_body) and obj.parent_type == "OBJECT"


def _is_idle(obj: Any, targets: set[Any], index: SceneIndex) -> bool:
    """Returns whether an object neither travels nor is aimed at."""
    return not (
        obj in targets or obj.constraints or index.original(obj).animates("location", "delta_location")
    )


def _beside(main: Model, loose: list[Model], selected: set[Any]) -> list[Model]:
    """Returns the loose objects that may be parts of a model, if they lie close enough."""
    index = main.index
    lineage = [
        index.objects[name] for name in (main.obj.name_full, *index.hierarchy.ancestors(main.obj.name_full))
    ]
    leaders = {getattr(each, "target", None) for obj in lineage for each in obj.constraints}
    # What a model passes on its way is scenery.
    has_left = index.scene.frame_current > index.scene.frame_start and any(
        is_baked(obj) or not _is_idle(obj, set(), index) for obj in lineage
    )

    def may_join(each: Model) -> bool:
        if each.obj in selected:
            return not each.rig
        return not has_left and each.obj.parent in {None, *lineage[1:]}

    others = (
        each for each in loose if each.obj not in lineage and leaders.isdisjoint([each.obj, *each.parts])
    )
    return [
        each for each in others if (main.shapes or main.rig) and may_join(each) and not _are_alike(each, main)
    ]


def _parts(main: Model, beside: list[Model], selected: set[Any], near: list[Any]) -> list[Any]:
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
        share = _bulk(part.model) / _volume(2 * half_size)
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
    if obj.dimensions.length <= 2 * length(part.half_size) or main.index.is_bare(obj.name_full):
        return False
    inverse, graph = obj.matrix_world.inverted_safe(), main.index.view_layer.depsgraph
    for point in map(Vector, main.world(part.points[:: len(part.points) // _PROBES + 1]).tolist()):
        is_found, nearest, *_ = obj.closest_point_on_mesh(inverse @ point, depsgraph=graph)
        if is_found and (obj.matrix_world @ nearest - point).length < _GAP / 2 * main.longest:
            return True
    return False
