"""Moves the keys, strips, markers and frame range of a scene, and notes what has to stay."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import bpy

from ...motion.errors import PlaybakeError
from ...motion.work import Work
from ..animation import curves, keys, ledger, nla
from ..animation.actions import Clip, clip_of, clips, play
from ..animation.ledger import Ledger
from ..animation.timing import TIME_SCALE
from ..generated.inventory import bake_of
from ..generated.nodes import is_stamped
from ..read.checks import is_editable
from ..records import is_generated, record
from ..retiming import rates
from ..retiming.fcurves import CurveMover, Overtakes
from ..retiming.moves import Move, Respeed, new_frames
from ..retiming.strips import move_strips
from ..survey.dependencies import runs_on_scene_clock
from ..survey.effect_contents import emits
from ..survey.index import SceneIndex
from ..transaction import Transaction
from . import bakes, physics, timelines
from .contents import ShotContents
from .remarks import Remark

_RATES = {TIME_SCALE, rates.WORLD_SPEED, rates.PARTICLE_SPEED}
_BEYOND = 48  # Frames past the scene's ends for which a curve's modifiers are turned into keys.


class _Use(NamedTuple):
    """One place in which an action is played as the keys of a data-block."""

    block: Any
    clip: Clip
    assign: Callable[[Clip], object]


class ShotMover:
    """Makes a move within a transaction. The move is in frames of the timeline."""

    def __init__(
        self, index: SceneIndex, contents: ShotContents, move: Move, transaction: Transaction
    ) -> None:
        self._index = index
        self._contents = contents
        self._move = move
        self._transaction = transaction
        scene = index.scene
        stretch = index.frame_rate.stretch
        played = (scene.frame_start - _BEYOND) * stretch, (scene.frame_end + _BEYOND) * stretch
        self._mover = CurveMover(move.scaled(stretch), played, curves.evaluator(transaction), transaction)
        self._uses: dict[Any, list[_Use]] = defaultdict(list)
        self._locked: list[tuple[str, bakes.LockedBake]] = []
        self._polished: dict[Any, Any] = {}
        """For each action of offsets, an object that has it."""
        self.remarks: dict[Remark, list[str]] = defaultdict(list)

    def run(self) -> Work[None]:
        scene = self._index.scene
        free = []
        for block in self._contents.blocks:
            if remark := self.why_fixed(block):
                if any(map(self._would_change, _with_tree(block))):
                    self.remarks[remark].append(block.name)
            else:
                with _blaming(block.name):
                    self._take_in(block)
                free.append(block)
            yield None
        for action, uses in self._uses.items():
            with _blaming(uses[0].block.name):
                yield from self._move_action(action, uses)
        for name, bake in self._locked:
            with _blaming(name):
                bake.move(self._mover)
            yield None
        self.remarks[Remark.OWN_CLOCK] += timelines.move_all(
            self._contents, scene, self._move, self._transaction
        )
        # The rates that get their first keys come last, or those keys would be moved too.
        self._move_physics(free)
        rates.multiply(scene, TIME_SCALE, self._mover)
        self.remarks[Remark.CAMERA] += self._contents.bound_cameras
        self.remarks[Remark.IN_EFFECT] += (
            block.name
            for block in self._contents.in_effects
            if any(map(self._would_change, _with_tree(block)))
        )
        for block in free:
            if any(getattr(player, "animation_data", None) for player in _with_tree(block)):
                block.update_tag(**({"refresh": {"TIME"}} if block.id_type == "OBJECT" else {}))

    def why_fixed(self, block: Any) -> Remark | None:
        """Returns why a data-block must stay as it is, if it must."""
        if block in self._contents.elsewhere:
            return Remark.ELSEWHERE
        return None if is_editable(block) else Remark.LINKED

    def _would_change(self, player: Any) -> bool:
        data = getattr(player, "animation_data", None)
        clip = clip_of(data)
        is_late = (strip.frame_end > self._mover.move.start for _, strip in nla.strips(data))
        return any(is_late) or any(map(self._mover.changes, clip.curves if clip else ()))

    def _take_in(self, block: Any) -> None:
        """Moves a block's strips, and notes the actions that it plays."""
        is_object = isinstance(block, bpy.types.Object)
        is_locked = is_object and self._contents.is_locked(block)
        for player in _with_tree(block):
            if _keeps_own_time(player) and not is_stamped(block):
                self.remarks[Remark.OWN_CLOCK].append(block.name)
            if not (data := getattr(player, "animation_data", None)):
                continue
            if data.use_tweak_mode:
                raise PlaybakeError(f"{block.name} has an NLA strip in tweak mode: leave that first")
            if (clip := clip_of(data)) and not ledger.text(clip.action):
                self._note(block, clip, partial(play, data))
            for track in data.nla_tracks:
                self._move_track(block, track, is_locked)
        if is_object:
            self._take_in_bake(block, is_locked)
            groups = (modifier.node_group for modifier in block.modifiers if modifier.type == "NODES")
            if any(map(is_stamped, groups)) and (is_locked or not is_generated(block)):
                self.remarks[Remark.LOCKED if is_locked else Remark.OWN_CLOCK].append(block.name)

    def _note(self, block: Any, clip: Clip, assign: Callable[[Clip], object]) -> None:
        self._uses[clip.action].append(_Use(block, clip, assign))

    def _move_track(self, block: Any, track: Any, is_locked: bool) -> None:
        strips = []
        for strip in track.strips:
            layer = nla.layer_of(strip)
            if layer is nla.Layer.CLIP and (clip := clip_of(strip)):  # This is the user's active action.
                self._note(block, clip, partial(play, strip))
                if is_locked:
                    first, last = new_frames(
                        self._mover.move, strip.action_frame_start, strip.action_frame_end
                    )
                    bakes.refit(strip, (first, last), self._transaction)
            elif strip.type == "SOUND" and is_generated(block):
                if is_locked:
                    slip = new_frames(self._mover.move, strip.frame_start)[0] - strip.frame_start
                    bakes.note_sound(block, slip, self._transaction)
                    strips.append(strip)
            elif layer is None or (layer in {nla.Layer.CYCLE, nla.Layer.ACTING} and is_locked):
                strips.append(strip)
        if block.override_library and not track.is_override_data:
            if any(strip.frame_end > self._mover.move.start for strip in strips):
                self.remarks[Remark.LINKED].append(block.name)
        else:
            move_strips(strips, self._mover)

    def _take_in_bake(self, obj: Any, is_locked: bool) -> None:
        """Notes the action that a bake has set aside, and the polish."""
        bake = bake_of(obj)
        book = ledger.load(bake.action, obj.name) if bake else Ledger(obj.name_full)
        if bake and not bake.is_editable:
            if is_locked:
                self.remarks[Remark.LINKED].append(obj.name)
        elif bake:
            if source := book.source(bake.action):
                self._note(obj, source, partial(_set_source, bake.action, book.shields))
            if is_locked:
                self._locked.append((obj.name, bakes.LockedBake(obj, bake)))
                if isinstance(self._move, Respeed) and obj.name_full in self._index.locked:
                    self.remarks[Remark.STRETCHED].append(obj.name)
            elif is_generated(obj):
                bakes.move_own_curves(bake, book, self._mover)
        if (settings := record(obj)) and (polish := settings.polish):
            clip = clips(polish)[0]
            self._note(obj, clip, lambda copy: setattr(obj.playbake, "polish", copy.action))
            self._polished[polish] = obj

    def _move_action(self, action: Any, uses: list[_Use]) -> Work[None]:
        """Moves the played slots of an action, or of a copy if anything else needs it as it is."""
        mover = replace(self._mover, scale=max(_scale_of(use.block) for use in uses))
        names = [use.block.name for use in uses]
        slots = {use.clip.slot for use in uses}
        played = [curve for slot in slots for curve in Clip(action, slot).curves]
        # The scene's own action has to take the keys of the Time Scale.
        takes_scale = isinstance(self._move, Respeed) and any(use.block == self._index.scene for use in uses)
        changes = any(mover.changes(curve) or curve.data_path in _RATES for curve in played)
        if not (takes_scale or changes or action in self._polished):
            return
        if not (uses[0].clip.is_editable or takes_scale):
            self.remarks[Remark.LINKED] += names
            return
        polished = self._polished.get(action)
        if action.users > len(uses) + action.use_fake_user or action.asset_data or action.library:
            action = self._copy_for(uses, action)
            self.remarks[Remark.COPIED] += names
        elif any(map(mover.flattens, played)):
            self._transaction.copy(action, f"{action.name} Before Retime").use_fake_user = True
        for remark, applies in (Remark.FLATTENED, mover.flattens), (Remark.RUNNING, mover.leaves_running):
            self.remarks[remark] += names if any(map(applies, played)) else ()
        for curve in (curve for slot in slots for curve in Clip(action, slot).curves):
            mover.apply(curve, is_rate=curve.data_path in _RATES and not keys.is_muted(curve))
            yield None
        if polished:
            bakes.move_polish(action, polished, self._index.frame_rate.stretch, mover)
        timelines.move_action_frames(action, mover.move, self._transaction)

    def _copy_for(self, uses: list[_Use], action: Any) -> Any:
        copy = self._transaction.copy(action)
        copy.use_fake_user = False
        for use in uses:
            self._transaction.on_failure(use.assign, use.clip)
            use.assign(Clip(copy, use.clip.slot))
        return copy

    def _move_physics(self, blocks: list[Any]) -> None:
        move = self._mover.move
        for settings in filter(emits, blocks):
            if settings.frame_end + settings.lifetime > move.start:
                if physics.may_differ(settings.frame_start, move):
                    self.remarks[Remark.SIMULATED].append(settings.name)
                rates.move_particles(settings, self._mover)
        scene = self._index.scene
        if (world := scene.rigidbody_world) and world.point_cache.is_baked:
            self.remarks[Remark.OWN_CLOCK].append("the rigid body cache")
        elif world:
            if physics.may_differ(world.point_cache.frame_start, self._move):
                self.remarks[Remark.SIMULATED].append("the rigid bodies")
            physics.move_world(scene, self._move, self._mover)


