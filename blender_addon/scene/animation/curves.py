"""Copying and comparing whole F-curves, with their settings and modifiers."""

import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..transaction import Transaction
from . import keys
from .actions import Channel, Clip, new_clip

_SHAPING = "extrapolation", "auto_smoothing"
_DISPLAY = "lock", "hide", "select", "color_mode", "color"
_PANEL = {"active", "show_expanded"}  # Of a modifier. They change with a click on it, and shape nothing.


def digest(curve: Any) -> int:
    """A number that changes with all that shapes a curve. It is 0 for `None`."""
    if curve is None:
        return 0
    points = keys.read(curve)
    settings = [
        keys.is_muted(curve),
        *(getattr(curve, name) for name in _SHAPING),
        *(sample.co[:] for sample in curve.sampled_points),
        *((modifier.type, _settings(modifier), _envelope(modifier)) for modifier in curve.modifiers),
    ]
    return zlib.crc32(b"".join([repr(settings).encode(), *(points[name].tobytes() for name in keys.FIELDS)]))


def _settings(modifier: Any) -> dict[str, Any]:
    return {
        each.identifier: np.asarray(getattr(modifier, each.identifier)).tolist()
        for each in modifier.bl_rna.properties
        if not (each.is_readonly or each.identifier in _PANEL)
    }


def _envelope(modifier: Any) -> list[tuple[float, float, float]]:
    return [(point.frame, point.min, point.max) for point in getattr(modifier, "control_points", ())]


def copy_curve(curve: Any, clip: Clip) -> None:
    """Makes a clip's curve of the same channel like `curve`."""
    bag = clip.bag
    copy = bag.fcurves.find(curve.data_path, index=curve.array_index)
    if copy and copy.sampled_points:  # Nothing else takes samples away.
        copy = bag.fcurves.remove(copy)
    copy = copy or bag.fcurves.new(curve.data_path, index=curve.array_index)
    if curve.group and not copy.group:
        copy.group = bag.groups.get(curve.group.name) or bag.groups.new(curve.group.name)
    for name in (*_SHAPING, *_DISPLAY):
        setattr(copy, name, getattr(curve, name))
    copy.mute = curve.mute or (keys.is_muted(curve) and not copy.group.mute)
    copy_keys(curve, copy)


def copy_keys(curve: Any, copy: Any) -> None:
    """The keys or samples of a curve, with its modifiers."""
    copy_modifiers(curve, copy)
    if samples := [sample.co[:] for sample in curve.sampled_points]:
        frames, values = zip(*samples, strict=True)
        keys.write(copy, keys.generated(frames, values, keys.LINEAR))
        copy.convert_to_samples(round(frames[0]), round(frames[-1]) + 1)
    else:
        keys.put(copy, keys.read(curve))


def copy_modifiers(curve: Any, copy: Any) -> None:
    while copy.modifiers:
        copy.modifiers.remove(copy.modifiers[0])
    for modifier in curve.modifiers:
        made = copy.modifiers.new(modifier.type)
        # The ends of a range limit each other, and a polynomial's order its coefficients.
        for name, value in 2 * list(_settings(modifier).items()):
            if np.shape(value) == np.shape(getattr(made, name)):
                setattr(made, name, value)
        for frame, low, high in _envelope(modifier):
            point = made.control_points.add(frame)
            point.min, point.max = low, high


def clip_from(curves: Iterable[Any], name: str, transaction: Transaction) -> Clip:
    """A new action with copies of some curves."""
    clip = new_clip(name, transaction)
    for curve in curves:
        copy_curve(curve, clip)
    return clip


def remove(clip: Clip, channel: Channel) -> None:
    if curve := clip.curves.find(channel[0], index=channel[1]):
        name = curve.group and curve.group.name
        clip.curves.remove(curve)
        if (group := clip.bag.groups.get(name or "")) and not group.channels:
            clip.bag.groups.remove(group)


def back_up(clip: Clip, channels: Iterable[Channel], transaction: Transaction) -> None:
    """Lets a transaction take back whatever is done to some of a clip's curves from now on."""
    found = clip.by_channel()
    saved = clip_from((found[each] for each in channels if each in found), "Playbake", transaction)
    transaction.delete(saved.action)
    for channel in set(channels) - found.keys():
        transaction.on_failure(remove, clip, channel)
    for curve in saved.curves:
        transaction.on_failure(copy_curve, curve, clip)
