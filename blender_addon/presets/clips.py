"""Finds a rig's clips by their names, and which way they walk by their feet."""

import re
from typing import Any

import bpy
import numpy as np

from ..motion.acting.gait import ClipRole
from ..motion.errors import PlaybakeError
from ..motion.numeric.vectors import ZERO, Array, length, reject
from ..scene.acting.fitting import Fitting
from ..scene.acting.matching import foreign_modes
from ..scene.animation import ledger
from ..scene.animation.actions import Clip, clips
from ..scene.animation.channels import TRANSFORMS
from ..scene.records import is_generated
from ..scene.rigs import stride
from .model import Model, words

_NAMES = {  # Whole words. A name that has two, as a running jump's does, goes to the first.
    ClipRole.DEATH: "death|die|dies|dead|dying",
    ClipRole.JUMP: "jump|jumping|leap",
    ClipRole.RUN: "run|running|jog|jogging|sprint|gallop",
    ClipRole.WALK: "walk|walking|trot",
    ClipRole.IDLE: "idle|breathing",
}
_PLAIN = "cycle|loop|forward|fwd|f"  # Words that make no other clip of one.
_ASIDE = "back|backwards?|bwd|b|left|l|right|r|strafe|strafing|turn|side|start|stop|end|land"
_FITS = 0.8  # The fraction of a clip's bones that the rig must have.
_MOST_TRIED = 8  # Clips whose names say nothing, in which a gait is looked for.
_LOW = 0.2  # Of the model's height: where its feet are.
_GAIT = 4e-4  # Of its height squared: the least area that the feet of a walk go round.


def _fitting(model: Model) -> list[Clip]:
    """The clips that pose its rig: the best fitting and the most plainly named first."""
    bones = frozenset(bone.path_from_id() for bone in model.rig.pose.bones) if model.rig else frozenset[str]()
    theirs = (
        action for action in bpy.data.actions if bones and not (is_generated(action) or ledger.text(action))
    )
    ranked: list[tuple[Any, Clip]] = []
    for clip in (clip for action in theirs for clip in clips(action)):
        if posed := clip.bones:
            fit, name = len(posed & bones) / len(posed), clip.action.name
            is_other = model.rig.name not in name and clip.slot[2:] != model.rig.name
            more = sum(not re.fullmatch(_PLAIN, word) for word in words(name))
            ranked += [((-round(fit, 1), is_other, more, name), clip)] if fit >= _FITS else []
    return [clip for _, clip in sorted(ranked, key=lambda each: each[0])]


def _has(name: str, said: str) -> bool:
    return any(re.fullmatch(f"({said})(cycle|loop)?", word) for word in words(name))


def find(model: Model) -> dict[ClipRole, Clip]:
    """A rig with only a run walks by that. One with neither walks by any clip in which its feet step."""
    found, others = dict[ClipRole, Clip](), []
    for clip in _fitting(model):
        name = clip.action.name.replace(model.rig.name, "")
        if not (role := next((role for role, said in _NAMES.items() if _has(name, said)), None)):
            others.append(clip)
        elif not _has(name, _ASIDE):
            found.setdefault(role, clip)
    if ClipRole.WALK not in found:
        steps = (clip for clip in others[:_MOST_TRIED] if gait(model, clip).any())
        if walk := found.pop(ClipRole.RUN, None) or next(steps, None):
            found[ClipRole.WALK] = walk
    return found


def gait(model: Model, clip: Clip) -> Array:
    """The way that a clip walks, or zero. A foot goes forward high and back low, so round in one sense."""
    try:
        joints, _ = stride.joints(
            model.index,
            model.obj.name_full,
            model.rig.name_full,
            Fitting(clip, left_out=TRANSFORMS, modes=foreign_modes(clip, model.rig)),
            np.eye(3),
        )
    except PlaybakeError:
        return ZERO
    places = np.moveaxis(joints, 0, -1)
    heights = places @ model.up
    feet = heights.min(axis=0) < heights.min() + _LOW * model.extent(model.up)
    lifts = (heights[1:] + heights[:-1])[:, feet] / 2
    areas = np.einsum("sb,sbi->bi", lifts - lifts.mean(axis=0), np.diff(places[:, feet], axis=0))
    way = reject(areas.mean(axis=0), model.up)
    return way if length(way) > _GAIT * model.extent(model.up) ** 2 else ZERO
