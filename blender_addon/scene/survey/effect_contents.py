"""Finds what plays in an effect's collection, and when."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...motion.digests import repr_digest
from ..animation.actions import clip_of
from ..animation.curves import digest
from ..animation.nla import strips
from ..animation.original import is_baked
from ..animation.timing import frame_rate
from ..links import links
from ..records import NO_KIND, record
from .dependencies import drivers_of, is_tree, runs_on_scene_clock

_LEAST_REACH = 0.1  # The reach of an effect with no objects, so that the preview still shows it.
_PACE_DIGITS = 5  # The rate that an effect was built for is stored in 32 bits.


class Use(NamedTuple):
    """A data-block that another block uses, with a function that puts something else in its place."""

    block: Any
    replace: Callable[[Any], object]


def uses(block: Any) -> Iterator[Use]:
    """Yields the data-blocks that a block is made of, except for a collection's members."""
    holders: list[tuple[Any, str]] = []
    if isinstance(block, bpy.types.Object):
        holders += (block, "data"), (block, "instance_collection")
        holders += ((slot, "material") for slot in block.material_slots if slot.link == "OBJECT")
        holders += ((system, "settings") for system in block.particle_systems)
        holders += ((modifier, "node_group") for modifier in block.modifiers if modifier.type == "NODES")
        holders += ((modifier, "texture") for modifier in block.modifiers if hasattr(modifier, "texture"))
    elif emits(block) and block.render_type in {"OBJECT", "COLLECTION"}:
        holders.append((block, f"instance_{block.render_type.lower()}"))
    for number, material in enumerate(getattr(block, "materials", ())):
        if material:
            yield Use(material, partial(block.materials.__setitem__, number))
    for tree in filter(is_tree, players(block)):
        holders += ((node, "node_tree") for node in tree.nodes if hasattr(node, "node_tree"))
        sockets = (socket for node in tree.nodes for socket in node.inputs)
        holders += ((socket, "default_value") for socket in sockets if socket.type == "MATERIAL")
    yield from _held(holders)


def follows(block: Any) -> Iterator[Use]:
    """Yields the data-blocks that a block's drivers and nodes read, which may be outside the effect."""
    holders: list[tuple[Any, str]] = []
    for player in players(block):
        variables = (variable for curve in drivers_of(player) for variable in curve.driver.variables)
        holders += ((target, "id") for variable in variables for target in variable.targets)
        sockets = (socket for node in getattr(player, "nodes", ()) for socket in node.inputs)
        holders += (
            (socket, "default_value") for socket in sockets if socket.type in {"OBJECT", "COLLECTION"}
        )
    return _held(holders)


def _held(holders: list[tuple[Any, str]]) -> Iterator[Use]:
    for holder, name in holders:
        if used := getattr(holder, name):
            yield Use(used, partial(setattr, holder, name))


def players(block: Any) -> list[Any]:
    """Returns a data-block, and those that are copied with it but have their own animation."""
    return [block, *filter(None, (getattr(block, name, None) for name in ("shape_keys", "node_tree")))]


def emits(block: Any) -> bool:
    return isinstance(block, bpy.types.ParticleSettings) and block.type == "EMITTER"


def last_particle(obj: Any) -> tuple[float, float]:
    """Returns the frames on which the last of an object's particles is born, and dies."""
    emitters = [system.settings for system in obj.particle_systems if emits(system.settings)]
    births = [emitter.frame_end for emitter in emitters]
    deaths = [emitter.frame_end + emitter.lifetime for emitter in emitters]
    return max(births, default=-math.inf), max(deaths, default=-math.inf)


def _curves(block: Any, path: str = "") -> list[Any]:
    clips = (clip_of(getattr(player, "animation_data", None)) for player in players(block))
    return [curve for clip in clips if clip for curve in clip.curves if curve.data_path.startswith(path)]


def _spans(block: Any) -> Iterator[tuple[float, float]]:
    """Yields the ranges, in key time, over which a block's keys, strips, particles or volume play."""
    yield from (curve.range()[:] for curve in _curves(block))
    for player in players(block):
        played = strips(getattr(player, "animation_data", None))
        yield from ((strip.frame_start, strip.frame_end) for track, strip in played if not track.mute)
    if emits(block):
        yield block.frame_start, block.frame_end + block.lifetime
    if isinstance(block, bpy.types.Volume) and block.is_sequence:
        yield block.frame_start, block.frame_start + block.frame_duration


