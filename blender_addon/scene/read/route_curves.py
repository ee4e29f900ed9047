"""Reads the curves that routes follow, as polylines through their evaluated points."""

from collections.abc import Iterable
from functools import partial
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

_POINTS = 1024  # Points along a whole curve. With Blender's default, a missile would feel the corners.
_RESOLUTIONS = 12, 256  # The fewest and the most points between two control points.


def read(index: SceneIndex, clock: Clock, names: Iterable[str]) -> Work[dict[str, Spline]]:
    """Returns each curve's points (V, 3) in its own space, over time."""
    found = {}
    for name in sorted(names):
        obj = index.objects[name]
        sampler = Sampler(index, clock, {name: _lay_bare})
        if obj.mode == "EDIT":
            obj.update_from_editmode()
        last = clock.beyond if sampler.dependencies.deforms(obj) else clock.first
        frames = np.arange(clock.first, last + 1)
        lines = yield from sampler.walk([name], frames.tolist(), partial(_line, obj))
        if len({len(line) for line in lines}) > 1:
            raise PlaybakeError(f"{name} gains or loses points over time, so no route can follow it")
        found[name] = Spline.linear(clock.time(frames), np.array(lines))
    return found


def _lay_bare(obj: Any, _: Clip | None, transaction: Transaction) -> None:
    """Takes any thickness off a curve's stand-in, and raises its resolution."""
    curve = obj.data = transaction.copy(obj.data)
    curve.bevel_depth = curve.extrude = curve.offset = 0
    curve.bevel_object = None
    if curve.dimensions == "2D":
        curve.fill_mode = "NONE"
    count = sum(len(spline.points) + len(spline.bezier_points) for spline in curve.splines)
    for spline in curve.splines:
        spline.resolution_u = int(np.clip(_POINTS // max(count, 1), *_RESOLUTIONS))


def _line(obj: Any, staged: Stage, frame: float) -> Array:
    evaluated: Any = staged.stand_in(obj).evaluated_get(staged.show(frame))
    mesh = evaluated.to_mesh()
    try:
        if not (mesh and mesh.edges):
            raise PlaybakeError(f"{obj.name} has no length for a route to follow: give it two points or more")
        if mesh.polygons:
            raise PlaybakeError(f"{obj.name} is made a surface by its modifiers, so no route can follow it")
        ends = array_of(mesh.edges, "vertices", np.int32, 2).ravel()
        order = ends[np.diff(ends, prepend=-1) != 0]
        return array_of(mesh.vertices, "co", np.float32, 3)[order].astype(float)
    finally:
        evaluated.to_mesh_clear()
