"""Makes one model of a download's loose objects.

The largest object is the main one. It takes the smaller ones that lie in or on it, and then those on them.
"""

from typing import Any

import numpy as np
from mathutils import Matrix

from ..behaviors.settings import directed
from ..motion.numeric.vectors import bounds, extremes, length, transform_point
from ..scene.animation.original import is_baked
from ..scene.read.checks import is_editable
from ..scene.read.geometry import matrix
from ..scene.records import is_generated
from ..scene.survey.index import SceneIndex
from .loose import bulk, parts_among
from .model import Model, models

_REACH = 2.5  # Of the main object's length: how far from its middle a part is looked for.
_ALIKE = 1e-3  # Of a model's length.
_FLAT = 0.06  # Of its width: the thickest slab of ground.


def assemble(selected: list[Any], index: SceneIndex) -> dict[Any, list[Any]]:
    """Parents loose parts to the main ones of the selected objects. Returns those, each with its parts."""
    shown = [each for each in models(selected, index) if each.shapes or each.rig or directed(each.obj)]
    shown = _without_ground(shown)
    if not shown:  # Cameras, lights and empties get a behavior only if nothing else is selected.
        return {obj: [] for obj in selected}
    found = _group(shown, set(selected), index)
    for main in shown:
        for part in found.get(main.obj, ()):
            _attach_to_model(part, main)
    return {obj: found[obj] for obj in selected if obj in found}


def loose_parts(main: Model) -> list[Any]:
    """Returns the objects that `assemble` would parent to a model that is selected alone."""
    return _group([main], {main.obj}, main.index)[main.obj]


def free_neighbors(main: Model) -> list[Any]:
    """Returns the objects near a model that have no behavior, and may be given one."""
    index = main.index
    return [obj for obj in _neighbors([main], index)[main.obj] if obj != main.obj and _is_free(obj, index)]


def _group(shown: list[Model], chosen: set[Any], index: SceneIndex) -> dict[Any, list[Any]]:
    """Returns the main ones of some models, each with its loose parts."""
    near = _neighbors(shown, index)
    targets = set().union(*(each.aimed_at() for each in index.settings.values()))
    candidates = dict.fromkeys(obj for each in near.values() for obj in each)
    free = [
        obj for obj in candidates if _is_free(obj, index) and (obj in chosen or _is_idle(obj, targets, index))
    ]
    loose = {each.obj: each for each in models(free, index) if each.shapes}
    found: dict[Any, list[Any]] = {}
    taken: set[Any] = set()
    for main in sorted(shown, key=lambda each: (not each.rig, -bulk(each))):
        if main.obj not in taken:
            loose.pop(main.obj, None)
            beside = _beside(main, [loose[obj] for obj in near[main.obj] if obj in loose], chosen)
            found[main.obj] = parts_among(main, beside, chosen, near[main.obj]) if beside else []
            taken.update(loose.pop(part).obj for part in found[main.obj])
    return found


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
