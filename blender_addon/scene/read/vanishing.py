"""Finds the targets that vanish by their own keys, as a locked or an applied bake makes them do."""

from collections.abc import Iterable

import numpy as np

from ...motion.node import Node
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import max_scale
from ...motion.tolerances import SPECK
from ..survey.index import SceneIndex


def take_out(index: SceneIndex, nodes: Iterable[Node], rest: dict[Node, Spline]) -> dict[str, float]:
    """Returns when each of the nodes goes for good, if it is keyed out of renders and down to no size.

    Its motion in `rest` is held from then on, so that nothing aims at the point to which it shrinks.
    """
    found = {}
    for name in index.objects.keys() & set(nodes) - index.keyed:
        motion = rest[name]
        if not (motion.moves and index.original(index.objects[name]).animates("hide_render")):
            continue
        shown = np.flatnonzero(max_scale(motion.pieces[:, 0]) > 2 * SPECK)
        if len(shown) and shown[-1] + 1 < len(motion.times):
            found[name] = float(motion.times[shown[-1] + 1])
            for part in rest.keys() & index.hierarchy.parts(name):
                rest[part] = rest[part].held_from(motion.times[shown[-1]])
    return found
