"""Cuts from a skinned mesh the parts that turned bones move, so that those turn in a simulation too.

Guns are rigid, so each triangle goes whole with the bone that has most of its weight.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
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
"""For each vertex group: the turned bone that moves it, "" for any other, or `None`."""


class Binding(NamedTuple):
    """Which of some `nodes` moves each vertex. The first is none, and a bone comes after its parents."""

    nodes: list[Posable]
    numbers: Array


def groups_of(index: SceneIndex, name: str) -> Groups:
    """None at all, unless a turned bone moves some of the mesh."""
    obj: Any = index.objects[name]
    if not (obj.type == "MESH" and (rig := obj.find_armature()) and rig.name_full in index.rig_actors):
        return ()

    def mover(bone: Any) -> Posable | None:
        if not (bone and bone.use_deform):
            return None
        node = Bone(rig.name_full, bone.name)
        return node if node in index.claims else index.hierarchy.joints.get(node, "")

    groups = tuple(mover(rig.data.bones.get(group.name)) for group in obj.vertex_groups)
    return groups if any(groups) else ()


def binding(sampler: Sampler, name: str, groups: Groups) -> Work[Binding]:
    """The weights are those after all modifiers."""

    def watch(staged: Stage) -> Callable[[float], Binding]:
        obj = staged.stand_in(sampler.index.objects[name])
        return lambda frame: _bind(obj.evaluated_get(staged.show(frame)).data, groups, sampler.index)

    return (yield from sampler.walk([name], [sampler.clock.first], watch))[0]


def _bind(mesh: Any, groups: Groups, index: SceneIndex) -> Binding:
    nodes: list[Posable] = [
        "",
        *sorted(set(filter(None, groups)), key=lambda node: (len(index.hierarchy.chain(node)), node)),
    ]
    columns = {group: nodes.index(node) for group, node in enumerate(groups) if node is not None}
    found = [
        (vertex.index, columns[each.group], each.weight)
        for vertex in mesh.vertices
        for each in vertex.groups
        if each.group in columns
    ]
    rows, movers, weights = np.reshape(found, (-1, 3)).T
    totals = np.zeros((len(mesh.vertices), len(nodes)), np.float32)
    np.add.at(totals, (rows.astype(int), movers.astype(int)), weights)
    return Binding(nodes, totals.argmax(axis=1))


def split(
    colliders: Sequence[Collider], binding: Binding, rest: Mapping[Node, Spline], time: float
) -> Iterator[Collider]:
    """`time` is one at which their vertices were read."""
    for collider in colliders:
        mesh = collider.mesh
        if collider.node or len(collider.matrices) > 1 or mesh.shape.pieces.shape[2] != len(binding.numbers):
            yield collider
            continue
        movers, then = binding.numbers[mesh.triangles].min(axis=1), np.array([time])
        world = compose(rest[collider.owner].at(then)[0], collider.matrices[0])
        for number in np.unique(movers).tolist():
            used, corners = np.unique(mesh.triangles[movers == number], return_inverse=True)
            if not (node := binding.nodes[number]):
                shape = Spline(mesh.shape.times, mesh.shape.pieces.take(used, axis=2))
                yield replace(collider, mesh=Mesh(shape, corners.reshape(-1, 3)))
                continue
            local = transform_point(
                compose(inverse(rest[node].at(then)[0]), world), mesh.vertices(time)[used]
            )
            part = Mesh(Spline.still(local), corners.reshape(-1, 3))
            yield replace(collider, mesh=part, matrices=IDENTITY[None], node=node, is_skin=True)
