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
    """Replaces the keys on some data paths, given a value for each of some frames.

    A rig's go in the NLA, since its active action is a clip.
    """
    active = clip_of(obj.animation_data)
    in_strip = nla.wants_strip(obj, active)
    if (
        active
        and not in_strip
        and active.is_editable
        and active.action.users == 1 + active.action.use_fake_user
    ):
        curves.back_up(clip := writable(active), [(path, 0) for path in inputs], transaction)
    elif active and not in_strip:  # The others that play it have inputs of their own.
        clip = writable(active.copy(transaction))
    else:
        clip = new_clip(f"{obj.name} Take", transaction)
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
