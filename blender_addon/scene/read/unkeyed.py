"""Edits that are not keyed yet, such as a pose. Blender drops them when an object's keys change."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from ..animation import channels, keys, nla
from ..animation.edits import differs
from ..animation.original import OriginalAnimation
from ..animation.timing import time_map
from ..removal import exists
from ..survey.index import SceneIndex
from ..transaction import Transaction
from .stage import Stage, temporary_scene


class Edit(NamedTuple):
    obj: Any
    path: str
    values: list[float]


@contextmanager
def unkeyed_kept(index: SceneIndex, names: Iterable[str]) -> Iterator[None]:
    """For work on the keys of some objects. After it, done or not, Blender has evaluated the scene."""
    edits = _edits(index, names)
    try:
        yield
    except BaseException:
        if edits := [edit for edit in edits if exists(edit.obj)]:
            _restore(index, edits)
        raise
    _restore(index, edits)


def _edits(index: SceneIndex, names: Iterable[str]) -> list[Edit]:
    """Those of some objects, but for what their bakes cover, which has its own rules."""
    objects = (obj for obj in map(index.objects.__getitem__, names) if obj.animation_data and not obj.library)
    shown = [index.original(obj) for obj in objects if obj.visible_get(view_layer=index.view_layer)]
    shown = [own for own in shown if own.shown_in == index.scene]
    layered = [
        own for own in shown if own.obj.animation_data.nla_tracks or nla.blends(own.obj.animation_data)
    ]
    found = [edit for own in set(shown).difference(layered) for edit in _of_action(own, index.scene)]
    return [*found, *_of_layers(layered, index.scene)] if layered else found


def _of_action(own: OriginalAnimation, scene: Any) -> Iterator[Edit]:
    frame = time_map(scene).to_key_time(scene.frame_float)
    for curve in own.active.curves if own.active else ():
        path = curve.data_path
        if path in own.ledger.paths or keys.is_muted(curve):
            continue
        if (values := channels.get(own.obj, path)) and differs(
            values[curve.array_index], curve.evaluate(frame)
        ):
            yield Edit(own.obj, path, values)


def _of_layers(owns: list[OriginalAnimation], scene: Any) -> list[Edit]:
    """Only Blender can tell what an NLA plays, so a copy of each object plays it on a stage."""
    found, paths_of = [], cache(nla.curve_paths)  # A crowd plays the same clips.
    with Transaction(trial=True) as transaction:
        temporary = temporary_scene(scene, transaction)
        copies = [transaction.copy(own.obj) for own in owns]
        for copy in copies:
            copy.modifiers.clear()
            temporary.collection.objects.link(copy)
        graph = Stage(temporary, temporary.view_layers[0], {}, None).show(scene.frame_float)
        for own, copy in zip(owns, copies, strict=True):
            evaluated = copy.evaluated_get(graph)
            for path in nla.animated_paths(own.obj.animation_data, paths_of) - own.ledger.paths.keys():
                values, played = channels.get(own.obj, path), channels.get(evaluated, path)
                if values and played and values != played and any(map(differs, values, played)):
                    found.append(Edit(own.obj, path, values))
    return found


def _restore(index: SceneIndex, edits: list[Edit]) -> None:
    """Has Blender evaluate the scene, and puts some edits back where no bake has taken over."""
    index.view_layer.update()
    covered = {
        obj: OriginalAnimation(obj, index.scene, index.view_layer).ledger.paths
        for obj in {e.obj for e in edits}
    }
    for obj, path, values in edits:
        if path not in covered[obj]:
            channels.put(obj, path, values)
    index.view_layer.update()
