"""Renews the samples that a bake holds in place of the user's animation.

Animation that cannot be cut into a bake, such as NLA strips or curves with modifiers, is sampled instead.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import channels, keys, ledger
from ..animation.actions import play
from ..animation.curves import digest
from ..animation.edits import Edits
from ..animation.ledger import Entry
from ..animation.original import OriginalAnimation
from ..animation.timing import frame_rate
from ..animation.touches import Touches, differs
from ..animation.written import Written
from ..keying.overlay import sampled_frames
from ..read.stage import Stage, temporary_scene
from ..transaction import Transaction
from . import unless_newer


class _SampledCurve(NamedTuple):
    """A curve of a bake, and the frames of the timeline on which it stands for the user's animation."""

    animation: OriginalAnimation
    curve: Any
    frames: Array


def resample(objects: Iterable[Any], scene: Any) -> None:
    targets: list[_SampledCurve] = []
    for obj in objects:
        with unless_newer:
            targets += _sampled_curves(OriginalAnimation(obj, scene, scene.view_layers[0]), scene)
    for target, values in zip(targets, _sample(targets, scene) if targets else (), strict=True):
        samples = keys.generated(frame_rate(scene).to_key_time(target.frames), values, keys.LINEAR)
        _write_samples(target.animation, target.curve, samples)


def _sampled_curves(animation: OriginalAnimation, scene: Any) -> Iterator[_SampledCurve]:
    """Yields a bake's sampled curves, except those that the user has edited or that a driver overrides."""
    if not (animation.bake and animation.bake == animation.active and animation.bake.is_editable):
        return
    drivers = animation.obj.animation_data.drivers
    left_out = {"hide_render", "hide_viewport", *(curve.data_path for curve in drivers)}
    found = []
    for curve in animation.bake.curves:
        entry = animation.ledger.paths.get(curve.data_path)
        if not entry or curve.array_index in entry["cut"] or curve.data_path in left_out:
            continue
        if curve.data_path in animation.stacked or _has_samples(curve, entry):
            found.append((curve, entry))
    touches = Touches(animation.ledger, animation.bake) if found else None
    if not touches or touches.slide:
        return
    edited = Edits(animation.ledger, animation.bake, animation.source, {}, touches).channels
    for curve, entry in found:
        since, until = map(frame_rate(scene).from_key_time, entry["window"])
        if (curve.data_path, curve.array_index) not in edited:
            yield _SampledCurve(animation, curve, sampled_frames((since, until), scene))


def _has_samples(curve: Any, entry: Entry) -> bool:
    """Returns whether the bake put more in a curve's window than the one key that holds a still value."""
    since, until = entry["window"]
    if "written" not in entry:
        return sum(since <= key.co.x <= until for key in curve.keyframe_points[:3]) > 1
    # The user may have moved baked keys into the window, so the curve itself cannot tell.
    frames = Written.of(entry).frames
    earlier = entry["counts"][curve.array_index] - len(frames)
    return earlier + np.count_nonzero((since <= frames) & (frames <= until)) > 1


def _sample(targets: list[_SampledCurve], scene: Any) -> list[Array]:
    """Returns the values for each curve, from a copy of its object that plays the user's action."""
    with Transaction(trial=True) as transaction:
        temporary = temporary_scene(scene, transaction)
        staged = Stage(temporary, temporary.view_layers[0], {}, None)
        animations = {target.animation for target in targets}
        copies = {animation: transaction.copy(animation.obj) for animation in animations}
        for animation, copy in copies.items():
            copy.hide_viewport = False
            play(copy.animation_data, animation.source)
            for path, entry in animation.ledger.paths.items():
                channels.change(copy, path, entry["rest"], transaction)
            temporary.collection.objects.link(copy)
        frames = np.unique(np.concatenate([target.frames for target in targets]))
        rows = [
            [_value(copies[animation].evaluated_get(graph), curve) for animation, curve, _ in targets]
            for graph in map(staged.show, frames)
        ]
    return [
        column[np.searchsorted(frames, target.frames)]
        for target, column in zip(targets, np.transpose(rows), strict=True)
    ]


def _value(obj: Any, curve: Any) -> float:
    return (channels.get(obj, curve.data_path) or [0.0])[curve.array_index]


def _write_samples(animation: OriginalAnimation, curve: Any, samples: Array) -> None:
    """Replaces the samples in a bake's curve if any has changed, and updates the ledger."""
    assert animation.bake
    channel = (curve.data_path, curve.array_index)
    entry = animation.ledger.paths[curve.data_path]
    if curve.modifiers or not any(differs(curve.evaluate(frame), value) for frame, value in samples["co"]):
        return
    if math.isfinite(entry["window"][1]):
        samples["interpolation"][-1] = entry["interpolation"]
    ledger.replace_part(curve, samples, entry)
    if base := animation.ledger.agreements.get(channel):
        animation.ledger.agreements[channel] = base._replace(bake=digest(curve))
    ledger.store(animation.bake.action, animation.ledger, ledger.source_of(animation.bake.action))
