"""Moves the keys, strips, markers and frame range of a scene, and notes what has to stay."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto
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
from ..read.checks import is_editable
from ..read.stage import forget_physics
from ..records import is_generated, record
from ..retiming import rates
from ..retiming.fcurves import CurveMover, Overtakes
from ..retiming.moves import Move, Respeed, moved, moved_whole
from ..retiming.strips import move_strips
from ..survey.dependencies import runs_on_scene_clock
from ..survey.effect_contents import emits
from ..survey.index import SceneIndex
from ..transaction import Transaction
from . import bakes, timelines
from .contents import ShotContents

_RATES = {TIME_SCALE, rates.WORLD_SPEED, rates.PARTICLE_SPEED}
_BEYOND = 48  # Frames past the scene's ends for which a curve's modifiers are turned into keys.


class Remark(Enum):
    """What the user has to be told about a data-block."""

    LINKED = auto()
    ELSEWHERE = auto()
    OWN_CLOCK = auto()
    SIMULATED = auto()
    FLATTENED = auto()
    COPIED = auto()


class _Use(NamedTuple):
    """One place in which an action is played as the keys of a data-block."""

    name: str
    clip: Clip
    replace: Callable[[Clip], object]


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
        self._polishes: set[Any] = set()
        self.remarks: dict[Remark, list[str]] = defaultdict(list)

    def run(self) -> Work[None]:
        scene = self._index.scene
        free = []
        for block in self._contents.blocks:
            if remark := self.why_fixed(block):
                if any(map(self._would_change, _players(block))):
                    self.remarks[remark].append(block.name)
            else:
                with _blaming(block.name):
                    self._take_in(block)
                free.append(block)
            yield None
        for action, uses in self._uses.items():
            with _blaming(uses[0].name):
                self._move_action(action, uses)
            yield None
        for name, bake in self._locked:
            with _blaming(name):
                bake.move(self._mover)
            yield None
        # The rates that get their first keys come last, or those keys would be moved too.
        for settings in filter(emits, free):
            self._move_particles(settings)
        self._move_world(scene)
        rates.multiply(scene, TIME_SCALE, self._mover)
        self.remarks[Remark.OWN_CLOCK] += timelines.move_all(
            self._contents, scene, self._move, self._transaction
        )
        for block in free:
            if any(getattr(player, "animation_data", None) for player in _players(block)):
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
        for player in _players(block):
            if _keeps_own_time(player):
                self.remarks[Remark.OWN_CLOCK].append(block.name)
            if not (data := getattr(player, "animation_data", None)):
                continue
            if data.use_tweak_mode:
                raise PlaybakeError("an NLA strip is in tweak mode: leave that first")
            if (clip := clip_of(data)) and not ledger.text(clip.action):
                self._note(block.name, clip, partial(play, data))
            for track in data.nla_tracks:
                self._move_track(block, track, is_locked)
        if is_object:
            self._take_in_bake(block, is_locked)

    def _note(self, name: str, clip: Clip, replace: Callable[[Clip], object]) -> None:
        self._uses[clip.action].append(_Use(name, clip, replace))

    def _move_track(self, block: Any, track: Any, is_locked: bool) -> None:
        strips = []
        for strip in track.strips:
            layer = nla.layer_of(strip)
            if layer is nla.Layer.CLIP and (clip := clip_of(strip)):  # This is the user's active action.
                self._note(block.name, clip, partial(play, strip))
                if is_locked:
                    first, last = moved(self._mover.move, strip.action_frame_start, strip.action_frame_end)
                    bakes.refit(strip, (first, last), self._transaction)
            elif strip.type == "SOUND" and is_generated(block):
                if is_locked:
                    slip = moved(self._mover.move, strip.frame_start)[0] - strip.frame_start
                    bakes.note_sound(block, slip, self._transaction)
                    strips.append(strip)
            elif layer is None or (layer is nla.Layer.CYCLE and is_locked):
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
                self._note(obj.name, source, partial(_set_source, bake.action, book.shields))
            if is_locked:
                self._locked.append((obj.name, bakes.LockedBake(obj, bake)))
            elif is_generated(obj):
                bakes.move_own_curves(bake, book, self._mover)
        if (settings := record(obj)) and (polish := settings.polish):
            clip = clips(polish)[0]
            self._note(obj.name, clip, lambda copy: setattr(obj.playbake, "polish", copy.action))
            if clip.is_editable and polish not in self._polishes:
                self._polishes.add(polish)
                bakes.move_polish(
                    polish, book, settings.frame_start, self._index.frame_rate.stretch, self._mover
                )

    def _move_action(self, action: Any, uses: list[_Use]) -> None:
        """Moves the played slots of an action, or of a copy if anything else needs it as it is."""
        mover = self._mover
        names = [use.name for use in uses]
        slots = {use.clip.slot for use in uses}
        played = [curve for slot in slots for curve in Clip(action, slot).curves]
        # The scene's own action has to take the keys of the Time Scale.
        takes_scale = isinstance(self._move, Respeed) and action == getattr(
            self._index.scene.animation_data, "action", None
        )
        if not (takes_scale or any(mover.changes(curve) or curve.data_path in _RATES for curve in played)):
            return
        if not (uses[0].clip.is_editable or takes_scale):
            self.remarks[Remark.LINKED] += names
            return
        is_shared = action.users > len(uses) + action.use_fake_user or action.asset_data or action.library
        if is_shared:
            action = self._transaction.copy(action)
            action.use_fake_user = False
            for use in uses:
                self._transaction.on_failure(use.replace, use.clip)
                use.replace(Clip(action, use.clip.slot))
            self.remarks[Remark.COPIED] += names
        if any(map(mover.flattens, played)):
            self.remarks[Remark.FLATTENED] += names
            if not is_shared:
                self._transaction.copy(action, f"{action.name} Before Retime").use_fake_user = True
        for curve in (curve for slot in slots for curve in Clip(action, slot).curves):
            mover.apply(curve, is_rate=curve.data_path in _RATES and not keys.is_muted(curve))
        timelines.move_action_frames(action, mover.move, self._transaction)
        action.update_tag()

    def _move_particles(self, settings: Any) -> None:
        if settings.frame_end + settings.lifetime > self._mover.move.start:
            if settings.frame_start < self._mover.move.start or isinstance(self._move, Respeed):
                self.remarks[Remark.SIMULATED].append(settings.name)
            rates.move_particles(settings, self._mover)

    def _move_world(self, scene: Any) -> None:
        """Moves the cache of the user's rigid body world, and keys its Speed. A bake sees to its own."""
        world = scene.rigidbody_world
        if not world or rates.may_pace(scene):
            return
        cache = world.point_cache
        if cache.is_baked:
            self.remarks[Remark.OWN_CLOCK].append("the rigid body cache")
            return
        if cache.frame_start < self._move.start or isinstance(self._move, Respeed):
            self.remarks[Remark.SIMULATED].append("the rigid bodies")
        ends = {name: moved_whole(self._move, getattr(cache, name)) for name in ("frame_start", "frame_end")}
        for name, frame in 2 * list(ends.items()):  # The ends of a range clamp each other.
            self._transaction.set(cache, name, frame)
        rates.multiply(scene, rates.WORLD_SPEED, self._mover)
        forget_physics(scene, is_stale=True)


def _players(block: Any) -> list[Any]:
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
    try:
        yield
    except Overtakes as error:
        raise PlaybakeError(
            f"{name} has {error} that would land on or pass earlier ones: "
            "shift by less, or from an earlier frame"
        ) from None
    except PlaybakeError as error:
        raise PlaybakeError(f"In {name}, {error}") from None
