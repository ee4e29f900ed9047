"""Finds the vehicle that is meant when a click has selected only its window, its cab or a wheel."""

from typing import Any

import numpy as np

from ..behaviors.settings import acting
from .assembly import free_neighbors, loose_parts
from .loose import bulk
from .model import Model, models
from .wheels import as_wheel

_SMALLEST = 1 / 40  # Of a body's length: the smallest part that stands for it. So a landscape is never read.
_LOAD = 1 / 5  # Of a body's length: the shortest vehicle that rides on it.
_WIDTHS, _HEIGHTS = (0.2, 0.7), (0.2, 0.8)  # Of its length: those that a vehicle can have.


def body_of(part: Model) -> Any:
    """Returns the body of the wheeled model that an object is part of, or else the object."""
    if part.rig or not part.shapes or acting(part.obj) or _has_wheels(part, _members(part)):
        return part.obj
    near = [
        obj
        for obj in free_neighbors(part)
        if obj.type == "MESH" and part.longest > _SMALLEST * max(obj.dimensions)
    ]
    larger = [each for each in models(near, part.index) if each.shapes and bulk(each) > bulk(part)]
    for body in sorted(larger, key=bulk, reverse=True):
        if (
            not _may_ride(part, body)
            and part.obj in (members := _members(body))
            and _has_wheels(body, members)
        ):
            return body.obj
    return part.obj


def _may_ride(part: Model, body: Model) -> bool:
    """Returns whether an object could be a vehicle of its own, as a tank on a trailer is."""
    _, wide, long = np.sort(part.size * part.level)
    shares = np.array([wide, part.extent(part.up)]) / (long or np.inf)
    is_shaped = all(
        low < share < high for share, (low, high) in zip(shares, (_WIDTHS, _HEIGHTS), strict=True)
    )
    return is_shaped and long > _LOAD * body.longest


def _members(body: Model) -> list[Any]:
    loose = loose_parts(body)
    return [*body.parts, *loose, *(child for obj in loose for child in obj.children_recursive)]


def _has_wheels(body: Model, members: list[Any]) -> bool:
    clouds = [body.local(each.world(each.points)) for each in models(members, body.index) if each.shapes]
    ground = min([body.bottom, *(float((points @ body.up).min()) for points in clouds)])
    found = filter(None, (as_wheel(body, points, ground) for points in clouds))
    return sum(not wheel.is_spare for wheel in found) >= 2
