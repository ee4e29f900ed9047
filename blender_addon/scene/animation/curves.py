"""Copies and compares whole F-curves, with their settings and modifiers."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...motion.numeric.vectors import Array
from ..transaction import Transaction
from . import keys
from .actions import Channel, Clip, new_clip
from .channels import default

_SHAPING = "extrapolation", "auto_smoothing"
_DISPLAY = "lock", "hide", "select", "color_mode", "color"
_PANEL = {"active", "show_expanded"}  # A modifier's interface state, which does not shape the curve.


def digest(curve: Any) -> int:
    """Returns a number that changes with anything that shapes a curve, or 0 for `None`."""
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


def shaping_digest(curve: Any) -> int:
    """Returns a number that changes with a curve's modifiers and extrapolation, or 0 if it has neither."""
    if not curve.modifiers and curve.extrapolation == "CONSTANT":
        return 0
    modifiers = [(modifier.type, _settings(modifier), _envelope(modifier)) for modifier in curve.modifiers]
    return zlib.crc32(repr([curve.extrapolation, modifiers]).encode())


def copy_shaping(curve: Any, copy: Any) -> None:
    """Gives `copy` the modifiers and the extrapolation of a curve, or with `None` takes its own away."""
    if curve != copy and (curve or shaping_digest(copy)):
        copy.extrapolation = curve.extrapolation if curve else "CONSTANT"
        copy_modifiers(curve, copy)


def _settings(modifier: Any) -> dict[str, Any]:
    return {
        prop.identifier: np.asarray(getattr(modifier, prop.identifier)).tolist()
        for prop in modifier.bl_rna.properties
        if not (prop.is_readonly or prop.identifier in _PANEL)
    }


def _envelope(modifier: Any) -> list[tuple[float, float, float]]:
    return [(point.frame, point.min, point.max) for point in getattr(modifier, "control_points", ())]


def copy_curve(curve: Any, clip: Clip, path: str = "") -> None:
    """Copies a curve into a clip, over any that the clip has for the same channel, or for another `path`."""
    bag = clip.bag
    path = path or curve.data_path
    copy = bag.fcurves.find(path, index=curve.array_index)
    if copy and copy.sampled_points:  # Only removing a curve clears its samples.
        copy = bag.fcurves.remove(copy)
    copy = copy or bag.fcurves.new(path, index=curve.array_index)
    if curve.group and not copy.group:
        copy.group = bag.groups.get(curve.group.name) or bag.groups.new(curve.group.name)
    for name in (*_SHAPING, *_DISPLAY):
        setattr(copy, name, getattr(curve, name))
    copy.mute = curve.mute or (keys.is_muted(curve) and not copy.group.mute)
    copy_keys(curve, copy)


def copy_keys(curve: Any, copy: Any) -> None:
    """Copies a curve's keys or samples, and its modifiers, onto another curve."""
    copy_modifiers(curve, copy)
    points = shape_of(curve)
    keys.put(copy, points)
    if curve.sampled_points:
        first, last = points["co"][[0, -1], 0].tolist()
        copy.convert_to_samples(round(first), round(last) + 1)


def copy_modifiers(curve: Any, copy: Any) -> None:
    while copy.modifiers:
        copy.modifiers.remove(copy.modifiers[0])
    for modifier in curve.modifiers if curve else ():
        made = copy.modifiers.new(modifier.type)
        # Two passes: the ends of a range clamp each other, and a polynomial's order sizes its coefficients.
        for name, value in 2 * list(_settings(modifier).items()):
            if np.shape(value) == np.shape(getattr(made, name)):
                setattr(made, name, value)
        for frame, low, high in _envelope(modifier):
            point = made.control_points.add(frame)
            point.min = low
            point.max = high


def shape_of(curve: Any) -> Array:
    """Returns a curve's keys, or linear keys for its samples."""
    if samples := [sample.co[:] for sample in curve.sampled_points]:
        frames, values = np.transpose(samples)
        return keys.generated(frames, values, keys.LINEAR)
    return keys.read(curve)


def sampled(clip: Clip, path: str, frames: Array) -> Array:
    """Returns a location, rotation or scale on some frames. A channel that has no curve is at rest."""
    values = np.tile(default(path), (len(frames), 1))
    for index in range(values.shape[1]):
        if (curve := clip.curves.find(path, index=index)) and not keys.is_muted(curve):
            values[:, index] = [*map(curve.evaluate, frames.tolist())]
    return values


def evaluator(transaction: Transaction) -> Callable[[Array, Array], Array]:
    """Returns a function that has Blender evaluate some keys on some frames, while a transaction lasts."""
    clip = new_clip("Playbake", transaction)
    transaction.delete(clip.action)
    curve = clip.curves.new("location")
    held = b""

    def evaluate(points: Array, frames: Array) -> Array:
        nonlocal held
        if held != (wanted := points.tobytes()):
            keys.put(curve, points)
            held = wanted
        return np.array(list(map(curve.evaluate, frames.tolist())))

    return evaluate


def with_inserted(points: Array, curve: Any) -> Array:
    """Returns some keys as they would be if the user had inserted those of a curve among them."""
    with Transaction(trial=True) as transaction:
        scratch = new_clip("Playbake", transaction).curves.new("location")
        keys.put(scratch, points)
        for key in curve.keyframe_points:
            scratch.keyframe_points.insert(*key.co)
        return keys.read(scratch)


def clip_from(curves: Iterable[Any], name: str, transaction: Transaction) -> Clip:
    clip = new_clip(name, transaction)
    for curve in curves:
        copy_curve(curve, clip)
    return clip


def remove(clip: Clip, channel: Channel) -> None:
    """Removes a clip's curve for a channel, and its group if that is left empty."""
    if curve := clip.curves.find(channel[0], index=channel[1]):
        name = curve.group and curve.group.name
        clip.curves.remove(curve)
        if (group := clip.bag.groups.get(name or "")) and not group.channels:
            clip.bag.groups.remove(group)


def back_up(clip: Clip, channels: Iterable[Channel], transaction: Transaction) -> None:
    """Makes a rollback restore the given channels of a clip to their present state."""
    found = clip.by_channel()
    saved = clip_from((found[channel] for channel in channels if channel in found), "Playbake", transaction)
    transaction.delete(saved.action)
    for channel in set(channels) - found.keys():
        transaction.on_failure(remove, clip, channel)
    for curve in saved.curves:
        transaction.on_failure(copy_curve, curve, clip)
