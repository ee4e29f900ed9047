"""Reads the curves that routes follow, as lines through their evaluated points."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...motion.core.time_map import Clock
from ...motion.errors import PlaybakeError
from ...motion.numeric.spline import Spline
from ...motion.numeric.vectors import Array
from ...motion.work import Work
from ..animation.actions import Clip
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .geometry import array_of
from .sampling import Sampler
from .stage import Stage

_POINTS = 1024  # Along a whole curve. A missile would feel the corners between those that Blender draws.
_COARSEST, _FINEST = 12, 256  # Of them between two control points.


def read(index: SceneIndex, clock: Clock, names: Iterable[str]) -> Work[dict[str, Spline]]:
    """Each curve's points (V, 3) in its own space, over time."""
    found = {}
    for name in sorted(names):
        obj, sampler = index.objects[name], Sampler(index, clock, {name: _lay_bare})
        if obj.mode == "EDIT":
            obj.update_from_editmode()
        frames = np.arange(
            clock.first, (clock.beyond if sampler.dependencies.deforms(obj) else clock.first) + 1
        )

        def watch(staged: Stage, obj: Any = obj) -> Callable[[float], Array]:
            return lambda frame: _line(staged.stand_in(obj).evaluated_get(staged.show(frame)), obj.name)

        lines = yield from sampler.walk([name], frames.tolist(), watch)
        if len({len(line) for line in lines}) > 1:
            raise PlaybakeError(f"{name} gains or loses points over time, so no route can follow it")
        found[name] = Spline.linear(clock.time(frames), np.array(lines))
    return found


def _lay_bare(obj: Any, _: Clip | None, transaction: Transaction) -> None:
    """Takes any thickness off a stand-in, and makes it smooth."""
    curve = obj.data = transaction.copy(obj.data)
    curve.bevel_depth = curve.extrude = curve.offset = 0
    curve.bevel_object = None
    if curve.dimensions == "2D":
        curve.fill_mode = "NONE"
    count = sum(len(spline.points) + len(spline.bezier_points) for spline in curve.splines)
    for spline in curve.splines:
        spline.resolution_u = int(np.clip(_POINTS // max(count, 1), _COARSEST, _FINEST))


def _line(evaluated: Any, name: str) -> Array:
    mesh = evaluated.to_mesh()
    try:
        if not (mesh and mesh.edges):
            raise PlaybakeError(f"{name} has no length for a route to follow: give it two points or more")
        if mesh.polygons:
            raise PlaybakeError(f"{name} is made a surface by its modifiers, so no route can follow it")
        ends = array_of(mesh.edges, "vertices", np.int32, 2).ravel()
        order = ends[np.diff(ends, prepend=-1) != 0]
        return array_of(mesh.vertices, "co", np.float32, 3)[order].astype(float)
    finally:
        evaluated.to_mesh_clear()
