"""Cuts from a skinned mesh the parts that a turret's bones move, so that those turn in a simulation too.

Guns are rigid, so each vertex goes with the bone that has most of its weight, and each triangle goes whole.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...motion.collision.mesh import Collider, Mesh
from ...motion.node import Bone, Node, Posable
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import IDENTITY, Array, compose, inverse, transform_point
from ...motion.work import Work
from ..survey.index import SceneIndex
from .sampling import Sampler
from .stage import Stage

Groups = tuple[Posable | None, ...]
"""For each vertex group: the turned bone that moves it, "" for another bone, or `None` for no bone."""


class Binding(NamedTuple):
    """For each vertex, the index in `nodes` of its bone. Index 0 is no bone, and parents precede children."""

    nodes: list[Posable]
    numbers: Array


def groups_of(index: SceneIndex, name: str) -> Groups:
    """Returns the bones of an object's vertex groups, or nothing if no turned bone moves the mesh."""
    obj: Any = index.objects[name]
    rig = obj.type == "MESH" and obj.find_armature()
    if not (rig and rig.name_full in index.rig_actors):
        return ()

    def mover(bone: Any) -> Posable | None:
        if not (bone and bone.use_deform):
            return None
        node = Bone(rig.name_full, bone.name)
        return node if node in index.turned_bones else index.hierarchy.joints.get(node, "")

    groups = tuple(mover(rig.data.bones.get(group.name)) for group in obj.vertex_groups)
    return groups if any(groups) else ()


def binding(sampler: Sampler, name: str, groups: Groups) -> Work[Binding]:
    """Returns which bone moves each vertex, by the weights as they are after all modifiers."""

    def look(staged: Stage, frame: float) -> Binding:
        obj = staged.stand_in(sampler.index.objects[name])
        return _bind(obj.evaluated_get(staged.show(frame)).data, groups, sampler.index)

    return (yield from sampler.walk([name], [sampler.clock.first], look))[0]


def _bind(mesh: Any, groups: Groups, index: SceneIndex) -> Binding:
    bones = sorted(set(filter(None, groups)), key=lambda node: (len(index.hierarchy.chain(node)), node))
    nodes: list[Posable] = ["", *bones]
    columns = {group: nodes.index(node) for group, node in enumerate(groups) if node is not None}
    found = [
        (vertex.index, columns[member.group], member.weight)
        for vertex in mesh.vertices
        for member in vertex.groups
        if member.group in columns
    ]
    rows, movers, weights = np.reshape(found, (-1, 3)).T
    totals = np.zeros((len(mesh.vertices), len(nodes)), np.float32)
    np.add.at(totals, (rows.astype(int), movers.astype(int)), weights)
    return Binding(nodes, totals.argmax(axis=1))


def split(
    colliders: Sequence[Collider], binding: Binding, rest: Mapping[Node, Spline], time: float
) -> Iterator[Collider]:
    """Yields the colliders cut up by bone. `time` is a time at which their vertices were read."""
    for collider in colliders:
        mesh = collider.mesh
        if collider.node or len(collider.matrices) > 1 or mesh.shape.pieces.shape[2] != len(binding.numbers):
            yield collider
            continue
        movers = binding.numbers[mesh.triangles].min(axis=1)
        then = np.array([time])
        world = compose(rest[collider.owner].at(then)[0], collider.matrices[0])
        for number in np.unique(movers).tolist():
            used, corners = np.unique(mesh.triangles[movers == number], return_inverse=True)
            node = binding.nodes[number]
            if not node:
                shape = Spline(mesh.shape.times, mesh.shape.pieces.take(used, axis=2))
                yield replace(collider, mesh=Mesh(shape, corners.reshape(-1, 3)))
                continue
            local = transform_point(
                compose(inverse(rest[node].at(then)[0]), world), mesh.vertices(time)[used]
            )
            part = Mesh(Spline.still(local), corners.reshape(-1, 3))
            yield replace(collider, mesh=part, matrices=IDENTITY[None], node=node, is_skin=True)
