"""Walkers' bodies, as measured in their start poses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.actor import Actor
from ..core.state import SimState
from ..numeric.quaternions import basis, from_matrix, to_matrix, world_axis
from ..numeric.vectors import Array, bounds, column
from .walls import Figures

_THINNEST = 0.01


class Stance(NamedTuple):
    origin: Array
    rotation: Array
    axes: Array
    """Matrices whose columns are right, the nose and the top."""
    height: Array
    """Of the origin above the feet."""
    tall: Array
    figures: Figures


def measure(actors: Sequence[Actor[Any]], arena: SimState) -> Stance:
    matrices = np.array([arena.start(actor)[0] for actor in actors])
    rotation = from_matrix(matrices)
    axes = basis(*(world_axis(matrices, column(actors, a)) for a in ("nose", "top")))
    upright = zip(actors, to_matrix(rotation).swapaxes(1, 2) @ axes, strict=True)
    boxes = [bounds(arena.body(actor, "CONVEX_HULL").vertices @ matrix) for actor, matrix in upright]
    middle, half_size = np.array(boxes).swapaxes(0, 1)
    height, tall = half_size[:, 2] - middle[:, 2], 2 * half_size[:, 2]

    shape, step = column(actors, "shape")[:, None], column(actors, "settings.step_height")
    sphere = column(actors, "radius")[:, None] * (shape == "SPHERE")
    wide, long = np.where(shape == "CONVEX_HULL", half_size[:, :2], sphere).T
    radius = np.maximum(wide, _THINNEST)
    bottom = step + 1e-3 + radius / 200  # Walls meet only what is above its step.
    top = np.maximum(tall, bottom + _THINNEST)
    figures = Figures(
        middle=np.column_stack([middle[:, :2] * (shape == "CONVEX_HULL"), (top + bottom) / 2]),
        half_size=np.column_stack([np.zeros(len(radius)), np.maximum(long - radius, 0), (top - bottom) / 2]),
        radius=radius,
        step=step,
        steepest=np.cos(column(actors, "settings.max_slope")),
    )
    return Stance(matrices[..., 3], rotation, axes, height, tall, figures)
