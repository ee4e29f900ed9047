"""Writes the speaker at each hit or shot."""

from typing import Any

import bpy

from ...motion.numeric.vectors import Array
from ..generated.claims import sound_strip
from ..generated.inventory import Identity, baseline, update_baseline
from ..keying import placing
from ..transaction import Transaction
from .factory import ObjectFactory


class SpeakerWriter:
    """An owner's speakers for one sound share their data, so one Volume sets them all."""

    def __init__(self, factory: ObjectFactory) -> None:
        self._factory = factory
        self._shared: dict[tuple[Any, Any], Any] = {}

    def write(self, identity: Identity, name: str, sound: Any, point: Array, frame: float) -> None:
        factory = self._factory
        transaction = factory.transaction
        if obj := factory.find(identity, name):
            data = obj.data
            if obj.playbake.sound != sound:
                data = transaction.once(_with_sound, (data, sound, f"{identity.owner.name} {sound.name}"))
            self._shared.setdefault((identity.owner, sound), data)
        else:
            obj = factory.add(identity, name, transaction.copy(transaction.once(_template, None)))
            data = self._shared.get((identity.owner, sound)) or _new(identity.owner, sound, transaction)
            self._shared[identity.owner, sound] = data
        factory.keep(obj, [data] if data.playbake.is_generated else [])
        factory.change(obj, _set_up, data, sound, frame)
        factory.change(obj, placing.put, {"location": point.tolist()})


def _new(owner: Any, sound: Any, transaction: Transaction) -> Any:
    data: Any = transaction.new(bpy.data.speakers.new(sound.name), f"{owner.name} {sound.name}")
    data.sound = sound
    data.playbake.is_generated = True
    return data


def _with_sound(key: tuple[Any, Any, str], transaction: Transaction) -> Any:
    """Returns a copy of speaker data with another sound, since other speakers may still need the old one."""
    data, sound, name = key
    copy = transaction.copy(data, name)
    copy.sound = sound
    copy.playbake.is_generated = True
    return copy


def _set_up(obj: Any, data: Any, sound: Any, frame: float) -> None:
    """Starts a speaker's strip on a frame, plus any slip of the user's. A sound always plays to its end."""
    obj.data = data
    obj.playbake.sound = sound
    if strip := sound_strip(obj):
        slip = strip.frame_start - baseline(obj).get("start", strip.frame_start)
        strip.frame_start_ui = frame + slip
        update_baseline(obj, start=strip.frame_start - slip)


def _template(_: None, transaction: Transaction) -> Any:
    """Returns a speaker to copy. Only an operator can make its strip; a spare scene keeps the selection."""
    scene: Any = transaction.new(bpy.data.scenes.new("Playbake"))
    with bpy.context.temp_override(
        scene=scene, view_layer=scene.view_layers[0], collection=scene.collection, edit_object=None
    ):
        bpy.ops.object.speaker_add()
    speaker = scene.objects[0]
    for block in scene, transaction.new(speaker), transaction.new(speaker.data):
        transaction.delete(block)
    return speaker
