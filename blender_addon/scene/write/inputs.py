"""Stores recorded inputs as keys of the user's own."""

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import keys
from ..animation.actions import (
    Clip,
    add_strip,
    clip_of,
    frame_range,
    new_curve,
    strips,
    switch,
    wants_strip,
    writable,
)
from ..transaction import Transaction

_TRACK = "Playbake Take"


def key_inputs(obj: Any, first: int, inputs: Mapping[str, Array], transaction: Transaction) -> None:
    """Replaces the keys on some data paths, given a value for each frame from `first`.

    A rig's go in the NLA, since its active action is a clip.
    """
    active = clip_of(obj.animation_data)
    in_strip = wants_strip(obj, active)
    if active and not in_strip:
        clip = writable(active.copy(transaction, active.action.name))
        clip.action.use_fake_user = active.action.use_fake_user
        transaction.release(active.action)
    else:
        clip = writable(Clip(transaction.new(bpy.data.actions.new(name := f"{obj.name} Take"), name)))
    for path, values in inputs.items():
        changes = np.flatnonzero(np.diff(values, prepend=np.inf))
        points = keys.generated(first + changes, values[changes], keys.CONSTANT)
        points["type"] = keys.KEYFRAME
        keys.write(clip.curves.find(path) or new_curve(clip.bag, path, 0), points)
    if not in_strip:
        switch(obj, clip, transaction)
        return
    for track, strip in strips(obj.animation_data):
        if track.name.startswith(_TRACK):
            transaction.release(strip.action)
            transaction.on_success(obj.animation_data.nla_tracks.remove, track)
    add_strip(obj, _TRACK, clip, frame_range(clip)[0], transaction).extrapolation = "HOLD"
