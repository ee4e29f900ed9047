"""Copies of an effect's collection that play from another frame. They share its actions, in NLA strips."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy

from ...motion.work import Work
from ..animation import nla
from ..animation.actions import clip_of, frame_range, play
from ..read.dependencies import redirect
from ..read.effect_contents import EffectContents, emits, follows, players, uses
from ..transaction import Transaction

DIGITS = 2  # Effects whose events agree to so many decimals of a frame share a copy.

Copies = dict[Any, Any]
"""By the user's data-blocks."""


def restarted(
    contents: EffectContents, starts: Sequence[float], longest: float, transaction: Transaction
) -> Work[list[Copies]]:
    """For each of some frames, copies whose earliest key or particle falls there, to show for the `longest`.

    Frames are those of the keys. Moving a strip is far quicker than making one, so a model gets them first.
    """
    first = contents.key_span[0] if contents.key_span else 0
    (model,) = yield from _copied({block: block for block in contents.moving}, 1, transaction)
    for original, block in model.items():
        block.name = f"{original.name} Restarted"
        transaction.delete(block)
        for player in players(block):
            _push_down(player, first, first + longest, transaction)
    frames = {round(start, DIGITS): start for start in starts}
    made = dict(zip(frames, (yield from _copied(model, len(frames), transaction)), strict=True))
    for key, copies in made.items():
        for block in copies.values():
            _shift(block, frames[key] - first)
        yield None
    return [made[round(start, DIGITS)] for start in starts]


def _copied(sources: Copies, count: int, transaction: Transaction) -> Work[list[Copies]]:
    """Sets of copies that use each other. Blender keeps names sorted, and adds quickest at the end."""
    sets: list[Copies] = [{} for _ in range(count)]
    for original, source in sorted(sources.items(), key=lambda pair: pair[1].name.casefold()):
        for copies in sets:
            is_collection = isinstance(source, bpy.types.Collection)
            copies[original] = (
                transaction.new(bpy.data.collections.new(source.name))
                if is_collection
                else transaction.copy(source)
            )
            yield None
    for copies in sets:
        heirs = {sources[original]: copy for original, copy in copies.items()}
        parts = {old: new for pair in heirs.items() for old, new in zip(*map(players, pair), strict=True)}
        for source, copy in heirs.items():
            if isinstance(source, bpy.types.Collection):
                _refill(copy, source, heirs)
                continue
            for used in (*uses(copy), *follows(copy)):
                if used.block in parts:
                    used.replace(parts[used.block])
            if isinstance(copy, bpy.types.Object):
                redirect(copy, heirs)
        yield None
    return sets


def _refill(copy: Any, source: Any, heirs: Mapping[Any, Any]) -> None:
    for name in "instance_offset", "hide_render", "hide_viewport":
        setattr(copy, name, getattr(source, name))
    for obj in source.objects:
        copy.objects.link(heirs.get(obj, obj))
    for child in source.children:
        copy.children.link(heirs.get(child, child))


def _push_down(player: Any, first: float, last: float, transaction: Transaction) -> None:
    """The strip goes on past the last key, for curves that repeat or run on."""
    data: Any = getattr(player, "animation_data", None)
    if not (active := clip_of(data)):
        return
    if not data.use_nla:
        data.use_nla = True
        for track in data.nla_tracks:
            track.mute = True
    strip = nla.add_strip(player, active.action.name, active, first, transaction)
    strip.action_frame_start, strip.action_frame_end = first, max(last, frame_range(active)[1])
    strip.blend_type, strip.use_animated_influence = data.action_blend_type, data.action_influence < 1
    for key in (key for curve in strip.fcurves for key in curve.keyframe_points):
        key.co.y = data.action_influence
    play(data, None)


def _shift(block: Any, frames: float) -> None:
    for player in players(block):
        data = getattr(player, "animation_data", None)
        for track in data.nla_tracks if data else ():
            # A strip stops at its neighbor, so the one in front goes first.
            for strip in sorted(track.strips, key=lambda strip: -frames * strip.frame_start):
                strip.frame_start_ui += frames
                for key in (key for curve in strip.fcurves for key in curve.keyframe_points):
                    key.co_ui.x += frames
    if emits(block):
        set_emission(block, block.frame_start + frames, block.frame_end + frames)
    elif isinstance(block, bpy.types.Volume):
        block.frame_start += round(frames)


def set_emission(settings: Any, start: float, end: float) -> None:
    """Each of the two pushes the other."""
    settings.frame_start, settings.frame_end = start, end
    settings.frame_start = start
