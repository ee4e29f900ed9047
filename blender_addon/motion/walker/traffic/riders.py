"""Finds the walkers that ride on solid ones, and so have those as ground."""

from collections.abc import Sequence

import numpy as np

from ...core.actor import Actor
from ...core.view import View
from ...numeric.vectors import dot
from ..controller.solid import measure
from ..settings import Walker


def carriers(actors: Sequence[Actor[Walker]], view: View) -> dict[str, str]:
    """Returns, by rider, the solid walker that it is parented to, starts on, or jumps to a mark on."""
    solid = {actor.name for actor in actors if actor.settings.is_solid}
    if not solid or len(actors) < 2:
        return {}
    found = {}
    for actor in actors:
        marks = (stop.name for phase in actor.with_sequels for stop in phase.settings.route if stop.use_jump)
        above = (name for child in (actor.name, *marks) for name in view.hierarchy.ancestors(child))
        if carrier := next((name for name in above if name in solid and name != actor.name), None):
            found[actor.name] = carrier
    rest = measure(actors, view)
    solids = rest.solids
    feet = rest.origin - rest.axes[..., 2] * rest.height[:, None]
    half_size = solids.footprint
    sizes = dot(half_size, half_size)
    for row in (row for row, actor in enumerate(actors) if actor.name in solid):
        local = (feet - feet[row]) @ rest.axes[row]
        is_over = (np.abs(local[:, :2] - solids.middle[row, :2]) < half_size[row]).all(axis=1)
        is_over &= (solids.knee[row] < local[:, 2]) & (
            local[:, 2] < solids.reach[row, 1] + solids.reach[:, 1]
        )
        is_over &= sizes < sizes[row]
        found |= {actors[rider].name: actors[row].name for rider in np.flatnonzero(is_over).tolist()}
    return found
