"""Reads a rig as a `Skeleton`, and has Blender play its walk for a `Study`."""

import math
import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import reduce
from itertools import islice
from operator import or_
from typing import Any, cast

import numpy as np

from ...motion.acting.skeleton import Skeleton, Study, Trait
from ...motion.numeric.vectors import Array, compose, groups, inverse, transform_point
from ..acting.fitting import Fitting
from ..animation import channels
from ..animation.actions import Clip, animation_data, frame_range, switch
from ..read.geometry import array_of, matrix
from ..read.stage import stage
from ..survey.dependencies import Dependencies
from ..survey.index import SceneIndex
from ..transaction import Transaction

_PHASES = 48, 128  # The fewest and the most samples of a walk. Between those it has one on each frame.
_MOST_VERTICES = 6000  # Of each mesh. A larger one is thinned evenly.
_DIGITS = 3  # The decimals in which two rigs must agree to be studied as one.
_FULL = 0.99  # A constraint with less influence than this leaves the bone's keys a say.
_CARRYING = {"ARMATURE", "CHILD_OF", "COPY_TRANSFORMS"}
_TURNING = {"COPY_ROTATION", "DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO"}
_PLACING = {*_CARRYING, *_TURNING, "COPY_LOCATION", "IK", "SPLINE_IK", "FOLLOW_PATH", "CLAMP_TO"}


def pose_of(rig: Any) -> Array:
    """Returns the matrices (bones, 3, 4) of an evaluated rig, in its own space."""
    return (
        array_of(rig.pose.bones, "matrix", np.float32, 16)
        .reshape(-1, 4, 4)
        .swapaxes(1, 2)[:, :3]
        .astype(float)
    )


def read_skeleton(rig: Any) -> Skeleton:
    bones = list(rig.pose.bones)
    numbers = {bone.name: number for number, bone in enumerate(bones)}
    parents = [numbers[bone.parent.name] if bone.parent else -1 for bone in bones]
    leaders = parents.copy()
    poles = []
    traits = list(map(_own_traits, bones))
    for number, bone in enumerate(bones):
        for constraint in (each for each in bone.constraints if each.enabled and each.influence > 0):
            traits[number] |= Trait.IRREGULAR
            holders = constraint.targets if constraint.type == "ARMATURE" else [constraint]
            targets = [
                numbers[holder.subtarget]
                for holder in holders
                if getattr(holder, "target", None) == rig
                and getattr(holder, "subtarget", "") in numbers
                and (holder is constraint or holder.weight > 0)
            ]
            for target in targets:
                traits[target] |= Trait.IS_TARGET
            if getattr(constraint, "pole_target", None) == rig and constraint.pole_subtarget in numbers:
                poles.append((number, numbers[constraint.pole_subtarget]))
            if not _holds(constraint):
                continue
            traits[number] |= Trait.HINGED if constraint.type in _TURNING else Trait(0)
            if constraint.type in _CARRYING and targets:
                leaders[number] = targets[0]
            if constraint.type != "CHILD_OF":  # That only adds a parent, under which keys still work.
                for held in _chain(bone, constraint):
                    is_solved = constraint.type == "IK" and held.rotation_mode != "AXIS_ANGLE"
                    traits[numbers[held.name]] |= (
                        Trait.HELD | Trait.IRREGULAR | (Trait.SOLVED if is_solved else Trait(0))
                    )
    return Skeleton(
        tuple(numbers),
        tuple(parents),
        tuple(leaders),
        tuple(traits),
        tuple(poles),
        tuple(bone.rotation_mode for bone in bones),
        np.array([matrix(bone.bone.matrix_local) for bone in bones]),
        np.array([bone.bone.length for bone in bones]),
    )


def _own_traits(pose_bone: Any) -> Trait:
    bone = pose_bone.bone
    traits = {
        Trait.DEFORMS: bone.use_deform,
        Trait.CONNECTED: bone.use_connect,
        Trait.HELD: pose_bone.rotation_mode == "AXIS_ANGLE",
        Trait.HINGED | Trait.IRREGULAR: not bone.use_inherit_rotation,
        Trait.IN_PARENT_AXES | Trait.IRREGULAR: not bone.use_local_location,
        Trait.IRREGULAR: bone.inherit_scale != "FULL",
    }
    return reduce(or_, (trait for trait, has in traits.items() if has), Trait(0))


def _holds(constraint: Any) -> bool:
    """Returns whether a constraint overrules a bone's keys. One that mixes with them does not."""
    mixes = getattr(constraint, "mix_mode", "REPLACE") != "REPLACE" or getattr(
        constraint, "use_offset", False
    )
    return constraint.type in _PLACING and constraint.influence > _FULL and constraint.is_valid and not mixes