def _scale_of(block: Any) -> float:
    """Returns the most that an object's parent enlarges its location, or a rig those of its bones."""
    if not isinstance(block, bpy.types.Object):
        return 1.0
    spaces = block.parent, block if block.type == "ARMATURE" else None
    return max((abs(size) for obj in spaces if obj for size in obj.matrix_world.to_scale()[:]), default=1.0)


def _with_tree(block: Any) -> list[Any]:
    """Returns a data-block, and any node tree that is part of it and has its own animation."""
    tree = getattr(block, "node_tree", None)
    return [block, tree] if tree and tree.is_embedded_data else [block]


def _keeps_own_time(player: Any) -> bool:
    """Returns whether something plays by the scene's frame in a way that no key or strip tells."""
    is_sequence = getattr(player, "is_sequence", False) or isinstance(player, bpy.types.MovieClip)
    return is_sequence or runs_on_scene_clock(player, rigid_bodies=False)


def _set_source(bake: Any, shields: bool, source: Clip) -> None:
    """Has a bake set another action aside. The fake user that the bake gave the old one goes along."""
    if shields:
        bake.playbake.source.use_fake_user = False
        source.action.use_fake_user = True
    bake.playbake.source = source.action


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Gives an `Overtakes` its words."""
    try:
        yield
    except Overtakes as error:
        raise PlaybakeError(
            f"{name} has {error} that would land on or pass earlier ones: "
            "shift by less, or from an earlier frame"
        ) from None
