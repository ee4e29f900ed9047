"""The ready effects, and their main inputs in `collection.playbake`.

An input changes the collection's own objects and keys by its ratio, so any other edits to those are kept.
"""

from typing import TYPE_CHECKING, Any

import bpy
from bpy.props import FloatProperty

from ..scene.animation.timing import frame_rate
from ..scene.looks import editing, ready
from ..scene.records import CollectionRecord, record
from . import props
from .shared import SharedSettings

_VARIATION = 0.5


def _resize(inputs: "CollectionSettings", _context: object) -> None:
    editing.resize(inputs.id_data, inputs.size / inputs.built_size)
    inputs.built_size = inputs.size


def _retime(inputs: "CollectionSettings", _context: object) -> None:
    editing.retime(inputs.id_data, ratio := inputs.length / inputs.built_length)
    inputs.built_length = inputs.length
    for settings in (record(obj) for obj in bpy.data.objects if not obj.library):
        if settings and (settings.effect or settings.destroy_effect) == inputs.id_data:
            settings.effect_time *= ratio


def _recolor(inputs: "CollectionSettings", _context: object) -> None:
    editing.recolor(inputs.id_data, inputs.color)


class CollectionSettings(CollectionRecord, bpy.types.PropertyGroup):
    if TYPE_CHECKING:
        id_data: bpy.types.Collection

    color: props.color("Color", "Main color of the effect, and of its light", (1, 1, 1), update=_recolor)
    size: props.distance("Size", "Width of the effect", 1, 50, min=1e-4, update=_resize)
    length: props.seconds("Length", "Time that the effect takes to play", 1, 10, min=0.04, update=_retime)
    built_size: FloatProperty(default=1, options={"HIDDEN"})
    built_length: FloatProperty(default=1, options={"HIDDEN"})


def build(name: str, length: float, scene: Any) -> Any:
    """One of the ready effects, for a body of some length. The view layers exclude it."""
    effect = ready.EFFECTS[name]
    collection: Any = bpy.data.collections.new(name.title())
    inputs = collection.playbake
    inputs.fps = frame_rate(scene).key_fps
    effect.build(ready.EffectBuilder(collection, effect.seconds * inputs.fps))
    inputs.built_length = inputs.length = effect.seconds
    inputs.ready, inputs.color, inputs.size = name, effect.color, length * effect.size
    scene.collection.children.link(collection)
    for view_layer in scene.view_layers:
        _ = view_layer.active_layer_collection  # Asking has it catch up with the scene's collections.
        view_layer.layer_collection.children[collection.name].exclude = True
    return collection


def set_up(settings: SharedSettings, setting: str, collection: Any) -> None:
    """Has an object play a ready effect as its `effect` or `destroy_effect`, or a cue as its own."""
    setattr(settings, setting, collection)
    if setting == "effect" or not settings.effect:
        settings.effect_time, settings.effect_variation = collection.playbake.length, _VARIATION
        settings.use_effect_attach = ready.EFFECTS[collection.playbake.ready].attaches
    settings.use_effect_restart = True