class EffectContents:
    """All the data-blocks of an effect. This holds references, so it must not outlast an edit to the file."""

    def __init__(self, collection: Any, scene: bpy.types.Scene) -> None:
        self.collection = collection
        self._frame_rate = frame_rate(scene)
        entry = record(collection)
        built = entry.fps if entry else 0
        self.pace = round(frame_rate(scene).key_fps / built, _PACE_DIGITS) if built else 1.0
        """The scene's frame rate over the rate that a ready-made effect was built for."""
        self._sources: dict[Any, list[Any]] = {}
        pending = [collection]
        while pending:
            block = pending.pop()
            if block not in self._sources:
                is_collection = isinstance(block, bpy.types.Collection)
                found = (
                    [*block.objects, *block.children] if is_collection else [use.block for use in uses(block)]
                )
                found += filter(None, [getattr(block, "parent", None)])
                self._sources[block] = found
                pending += found
        self.blocks = self._sources.keys()
        self.objects: list[Any] = [block for block in self._sources if isinstance(block, bpy.types.Object)]
        by_block = ((block, list(_spans(block))) for block in self._sources)
        self._timed = {block: spans for block, spans in by_block if spans}

    @cached_property
    def key_span(self) -> tuple[float, float] | None:
        """The range from the effect's earliest key or particle to its last, in key time."""
        frames = [frame for spans in self._timed.values() for span in spans for frame in span]
        return (min(frames), max(frames)) if frames else None

    @property
    def span(self) -> tuple[float, float] | None:
        """The `key_span` in frames of the timeline."""
        return self.key_span and (
            self._frame_rate.from_key_time(self.key_span[0]),
            self._frame_rate.from_key_time(self.key_span[1]),
        )

    @property
    def is_endless(self) -> bool:
        """Whether a curve goes on changing past its last key."""
        curves = (curve for block in self._timed for curve in _curves(block))
        return any(curve.modifiers or curve.extrapolation != "CONSTANT" for curve in curves)

    @cached_property
    def moving(self) -> list[Any]:
        """The data-blocks that play, and all that use or follow those. A restart needs copies of these."""
        wholes = {part: block for block in self._sources for part in players(block)}
        sources = {
            block: [*found, *(wholes.get(use.block) for use in follows(block))]
            for block, found in self._sources.items()
        }
        for obj in self.objects:
            sources[obj] += (other for _, _, other in links(obj))
        found = set(self._timed)
        while users := {block for block in sources.keys() - found if not found.isdisjoint(sources[block])}:
            found |= users
        return [block for block in sources if block in found]

    def early_starter(self, frames: float) -> str:
        """Returns the name of the block that plays first, if most others begin over `frames` later."""
        starts = sorted((span[0], block.name) for block, spans in self._timed.items() for span in spans)
        is_apart = starts and starts[len(starts) // 2][0] - starts[0][0] > self._frame_rate.to_key_time(
            frames
        )
        return starts[0][1] if is_apart else ""

    @property
    def on_scene_clock(self) -> str:
        """The name of a data-block whose animation no offset in time can shift, if there is one."""
        return min(
            (block.name for block in self._sources if any(map(runs_on_scene_clock, players(block)))),
            default="",
        )

    @cached_property
    def reach(self) -> float:
        """Roughly how far the effect extends from its origin, at its largest."""
        roots = (obj for obj in self.objects if not obj.parent)
        reaches = (_largest(obj, "location") + _largest(obj, "scale") * _half_size(obj) for obj in roots)
        return max(reaches, default=_LEAST_REACH)

    @cached_property
    def digest(self) -> int:
        """A number that changes with the effect's keys, and its unkeyed places and lights. No bake counts."""
        acting = {obj for obj in self.objects if is_baked(obj) or _has_behavior(obj)}
        timed = [
            (spans, [*map(digest, _curves(block))])
            for block, spans in self._timed.items()
            if block not in acting
        ]
        still = [obj.matrix_basis for obj in self.objects if obj not in self._timed and obj not in acting]
        lights = (obj.data for obj in self.objects if obj.type == "LIGHT")
        colors = [light.color[:] for light in lights if not _curves(light, "color")]
        return repr_digest([timed, still, colors])


def _has_behavior(obj: Any) -> bool:
    settings = record(obj)
    return bool(settings and settings.kind != NO_KIND)


def _largest(obj: Any, path: str) -> float:
    keyed = [key.co.y for curve in _curves(obj, path) for key in curve.keyframe_points]
    return max(map(abs, keyed or getattr(obj, path)))


def _half_size(obj: Any) -> float:
    return obj.empty_display_size if obj.type == "EMPTY" else float(np.abs(obj.bound_box).max())
