"""Copies of an effect's collection that play from another frame. They share its actions, in NLA strips."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import bpy

from ...motion.digests import repr_digest
from ...motion.numeric.warp import Warp
from ...motion.work import Work
from .. import structs
from ..animation import curves, nla
from ..animation.actions import clip_of, frame_range, play
from ..animation.original import is_baked
from ..generated import aspects
from ..generated.nodes import digest as node_digest
from ..links import redirect
from ..records import record
from ..retiming.fcurves import CurveMover
from ..retiming.moves import Respeed
from ..retiming.rates import move_particles
from ..retiming.strips import move_strips
from ..retiming.warping import Evaluate
from ..survey.effect_contents import EffectContents, emits, follows, players, uses
from ..transaction import Transaction, set_range

DIGITS = 2  # Effects whose events agree to this many decimals of a frame share a copy.

Copies = dict[Any, Any]
"""Copies, by the user's data-block that each stands for."""


def restarted(
    contents: EffectContents,
    starts: Sequence[float],
    longest: float,
    effects: Collection[Any],
    scale: Warp | None,
    transaction: Transaction,
) -> Work[list[Any]]:
    """Returns a collection for each of the `starts`, whose earliest key or particle falls on that frame.

    Frames are in key time, and a copy shows for at most `longest` unscaled ones. It plays by the `scale`.
    Copies from earlier bakes are reused. With no scale they are moved, if only the given `effects` show them.
    """
    if not contents.moving:
        return [contents.collection] * len(starts)
    frames = {round(start, DIGITS): start for start in starts}
    digest = _digest(contents, longest, scale)
    recorded: Iterable[Any] = filter(record, bpy.data.collections) if digest else ()
    spare = [copy for copy in recorded if copy.playbake.digest == digest]
    exact = {round(copy.playbake.start, DIGITS): copy for copy in spare}
    found = {key: exact[key] for key in frames.keys() & exact.keys()}
    if spare and not scale and len(found) < len(frames):
        others = (obj.instance_collection for obj in set(bpy.data.objects).difference(effects))
        taken = {*found.values(), *others}
        free = (copy for copy in spare if copy not in taken and not (copy.library or copy.override_library))
        for key, copy in zip([key for key in frames if key not in found], free, strict=False):
            found[key] = copy
            transaction.on_success(_move, copy, frames[key])
    if missing := [key for key in frames if key not in found]:
        made = yield from _make_copies(contents, [frames[key] for key in missing], longest, transaction)
        for key, copy in zip(missing, made, strict=True):
            found[key] = copy
            copy.playbake.digest = digest
            if scale:
                _slow(copy, scale, longest, transaction)
                yield None
    return [found[round(start, DIGITS)] for start in starts]


def _make_copies(
    contents: EffectContents, starts: list[float], longest: float, transaction: Transaction
) -> Work[list[Any]]:
    """Makes a copy for each start, from a template with strips: moving one is far quicker than making it."""
    first = contents.key_span[0] if contents.key_span else 0
    (template,) = yield from _copy_sets({block: block for block in contents.moving}, 1, transaction)
    for original, block in template.items():
        block.name = f"{original.name} Restarted"
        transaction.delete(block)
        for player in players(block):
            _push_down(player, first, first + longest / contents.pace, contents.pace, transaction)
    made = []
    sets = yield from _copy_sets(template, len(starts), transaction)
    for start, copies in zip(starts, sets, strict=True):
        collection = copies.pop(contents.collection)
        made.append(collection)
        for block in copies.values():
            collection.playbake.made.add().block = block
        collection.playbake.start = first
        _move(collection, start)
        yield None
    return made


def _move(collection: Any, start: float) -> None:
    entry = collection.playbake
    frames = start - entry.start
    entry.start = start
    for block in filter(None, (row.block for row in entry.made)):
        _shift(block, frames)