def _chain(bone: Any, constraint: Any) -> Iterable[Any]:
    """Returns the bones that a constraint poses."""
    if constraint.type not in {"IK", "SPLINE_IK"}:
        return [bone]
    first = 0 if getattr(constraint, "use_tail", True) else 1
    return islice([bone, *bone.parent_recursive][first:], constraint.chain_count or None)


def build_of(index: SceneIndex, walker: str, rig: str) -> tuple[object, ...]:
    """Returns a value that is equal for rigs of one skeleton whose skins and proportions are alike."""
    skins = []
    for part in (index.objects[name] for name in index.hierarchy.parts(walker)):
        if part.type == "MESH":
            mesh: Any = part.data
            shapes = [block.value for block in mesh.shape_keys.key_blocks] if mesh.shape_keys else []
            place = (
                part.parent_bone,
                matrix(part.matrix_parent_inverse @ part.matrix_basis).round(_DIGITS).tobytes(),
            )
            vertices = zlib.crc32(array_of(mesh.vertices, "co", np.float32, 3).tobytes())
            skins.append((vertices, len(part.modifiers), *place, *shapes))
    bones = cast(Any, index.objects[rig].pose).bones
    return *sorted(skins), array_of(bones, "scale", np.float32, 3).round(_DIGITS).tobytes()


def study(index: SceneIndex, name: str, skeleton: Skeleton, axes: Array, walk: Fitting | None) -> Study:
    """Returns the study of the rig of a name, which may have no walk."""

    def animate(obj: Any, _: Clip | None, transaction: Transaction) -> None:
        data = animation_data(obj, transaction)
        for setting, value in ("use_nla", False), ("action_influence", 1.0), ("action_blend_type", "REPLACE"):
            transaction.set(data, setting, value)
        if not all(obj.scale):  # The playhead is where it pops in or out.
            channels.change(obj, "scale", [1.0] * 3, transaction)
        switch(obj, walk and walk.played(transaction), transaction)

    rig = index.objects[name]
    parts = [index.objects[part] for part in sorted(index.hierarchy.parts(index.hierarchy.root(name)))]
    meshes = [
        part
        for part in parts
        if part.type == "MESH" and (part.find_armature() == rig or _bone_above(part, rig))
    ]
    first, last = frame_range(walk.clip) if walk else (0.0, 0.0)
    moments = np.linspace(
        first, last, np.clip(math.ceil(last - first), *_PHASES) if walk else 1, endpoint=False
    )
    dependencies = Dependencies(index, [name])
    with stage(index, dependencies, [rig, *meshes], {name: animate}) as staged:
        graph = staged.show(index.frame_rate.from_key_time(first))
        posed = staged.stand_in(rig).evaluated_get(graph)
        from_world = inverse(compose(matrix(posed.matrix_world), pose_of(posed)))
        skin = defaultdict(list)
        for part in meshes:
            shown = staged.stand_in(part).evaluated_get(graph)
            for bone, points in _owned_vertices(shown, skeleton, _bone_above(part, rig)):
                skin[bone].append(transform_point(from_world[bone], points))
    with stage(index, dependencies, [rig], {name: animate}) as staged:
        graphs = (staged.show(index.frame_rate.from_key_time(moment)) for moment in moments.tolist())
        poses = np.array([pose_of(staged.stand_in(rig).evaluated_get(graph)) for graph in graphs])
    return Study(skeleton, axes, poses, {bone: np.concatenate(points) for bone, points in skin.items()})


def _bone_above(part: Any, rig: Any) -> str:
    """Returns the bone of a rig that a part hangs from, or ""."""
    while part.parent and part.parent != rig:
        part = part.parent
    return part.parent_bone if part.parent and part.parent_type == "BONE" else ""


def _owned_vertices(part: Any, skeleton: Skeleton, parent: str) -> list[tuple[int, Array]]:
    """Returns an evaluated mesh's vertices in the world, by the bone that moves each the most."""
    numbers = {name: number for number, name in enumerate(skeleton.names)}
    bones = {group.index: numbers[group.name] for group in part.vertex_groups if group.name in numbers}
    bones = {group: bone for group, bone in bones.items() if skeleton.has(bone, Trait.DEFORMS)}
    vertices = part.data.vertices
    rows = range(0, len(vertices), len(vertices) // _MOST_VERTICES + 1)
    owners = np.full(len(rows), numbers.get(parent, -1))
    for number, row in enumerate(rows if bones else ()):
        weights = [(each.weight, bones[each.group]) for each in vertices[row].groups if each.group in bones]
        owners[number] = max(weights, default=(0, owners[number]))[1]
    points = transform_point(matrix(part.matrix_world), array_of(vertices, "co", np.float32, 3)[:: rows.step])
    return [(bone, points[picks]) for bone, picks in groups(owners) if bone >= 0]
