"""Renews the keys that a bake holds on each frame in place of the user's NLA or modified curves."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.vectors import Array
from ..animation import channels, keys, ledger
from ..animation.actions import play
from ..animation.curves import digest
from ..animation.edits import Edits, differs
from ..animation.original import OriginalAnimation, stretch
from ..keying.keying import sampled_frames
from ..read.stage import Stage, temporary_scene
from ..transaction import Transaction
from . import unless_newer


class _Held(NamedTuple):
    """A curve of a bake, and the frames of the timeline on which it stands for the user's animation."""

    own: OriginalAnimation
    curve: Any
    frames: Array


def resample(objects: Iterable[Any], scene: Any) -> None:
    held: list[_Held] = []
    for obj in objects:
        with unless_newer:
            held += _held(OriginalAnimation(obj, scene, scene.view_layers[0]), scene)
    for each, values in zip(held, _sample(held, scene) if held else (), strict=True):
        _lay(each.own, each.curve, keys.generated(each.frames * stretch(scene), values, keys.LINEAR))


def _held(own: OriginalAnimation, scene: Any) -> Iterator[_Held]:
    """Leaves out the curves with edits of the user's, and those that a driver overrides."""
    if not (own.bake and own.bake == own.active and own.bake.is_editable):
        return
    left_out = {curve.data_path for curve in own.obj.animation_data.drivers} | {
        "hide_render",
        "hide_viewport",
    }
    found = [
        (curve, entry)
        for curve in own.bake.curves
        if (entry := own.ledger.paths.get(curve.data_path))
        and curve.array_index not in entry["cut"]
        and curve.data_path not in left_out
        and (curve.data_path in own.stacked or _has_samples(curve, entry["window"]))
    ]
    edited = Edits(own.ledger, own.bake, own.source, {}).channels if found else ()
    for curve, entry in found:
        since, until = (edge / stretch(scene) for edge in entry["window"])
        if (curve.data_path, curve.array_index) not in edited:
            yield _Held(own, curve, sampled_frames((since, until), scene))


def _has_samples(curve: Any, window: tuple[float, float]) -> bool:
    inside = (key for key in curve.keyframe_points[:3] if window[0] <= key.co.x <= window[1])
    return len(list(inside)) > 1


def _sample(held: list[_Held], scene: Any) -> list[Array]:
    """The values of each, on a copy of its object that plays the user's action."""
    with Transaction(trial=True) as transaction:
        staged = Stage(temporary := temporary_scene(scene, transaction), temporary.view_layers[0], {}, None)
        copies = {own: transaction.copy(own.obj) for own in {each.own for each in held}}
        for own, copy in copies.items():
            copy.hide_viewport = False
            play(copy.animation_data, own.source)
            for path, entry in own.ledger.paths.items():
                channels.change(copy, path, entry["rest"], transaction)
            temporary.collection.objects.link(copy)
        frames = np.unique(np.concatenate([each.frames for each in held]))
        rows = [
            [
                (channels.get(copies[own].evaluated_get(graph), curve.data_path) or [0.0])[curve.array_index]
                for own, curve, _ in held
            ]
            for graph in map(staged.show, frames)
        ]
    return [
        column[np.searchsorted(frames, each.frames)]
        for each, column in zip(held, np.transpose(rows), strict=True)
    ]


def _lay(own: OriginalAnimation, curve: Any, part: Array) -> None:
    assert own.bake
    channel, entry = (curve.data_path, curve.array_index), own.ledger.paths[curve.data_path]
    if not any(differs(curve.evaluate(frame), value) for frame, value in part["co"].tolist()):
        return
    if math.isfinite(entry["window"][1]):
        part["interpolation"][-1] = entry["interpolation"]
    ledger.replace_part(curve, part, entry)
    if own.ledger.agreements and (agreed := own.ledger.agreements.get(channel)):
        own.ledger.agreements[channel] = agreed._replace(bake=digest(curve))
    ledger.store(own.bake.action, own.ledger, own.source.action if own.source else None)
