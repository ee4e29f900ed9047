"""Finds a model's clips by their names, and which way they walk by their feet."""

import re
from collections import Counter
from typing import Any

import bpy
import numpy as np

from ..motion.acting.gait import ClipRole
from ..motion.errors import PlaybakeError
from ..motion.numeric.vectors import ZERO, Array, length, reject
from ..scene.acting.fitting import Fitting
from ..scene.acting.matching import foreign_modes
from ..scene.animation import ledger, nla
from ..scene.animation.actions import Clip, clip_of, clips, frame_range
from ..scene.animation.channels import TRANSFORMS
from ..scene.read.cycles import morphs_of
from ..scene.rigs import stride
from .model import Model, words

_NAMES = {  # Whole words. A name that has two, as a running jump's does, goes to the first.
    ClipRole.DEATH: "death|die|dies|dead|dying",
    ClipRole.JUMP: "jump|jumping|leap",
    ClipRole.RUN: "run|running|jog|jogging|sprint|gallop",
    ClipRole.WALK: "walk|walking|trot",
    ClipRole.IDLE: "idle|breathing",
}
_WINGBEAT = "fly|flying|flight|flap|flapping|swim|swimming"
_PLAIN = "cycle|loop|forward|fwd|f"  # Words that say nothing more about a clip.
_ASIDE = "back|backwards?|bwd|b|left|l|right|r|strafe|strafing|turn|side|start|stop|end|land"
_STILL = 1e-4  # The most by which keys differ that hold an object in place.
_FITS = 0.8  # The fraction of a clip's bones that the rig must have.
_MOST_TRIED = 8  # Clips whose names say nothing, in which a gait is looked for.
_LOW = 0.2  # Of the model's height: where its feet are.
_GAIT = 4e-4  # Of its height squared: the least area that the feet of a walk go round.


def label(clip: Clip) -> str:
    return clip.action.name.rpartition("|")[2]


def _played(model: Model) -> list[Any]:
    """Returns the actions that its rig and its shape keys have: the active ones first, then the NLA's."""
    keys = (getattr(obj.data, "shape_keys", None) for obj in (model.obj, *model.parts))
    players = [block.animation_data for block in (model.rig, *keys) if block and block.animation_data]
    source = model.rig and model.index.original(model.rig).source
    strips = (strip for data in players for _, strip in nla.strips(data))
    actions = (each.action for each in (source, *players, *strips) if each)
    return [action for action in actions if action and ledger.is_users(action)]


def _fitting(model: Model) -> list[Clip]:
    """Returns the clips that pose its rig or its shape keys: its own and the most plainly named first."""
    bones = frozenset(bone.path_from_id() for bone in model.rig.pose.bones) if model.rig else frozenset[str]()
    played = _played(model)
    known = {
        *_tokens(played[0].name if played else ""),
        *_tokens(model.obj.name),
        *_tokens((model.rig or model.obj).name),
    }
    ranked: list[tuple[Any, Clip]] = []
    for action in filter(ledger.is_users, bpy.data.actions):
        fits = {clip: len(posed & bones) / len(posed) for clip in clips(action) if (posed := clip.bones)}
        morphs = () if fits else morphs_of(model.index, model.obj.name_full, action)
        for clip, fit in (fits or {morph.clip: _FITS for morph in morphs}).items():
            is_others = action not in played and not (model.rig and clip.slot[2:] == model.rig.name)
            more = sum(not re.fullmatch(_PLAIN, word) for word in _tokens(action.name) - known)
            shared = len(_tokens(action.name) & known - {_role_word(action.name)})
            rank = -round(fit, 1), is_others, -shared, more, action.name
            ranked += [(rank, clip)] if fit >= _FITS else []
    return _of_its_set([clip for _, clip in sorted(ranked, key=lambda each: each[0])], played)


def _tokens(name: str) -> set[str]:
    return {*words(name), *re.findall(r"\d+", name)}


def _role_word(name: str) -> str:
    return next((word for word in words(name) if _has(word, "|".join(_NAMES.values()))), "")


def _of_its_set(found: list[Clip], played: list[Any]) -> list[Clip]:
    """Leaves out other characters' clips. Each character's begin alike, as Man_Idle and Man_Walk do."""
    names = [clip.action.name for clip in found]
    sets = Counter(name[: name.lower().rindex(word)].lower() for name in names if (word := _role_word(name)))
    # With no clip playing, the best one says whose it is.
    firsts = (name.lower() for name in (*(action.name for action in played), *names))
    own = next((max(mine, key=len) for name in firsts if (mine := list(filter(name.startswith, sets)))), "")
    foreign = tuple(
        start
        for start, count in sets.items()
        if not (own.startswith(start) or start.startswith(own)) and max(count, sets[own]) > 1
    )
    return [
        each for each in found if each.action in played or not each.action.name.lower().startswith(foreign)
    ]


def _has(name: str, said: str) -> bool:
    return any(re.fullmatch(f"({said})(cycle|loop)?", word) for word in words(name))


def find(model: Model) -> dict[ClipRole, Clip]:
    """With no walk or run by name, it walks by a clip in which its feet step, or by its shape keys' own."""
    found, others = dict[ClipRole, Clip](), []
    for clip in _fitting(model):
        name = clip.action.name.replace(model.rig.name, "") if model.rig else clip.action.name
        if not (role := next((role for role, said in _NAMES.items() if _has(name, said)), None)):
            others.append(clip)
        elif not _has(name, _ASIDE):
            found.setdefault(role, clip)
    if {ClipRole.WALK, ClipRole.RUN}.isdisjoint(found):
        steps = (clip for clip in others[:_MOST_TRIED] if gait(model, clip).any())
        if walk := next(steps, None) or _only_morph(model, others):
            found[ClipRole.WALK] = walk
    return found


def wingbeat(model: Model) -> Clip | None:
    """Returns the clip that a bird or a fish should loop."""
    found = _fitting(model)
    return next((clip for clip in found if _has(label(clip), _WINGBEAT)), None) or _only_morph(model, found)


def _only_morph(model: Model, found: list[Clip]) -> Clip | None:
    """A creature with no rig and one clip of its own moves by that, whatever its name."""
    own = [clip for clip in found if clip.action in _played(model)]
    return own[0] if len(own) == 1 and not model.rig else None


def release(obj: Any) -> bool:
    """Mutes the keys by which a rig's clip holds the object still, and returns whether there were any.

    FBX files key the object in every clip, which would undo each move, turn and scaling of it.
    """
    clip = clip_of(obj.animation_data)
    if not (clip and clip.poses_bones and clip.is_editable and ledger.is_users(clip.action)):
        return False
    held = []
    for prefix in TRANSFORMS:
        curves = [curve for curve in clip.curves if curve.data_path.startswith(prefix) and not curve.mute]
        frames = np.linspace(*frame_range(clip), 64).tolist()
        if all(np.ptp([curve.evaluate(frame) for frame in frames]) < _STILL for curve in curves):
            held += curves
    for curve in held:
        curve.mute = True
    return bool(held)


def gait(model: Model, clip: Clip) -> Array:
    """The way that a clip walks, or zero. A foot goes forward high and back low, so round in one sense."""
    if not clip.bones:
        return ZERO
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
