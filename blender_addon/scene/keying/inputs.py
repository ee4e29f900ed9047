"""Stores recorded inputs as keys of the user's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import curves, keys, nla
from ..animation.actions import clip_of, frame_range, new_clip, new_curve, switch, writable
from ..transaction import Transaction

_TRACK = "Playbake Take"


def key_inputs(obj: Any, frames: Array, inputs: Mapping[str, Array], transaction: Transaction) -> None:
    """Replaces the keys on the data paths of `inputs`, which have a value for each of the frames.

    A rig's keys go in the NLA, since its active action is a clip.
    """
    active = clip_of(obj.animation_data)
    in_strip = nla.wants_strip(obj, active)
    if in_strip or not active:
        clip = new_clip(f"{obj.name} Take", transaction)
    elif active.is_editable and active.action.users == (2 if active.action.use_fake_user else 1):
        clip = writable(active)
        curves.back_up(clip, [(path, 0) for path in inputs], transaction)
    else:  # The other objects that play the action have inputs of their own.
        clip = writable(active.copy(transaction))
    for path, values in inputs.items():
        changes = np.flatnonzero(np.diff(values, prepend=np.inf))
        points = keys.generated(frames[changes], values[changes], keys.CONSTANT)
        points["type"] = keys.KEYFRAME
        keys.write(clip.curves.find(path) or new_curve(clip.bag, path, 0), points)
    if not in_strip:
        switch(obj, clip, transaction)
        return
    for track, strip in nla.strips(obj.animation_data):
        if track.name.startswith(_TRACK):
            transaction.release(strip.action)
            transaction.on_success(obj.animation_data.nla_tracks.remove, track)
    nla.add_strip(obj, _TRACK, clip, frame_range(clip)[0], transaction)
