"""Adds, moves and removes an object's cues."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...motion.core.cues import When
from ...motion.errors import PlaybakeError
from ...motion.limits import check_limit
from ...scene.structs import copy_settings
from .. import BEHAVIORS
from ..settings import ObjectSettings, settings_of
from ..shared import PhaseSettings, stamp
from . import keys
from .settings import KEEP, CueSettings


def check_room(shared: ObjectSettings) -> None:
    check_limit("cues", len(shared.cues) + 1, shared.id_data.name, "remove some")


def place_for(shared: ObjectSettings, frame: int, firings: Mapping[int, Sequence[float]]) -> int:
    """Returns the index before the first cue that fires after a frame. `firings` are by the cue's number."""

    def fires(number: int, cue: CueSettings) -> float:
        return cue.frame if When[cue.when] is When.FRAME else min(firings.get(number) or [-math.inf])

    later = (index for index, cue in enumerate(shared.cues) if fires(index + 1, cue) > frame)
    return next(later, len(shared.cues))


def add(shared: ObjectSettings, frame: int, index: int) -> CueSettings:
    """Adds a cue on a frame, with a copy of the settings in force before it, but for any push."""
    shared.cues.add()
    last = len(shared.cues) - 1
    if index != last:
        move(shared, last, index)
    cue = shared.cues[index]
    above: list[ObjectSettings | CueSettings] = [shared, *shared.cues[:index]]
    source = next(each for each in reversed(above) if each.kind != KEEP)
    for name in PhaseSettings.__annotations__:
        if name != "inherit_velocity":
            setattr(cue, name, getattr(above[-1] if name.startswith("trail_") else source, name))
    cue.kind, cue.frame = source.kind, frame
    for name in (behavior.attribute for behavior in BEHAVIORS.values()):
        group = getattr(cue, name)
        if source.is_property_set(name):
            copy_settings(getattr(source, name), group, {})
        for setting in group.launch_settings(shared.in_cue(index + 1).as_shared):
            setattr(group, setting, np.multiply(getattr(group, setting), 0).tolist())
        if getattr(group, "hit_frame", math.inf) <= frame:
            group.hit_frame = 0
    if group := cue.group():
        name = BEHAVIORS[cue.kind].attribute
        keys.copy(shared.id_data, getattr(source, name).path_from_id(), group.path_from_id())
    shared.active_cue = index + 1
    stamp(shared, None)
    return cue


def _check_own(shared: ObjectSettings, indices: Sequence[int]) -> None:
    """Blender cannot take a cue from a library's list, or put any before one."""
    linked: Any = shared.id_data.override_library and shared.id_data.override_library.reference
    if linked and min(indices) < len(settings_of(linked).cues):
        raise PlaybakeError(f"{shared.id_data.name} has that cue from its library: change the list there")


def move(shared: ObjectSettings, index: int, to: int) -> None:
    _check_own(shared, [index, to])
    order = list(range(len(shared.cues)))
    order.insert(to, order.pop(index))
    shared.cues.move(index, to)
    keys.renumber(shared.id_data, order)
    shared.active_cue = to + 1
    stamp(shared, None)


def remove(shared: ObjectSettings, index: int) -> None:
    _check_own(shared, [index])
    order = [each for each in range(len(shared.cues)) if each != index]
    shared.cues.remove(index)
    keys.renumber(shared.id_data, order)
    shared.active_cue = min(index + 1, len(shared.cues))
    stamp(shared, None)
