"""Finds the vehicle that is meant when a click has selected only its window, its cab or a wheel."""

from typing import Any

import numpy as np

from ..behaviors.settings import acting
from ..motion.numeric.vectors import bounds
from .assembly import free_neighbors, loose_parts
from .loose import bulk
from .model import Model, models
from .wheels import as_wheel

_SMALLEST = 1 / 40  # Of a body's length: the smallest part that stands for it. So a landscape is never read.
_LOAD = 1 / 5  # Of a body's length: the shortest vehicle that rides on it.
_WIDTHS = 0.2, 0.7  # A vehicle's least and greatest width, as shares of its length.
_HEIGHTS = 0.27, 0.8  # The same for its height.
_CLEARANCE = 0.1  # Wheel radii by which a body is clear of the ground. A garage's walls are not.


def body_of(part: Model) -> Any:
    """Returns the body of the wheeled model that an object is part of, or else the object."""
    if part.rig or not part.shapes or acting(part.obj) or _ground(part, _members(part)) is not None:
        return part.obj
    index = part.index
    ancestors = [index.objects[name] for name in index.hierarchy.ancestors(part.obj.name_full)]
    walkers = [obj for obj in ancestors if (shared := acting(obj)) and shared.kind == "WALKER"]
    near = [
        obj
        for obj in (*free_neighbors(part), *walkers)
        if obj.type == "MESH" and part.longest > _SMALLEST * max(obj.dimensions[:])
    ]
    grounds: dict[Model, float] = {}
    for body in sorted(models(near, index), key=bulk):
        is_fitted = body.obj in ancestors and body.obj not in walkers
        if not body.shapes or bulk(body) <= bulk(part) or (_may_ride(part, body) and not is_fitted):
            continue
        if part.obj in (members := _members(body)) and (ground := _ground(body, members)) is not None:
            grounds[body] = ground
    if not grounds:
        return part.obj
    # A body is over its chassis, on the same wheels. A trailer is behind both, or on lower wheels.
    first, *larger = grounds
    alike = (body for body in larger if abs(grounds[body] - grounds[first]) < _SMALLEST * first.longest)
    return [first, *(body for body in alike if _covers(body, first))][-1].obj


def _covers(body: Model, other: Model) -> bool:
    """Returns whether a body is over the middle of another."""
    center, half_size = bounds(body.points)
    offset = body.local(other.world(bounds(other.points)[0])) - center
    return bool((np.abs(offset) * body.level <= half_size).all())


def _may_ride(part: Model, body: Model) -> bool:
    """Returns whether an object could be a vehicle of its own, as a tank on a trailer is."""
    _, wide, long = np.sort(part.size * part.level)
    return bool(
        long > _LOAD * body.longest
        and _WIDTHS[0] < wide / long < _WIDTHS[1]
        and _HEIGHTS[0] < part.extent(part.up) / long < _HEIGHTS[1]
    )


def _members(body: Model) -> list[Any]:
    loose = loose_parts(body)
    return [*body.parts, *loose, *(child for obj in loose for child in obj.children_recursive)]


def _ground(body: Model, members: list[Any]) -> float | None:
    """Returns the height in the world at which a body stands, if it has wheels among its members."""
    clouds = [body.local(each.world(each.points)) for each in models(members, body.index) if each.shapes]
    ground = min([body.bottom, *(float((points @ body.up).min()) for points in clouds)])
    wheels = filter(None, (as_wheel(body, points, ground) for points in clouds))
    radii = [wheel.radius for wheel in wheels if not wheel.is_spare]
    underside = (body.scatter({body.obj.name_full}) @ body.up).min(initial=np.inf)
    if len(radii) < 2 or underside < ground + _CLEARANCE * min(radii):
        return None
    return float(body.world(body.up * ground)[2])
