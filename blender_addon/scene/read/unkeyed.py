"""Keeps edits that are not keyed yet, such as a pose. Blender drops those when an object's keys change."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from ..animation import channels, keys, nla
from ..animation.original import OriginalAnimation
from ..animation.timing import frame_rate
from ..animation.touches import differs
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
    """Wraps work on the objects' keys. Afterward the scene is evaluated, and their edits are put back."""
    edits = _edits(index, names)
    try:
        yield
    except BaseException:
        if edits := [edit for edit in edits if exists(edit.obj)]:
            _restore(index, edits)
        raise
    _restore(index, edits)


def _edits(index: SceneIndex, names: Iterable[str]) -> list[Edit]:
    """Returns the objects' unkeyed edits, except on the paths that a bake covers, which have other rules."""
    objects = (obj for obj in map(index.objects.__getitem__, names) if obj.animation_data and not obj.library)
    shown = [index.original(obj) for obj in objects if obj.visible_get(view_layer=index.view_layer)]
    layered = []
    found: list[Edit] = []
    for original in shown:
        if original.shown_in != index.scene:
            continue
        data = original.obj.animation_data
        if data.nla_tracks or nla.blends(data):
            layered.append(original)
        else:
            found += _of_action(original, index.scene)
    return [*found, *_of_layers(layered, index.scene)] if layered else found


def _of_action(original: OriginalAnimation, scene: Any) -> Iterator[Edit]:
    frame = frame_rate(scene).to_key_time(scene.frame_float)
    for curve in original.active.curves if original.active else ():
        path = curve.data_path
        if path in original.ledger.paths or keys.is_muted(curve):
            continue
        values = channels.get(original.obj, path)
        if values and differs(values[curve.array_index], curve.evaluate(frame)):
            yield Edit(original.obj, path, values)


def _of_layers(originals: list[OriginalAnimation], scene: Any) -> list[Edit]:
    """Returns the edits of objects with an NLA. Only Blender can tell what that plays, so copies play it."""
    found = []
    paths_of = cache(nla.curve_paths)  # A crowd plays the same clips.
    with Transaction(trial=True) as transaction:
        temporary = temporary_scene(scene, transaction)
        copies = [transaction.copy(original.obj) for original in originals]
        for copy in copies:
            copy.modifiers.clear()
            temporary.collection.objects.link(copy)
        graph = Stage(temporary, temporary.view_layers[0], {}, None).show(scene.frame_float)
        for original, copy in zip(originals, copies, strict=True):
            evaluated = copy.evaluated_get(graph)
            for path in (
                nla.animated_paths(original.obj.animation_data, paths_of) - original.ledger.paths.keys()
            ):
                values = channels.get(original.obj, path)
                played = channels.get(evaluated, path)
                if values and played and values != played and any(map(differs, values, played)):
                    found.append(Edit(original.obj, path, values))
    return found


def _restore(index: SceneIndex, edits: list[Edit]) -> None:
    """Has Blender evaluate the scene, and puts the edits back wherever no bake has taken over."""
    index.view_layer.update()
    covered = {
        obj: OriginalAnimation(obj, index.scene, index.view_layer).ledger.paths
        for obj in {edit.obj for edit in edits}
    }
    for obj, path, values in edits:
        if path not in covered[obj]:
            channels.put(obj, path, values)
    index.view_layer.update()
