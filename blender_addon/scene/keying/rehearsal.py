"""Has Blender play overlays on copies of objects, to see the poses that their keys and layers add up to."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...motion.core.poses import Poses
from ...motion.node import ParentSpace, Posable, bone_of, object_of
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import Array, compose
from ...motion.run.state import SimState
from ...motion.work import Work
from ..animation import curves
from ..animation.actions import Clip, switch
from ..animation.ledger import Ledger
from ..animation.original import OriginalAnimation
from ..animation.unbake import unbake
from ..read.geometry import matrix
from ..read.sampling import walk
from ..read.stage import Stage, temporary_scene
from ..records import is_generated
from ..transaction import Transaction
from .overlay import Overlay
from .splice import Splicer


class KeyedObject(NamedTuple):
    """An object, and the keys that it is to play."""

    animation: OriginalAnimation
    overlays: Sequence[Overlay]


def rehearse(
    keyed_objects: Mapping[str, KeyedObject],
    nodes: Sequence[Posable],
    frames: Array,
    spline: Callable[[Array], Spline],
    poses: Poses,
    state: SimState,
) -> Work[dict[Posable, Spline]]:
    """Returns the nodes' motions in the world, and has `poses` take them.

    `spline` makes a motion of the matrices on the `frames`.
    """

    def look(staged: Stage, frame: float) -> list[Array]:
        graph = staged.show(frame)
        return [
            _basis(staged.stand_in(keyed_objects[object_of(node)].animation.obj), node, graph)
            for node in nodes
        ]

    samples: Array = np.array((yield from walk(partial(_stage, keyed_objects, state), frames.tolist(), look)))
    local = dict(zip(nodes, samples.swapaxes(0, 1), strict=True))
    motions = {}
    for node in sorted(nodes, key=lambda node: len(state.hierarchy.chain(node))):  # Parents come first.
        if is_generated(keyed_objects[object_of(node)].animation.obj):
            motions[node] = spline(local[node])
        else:
            motions[node] = spline(
                compose(poses.at(ParentSpace(node), state.clock.time(frames)), local[node])
            )
            poses.correct({node: motions[node]})
        yield None
    return motions


def _basis(obj: Any, node: Posable, graph: Any) -> Array:
    evaluated = obj.evaluated_get(graph)
    bone = bone_of(node)
    return matrix((evaluated.pose.bones[bone] if bone else evaluated).matrix_basis)


@contextmanager
def _stage(keyed_objects: Mapping[str, KeyedObject], state: SimState) -> Iterator[Stage]:
    """Sets up a stage with bare copies of the objects. Only their own channels are read."""
    with Transaction(trial=True) as transaction:
        scene = temporary_scene(next(iter(keyed_objects.values())).animation.scene, transaction)
        splicer = Splicer(state.clock, transaction)
        copies = {}
        for name, (animation, overlays) in keyed_objects.items():
            copy = copies[animation.obj] = transaction.copy(animation.obj)
            copy.parent = None
            copy.modifiers.clear()
            copy.constraints.clear()
            active = _shown(copy, unbake(animation, copy, transaction), transaction)
            splicer.write(copy, animation, active, overlays, Ledger(name))
            scene.collection.objects.link(copy)
        yield Stage(scene, scene.view_layers[0], copies, transaction)


def _shown(obj: Any, active: Clip | None, transaction: Transaction) -> Clip | None:
    """Keeps an object visible, since Blender evaluates no hidden one. Returns its active clip."""
    obj.hide_viewport = False
    obj.driver_remove("hide_viewport")
    if active and active.animates("hide_viewport"):
        kept = (curve for curve in active.curves if curve.data_path != "hide_viewport")
        active = curves.clip_from(kept, "Playbake", transaction)
        switch(obj, active, transaction)
    return active
