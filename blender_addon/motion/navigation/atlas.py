"""Keeps the latest sceneries and their maps, so that after a mark is moved a level is not surveyed again.

A scenery is known by a digest of all that it is built from, so none can be out of date.
"""

import hashlib
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..numeric.vectors import Array
from ..work import Work
from .cylinder import Size
from .ground_map import GroundMap
from .scenery import Scenery

_MOST_KEPT = 4  # Sceneries. A level with a door has one for each pose of that, and one without it.
_MOST_MAPS = 8  # For one scenery. Dragging Step Height makes a new one at each value.
_MOST_TRIANGLES = 1_000_000  # In all that are kept, which then take about 200 MB.

Maps = Callable[[Size, int, bool], GroundMap]
"""Gives a scenery's map for a size and a coarseness, with blocks or without."""


class _Entry(NamedTuple):
    triangles: int
    maps: Maps


_kept: dict[bytes, _Entry] = {}


def maps_of(
    corners: Array, owners: Array, steepest: float, is_planet: bool, surface: Array | None
) -> Work[Maps]:
    """Returns the maps of some triangles. The arguments are those of a `Scenery`."""
    digest = hashlib.sha1(repr((steepest, is_planet, len(corners))).encode(), usedforsecurity=False)
    for array in corners, owners, np.zeros(0) if surface is None else surface:
        digest.update(np.ascontiguousarray(array, np.float32).data)
    key = digest.digest()
    if not (entry := _kept.pop(key, None)):
        scenery = Scenery(is_planet, surface)
        yield from scenery.build(corners, owners, steepest)
        entry = _Entry(len(corners), lru_cache(_MOST_MAPS)(partial(GroundMap, scenery)))
    _kept[key] = entry
    while len(_kept) > _MOST_KEPT or sum(kept.triangles for kept in _kept.values()) > _MOST_TRIANGLES:
        del _kept[next(iter(_kept))]
    return entry.maps


def forget() -> None:
    _kept.clear()
