"""Retime and Shift Time. Each happens altogether or not at all, and bakes again what was baked."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, cast

import bpy

from . import simulation
from .baking import baking_actors
from .behaviors.settings import ObjectSettings
from .motion.errors import PlaybakeError
from .motion.finishing.result import SimResult
from .motion.limits import LAST_FRAME, check_limit
from .motion.work import Work, portion
from .named_frames import NamedFrame, named_frames
from .scene.animation import keys, nla
from .scene.animation.actions import clip_of
from .scene.animation.original import is_baked
from .scene.animation.timing import TIME_SCALE
from .scene.read.reader import Reader
from .scene.read.scene_values import MOST_SCALE
from .scene.records import is_generated, record
from .scene.retiming import rates
from .scene.retiming.moves import Move, Respeed, Shift, new_frames, new_whole_frame
from .scene.shot import timelines
from .scene.shot.contents import ShotContents
from .scene.shot.mover import ShotMover
from .scene.shot.remarks import Remark
from .scene.survey.dependencies import drivers_of
from .scene.survey.index import SceneIndex
from .scene.transaction import Transaction

Notify = Callable[[], object]
"""Is called if a bake has had to come first, which stopping the move does not take back."""

_WHOLE = 1e-3  # A named frame that goes this near to a whole one is not said to be rounded.


@dataclass
class MoveReport:
    """What a move has done, for the user to be told."""

    remarks: dict[Remark, list[str]] = field(default_factory=dict)
    rounded: list[str] = field(default_factory=list)
    """The objects that have a named frame which was rounded to a whole one."""
    shared: list[str] = field(default_factory=list)
    """The other scenes in which moved objects are too."""
    result: SimResult | None = None


@dataclass(frozen=True)
class Span:
    """The frames whose speed changes, with a speed and a ramp that fit them."""

    start: int
    end: int
    added: int
    speed: float
    ramp: int

    @classmethod
    def fitted(cls, start: int, end: int, speed: float, ramp: int) -> "Span":
        """Takes the nearest speed that adds whole frames, so that later keys stay on whole frames."""
        length = end - start
        if length <= 0:
            raise PlaybakeError(f"The End, frame {end}, must come after the Start, frame {start}")
        if ramp > length:
            raise PlaybakeError(
                f"A Ramp of {ramp} frames is longer than the {length} from Start to End: shorten the Ramp"
            )
        if not speed > 0:
            raise PlaybakeError("The Speed must be above 0: to freeze, key the Time Scale to 0")
        check_limit("frames", length / speed, "The span", "raise the Speed")
        # Both ramps together take as long as one at each speed, and must leave room for the rest.
        for fitting in range(min(ramp, length - 1), -1, -1):
            slowed = max(round((length - fitting) / speed), 1)
            if slowed >= fitting:
                break
        return cls(start, end, slowed + fitting - length, (length - fitting) / slowed, fitting)

    @property
    def move(self) -> Respeed:
        return Respeed.of_span(self.start, self.end - self.start + self.added, self.speed, self.ramp)


def retiming(scene: bpy.types.Scene, span: Span, with_cameras: bool, on_baked: Notify) -> Work[MoveReport]:
    curve = rates.curve_of(scene, TIME_SCALE)
    is_driven = any(driver.data_path == TIME_SCALE for driver in drivers_of(scene))
    clips = filter(None, (clip_of(strip) for _, strip in nla.strips(scene.animation_data)))
    if is_driven or (curve and keys.is_muted(curve)) or any(clip.animates(TIME_SCALE) for clip in clips):
        raise PlaybakeError(
            "The Time Scale has a driver, an NLA strip or a muted curve, so Retime cannot key it: "
            "remove that first"
        )
    return (yield from _moving(scene, span.move, with_cameras, on_baked)) if span.added else MoveReport()


def shifting(scene: bpy.types.Scene, frames: int, start: float, on_baked: Notify) -> Work[MoveReport]:
    return (yield from _moving(scene, Shift(frames, start), True, on_baked)) if frames else MoveReport()


def _moving(scene: bpy.types.Scene, move: Move, with_cameras: bool, on_baked: Notify) -> Work[MoveReport]:
    if scene.library:
        raise PlaybakeError(f"The scene {scene.name} is linked from another file, and cannot be changed")
    timelines.new_range(scene, move)
    index = yield from simulation.indexing(scene)
    baked = [name for name in sorted(index.settings) if is_baked(index.objects[name])]
    if baked and _has_new_edits(index):
        # Edits to baked keys are measured against the old frames, so a bake has to store them first.
        # That bake stays, so a trial finds any error before it.
        with Transaction(trial=True) as trial:
            yield from _move(index, move, with_cameras, trial)
            yield from simulation.run(simulation.index_scene(scene), baked, Reader())
        yield from portion(baking_actors(simulation.index_scene(scene), baked, is_whole=False), 0, 0.5)
        on_baked()
        index = yield from simulation.indexing(scene)
    with Transaction() as transaction:
        done = yield from _move(index, move, with_cameras, transaction)
        if baked:
            index = yield from simulation.indexing(scene)
            done.result = yield from baking_actors(index, baked, is_whole=False)
    return done


def _has_new_edits(index: SceneIndex) -> bool:
    """Returns whether the user has touched any baked keys since their bake, other than locked ones."""
    own = (index.original(obj) for obj in index.objects.values() if is_baked(obj))
    owners = index.shots.keys() & index.settings.keys()
    shots = (index.shot(obj) for owner in owners for obj in index.shots[owner].values())
    return any(each.edits or not each.polish.is_stored for each in own) or any(
        not each.polish.is_stored for each in shots
    )


def _move(index: SceneIndex, move: Move, with_cameras: bool, transaction: Transaction) -> Work[MoveReport]:
    contents = ShotContents(index, with_cameras)
    mover = ShotMover(index, contents, move, transaction)
    done = MoveReport(defaultdict(list), shared=contents.shared)
    plans = []
    for obj in (block for block in contents.blocks if isinstance(block, bpy.types.Object)):
        if not (found := record(obj)) or is_generated(obj):
            continue
        shared = cast(ObjectSettings, found)
        plan = [(named, new_whole_frame(move, named.frame)) for named in named_frames(shared)]
        if not (remark := mover.why_fixed(obj)):
            _check_named(obj.name, plan)
            plans.append((shared, plan))
            if any(abs(new_frames(move, named.frame)[0] - frame) > _WHOLE for named, frame in plan):
                done.rounded.append(obj.name)
        elif any(named.frame != frame for named, frame in plan):
            done.remarks[remark].append(obj.name)
    yield from mover.run()
    _check_scale(index.scene)
    for shared, plan in plans:
        for named, frame in (pair for pair in plan if pair[0].frame != pair[1]):
            transaction.set(named.holder, named.setting, frame)
        if any(shared.route_frames):
            transaction.on_failure(setattr, shared, "route_frames", shared.route_frames[:])
            shared.route_frames = new_frames(move, *shared.route_frames)
    for remark, names in mover.remarks.items():
        done.remarks[remark] += names
    return done


def _check_named(name: str, plan: list[tuple[NamedFrame, int]]) -> None:
    """Refuses to take an object's named frames where they would mean something else."""
    for named, frame in plan:
        if named.is_optional and not frame:
            raise PlaybakeError(
                f"{name}'s {named.label} would go from {named.frame} to 0, which means none: "
                "move it one frame more or less"
            )
        if abs(frame) > LAST_FRAME:
            raise PlaybakeError(
                f"{name}'s {named.label} would go to {frame:,}, which is off Blender's timeline"
            )
        for other, later in plan:
            if named.frame < other.frame and frame >= later:
                raise PlaybakeError(
                    f"{name}'s {other.label} would go from {other.frame} to {later}, "
                    f"and no longer come after its {named.label} on {frame}: move it less far"
                )


def _check_scale(scene: Any) -> None:
    curve = rates.curve_of(scene, TIME_SCALE)
    if curve and (most := keys.read(curve)["co"][:, 1].max(initial=0)) > MOST_SCALE:
        raise PlaybakeError(
            f"The Time Scale would reach {most:g}, and its limit is {MOST_SCALE:g}: lower the Speed"
        )