def _digest(contents: EffectContents, longest: float, scale: Warp | None) -> str:
    """Returns a digest of what is copied of an effect, or "" if that is costly to compare, like a mesh."""
    found: list[object] = [bpy.app.version_string, contents.digest, contents.pace, round(longest, DIGITS)]
    found += scale.pieces if scale else ()
    for block in contents.moving:
        found.append(block.name_full)
        if isinstance(block, bpy.types.Collection):
            members = (member.name_full for member in (*block.objects, *block.children))
            found += *members, block.instance_offset[:], block.hide_render, block.hide_viewport
        elif isinstance(block, bpy.types.Object) and not is_baked(block):
            found += aspects.describe(block, structs.by_name), block.hide_render, _played(block)
        elif isinstance(block, bpy.types.Light) and not getattr(block.animation_data, "drivers", None):
            animated = {curve.data_path for curve in getattr(clip_of(block.animation_data), "curves", ())}
            nodes = block.node_tree and node_digest(block.node_tree)
            found += structs.contents(block, structs.by_name, animated), nodes, _played(block)
        else:
            return ""
    return str(repr_digest(found))


def _played(block: Any) -> object:
    data = block.animation_data
    return data and (
        data.action and structs.by_name(data.action),
        data.action_influence,
        data.action_blend_type,
    )


def _copy_sets(sources: Copies, count: int, transaction: Transaction) -> Work[list[Copies]]:
    """Returns `count` sets of copies of the sources. The copies in a set point at each other."""
    sets: list[Copies] = [{} for _ in range(count)]
    # Blender keeps names sorted, and adds quickest at the end.
    for original, source in sorted(sources.items(), key=lambda pair: pair[1].name.casefold()):
        for copies in sets:
            if isinstance(source, bpy.types.Collection):
                copies[original] = transaction.new(bpy.data.collections.new(source.name))
            else:
                copies[original] = transaction.copy(source)
            yield None
    for copies in sets:
        by_source = {sources[original]: copy for original, copy in copies.items()}
        parts = {old: new for pair in by_source.items() for old, new in zip(*map(players, pair), strict=True)}
        for source, copy in by_source.items():
            if isinstance(source, bpy.types.Collection):
                _refill(copy, source, by_source)
                continue
            for used in (*uses(copy), *follows(copy)):
                if used.block in parts:
                    used.replace(parts[used.block])
            if isinstance(copy, bpy.types.Object):
                redirect(copy, by_source)
        yield None
    return sets


def _refill(copy: Any, source: Any, by_source: Mapping[Any, Any]) -> None:
    for name in "instance_offset", "hide_render", "hide_viewport":
        setattr(copy, name, getattr(source, name))
    for obj in source.objects:
        copy.objects.link(by_source.get(obj, obj))
    for child in source.children:
        copy.children.link(by_source.get(child, child))


def _push_down(player: Any, first: float, last: float, pace: float, transaction: Transaction) -> None:
    """Moves the active action to a strip, scaled by `pace`. It lasts to `last`, for curves that repeat."""
    data: Any = getattr(player, "animation_data", None)
    if not (active := clip_of(data)):
        return
    if not data.use_nla:
        data.use_nla = True
        for track in data.nla_tracks:
            track.mute = True
    strip = nla.add_strip(player, active.action.name, active, first, transaction)
    strip.action_frame_start = first
    strip.action_frame_end = max(last, frame_range(active)[1])
    strip.scale = pace
    strip.blend_type = data.action_blend_type
    strip.use_animated_influence = data.action_influence < 1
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
    set_range(settings, "frame_start", "frame_end", (start, end))


def _slow(collection: Any, scale: Warp, longest: float, transaction: Transaction) -> None:
    """Has a new copy play by the Time Scale from its start."""
    entry = collection.playbake
    move = Respeed(scale.part(entry.start, longest))
    evaluate = transaction.once(_evaluator, None)
    mover = CurveMover(move, (entry.start, entry.start), evaluate, transaction)
    for block in [row.block for row in entry.made if row.block]:
        for player in players(block):
            data = getattr(player, "animation_data", None)
            for track in data.nla_tracks if data else ():
                move_strips(list(track.strips), mover)
        if emits(block):
            move_particles(block, mover)
            if clip := clip_of(block.animation_data):
                entry.made.add().block = clip.action


def _evaluator(_: None, transaction: Transaction) -> Evaluate:
    return curves.evaluator(transaction)
