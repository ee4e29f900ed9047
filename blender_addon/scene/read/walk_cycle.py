"""Reads the clips that are chosen for a rig, and fits them to it and to each other."""

from collections.abc import Hashable
from functools import cache
from typing import Any, NamedTuple

import bpy
import numpy as np
from mathutils import Matrix

from ...motion.core.gait import ClipRole, Gait
from ...motion.errors import PlaybakeError
from ...motion.numeric.vectors import Array, normalize
from ..animation import channels, clip_fitting
from ..animation.actions import Clip, clips, frame_range
from ..animation.clip_fitting import Fitting
from ..animation.cycle import Cycle
from ..survey.index import SceneIndex


class Choice(NamedTuple):
    """The clips that an actor's settings tell it to play."""

    actions: dict[ClipRole, bpy.types.Action]
    stride: float
    run_stride: float = 1.0
    blend_time: float = 0.25
    phase: float = 0.0

    def summary(self) -> tuple[object, ...]:
        """Returns this choice's part in a bake's signature. A plain walk cycle has none, as in format 1."""
        if not self.actions or (self.actions.keys() == {ClipRole.WALK} and not self.phase):
            return ()
        return *((role.name, action.name) for role, action in self.actions.items()), *self[1:]


def rig_of(index: SceneIndex, walker: str) -> Any:
    """Returns the walker if it is an armature, else the first armature among its parts, or `None`."""
    rigs = index.hierarchy.parts(walker) & index.rigs
    return index.objects[walker if walker in rigs else min(rigs)] if rigs else None


class CycleReader:
    """Reads walkers' cycles. A crowd's rigs are alike, so what is found of a clip is kept for the next."""

    def __init__(self, index: SceneIndex) -> None:
        self._index = index
        self._samples = cache(clip_fitting.sample)
        self._bones = cache(lambda clip: clip.bones)
        self._fitted: dict[Hashable, tuple[dict[ClipRole, Fitting], dict[ClipRole, float], float]] = {}

    def read(self, walker: str, choice: Choice, nose: Array, beneath: Cycle | None = None) -> Cycle:
        """Returns a walker's cycle, fit to blend with one `beneath` it. An error follows its name."""
        index = self._index
        timing = self._index.frame_rate
        rig = rig_of(index, walker)
        if not rig:
            label = _named(next(iter(choice.actions)))
            raise PlaybakeError(f"has {label}, but has no armature to play it: choose another, or clear it")
        bones = frozenset(bone.path_from_id() for bone in rig.pose.bones)
        chosen = tuple(
            (role, self._clip(role, action, rig, bones)) for role, action in choice.actions.items()
        )
        place = Matrix()
        part = rig
        while part != index.objects[walker]:
            place = part.matrix_parent_inverse @ part.matrix_basis @ place
            part = part.parent
        ahead = normalize(np.array(place.to_3x3().inverted_safe()) @ nose).round(4)
        lead = (
            next((each.clip for each in beneath.fittings.values() if not each.flips), None)
            if beneath
            else None
        )
        key = chosen, rig.data, ahead.tobytes(), lead
        if key not in self._fitted:
            self._fitted[key] = self._fit(dict(chosen), rig, ahead, lead)
        fittings, travels, run_phase = self._fitted[key]
        lengths = {role: timing.from_key_time(float(np.ptp(frame_range(clip)))) for role, clip in chosen}
        blend = choice.blend_time * timing.fps
        gait = Gait(lengths, choice.stride, choice.run_stride, blend, choice.phase, run_phase)
        return Cycle(rig.name_full, fittings, travels, gait, choice.summary())

    def _clip(self, role: ClipRole, action: bpy.types.Action, rig: Any, bones: frozenset[str]) -> Clip:
        """Returns the action's clip that poses most of a rig's bones. An action may serve several rigs."""
        clip = max(
            clips(action), key=lambda clip: (len(self._bones(clip) & bones), clip.slot[2:] == rig.name)
        )
        if not self._bones(clip) & bones:
            raise PlaybakeError(
                f"has {_named(role)}, but {action.name} poses no bones of {rig.name}: "
                "choose another, or clear it"
            )
        return clip

    def _fit(
        self, chosen: dict[ClipRole, Clip], rig: Any, ahead: Array, lead: Clip | None
    ) -> tuple[dict[ClipRole, Fitting], dict[ClipRole, float], float]:
        """Returns each clip's fitting and root motion, and the phase that keeps run and walk in step."""
        fittings = {}
        travels = {}
        lead = lead or chosen.get(ClipRole.IDLE) or next(iter(chosen.values()))
        for role, clip in chosen.items():
            travels[role], drifts = (
                (0.0, ()) if role in {ClipRole.CUE, ClipRole.DEATH} else clip_fitting.travel(clip, rig, ahead)
            )
            flips = (
                clip_fitting.flips(self._samples(clip), self._samples(lead)) if clip != lead else frozenset()
            )
            fittings[role] = Fitting(clip, drifts, flips, clip.animates(*channels.TRANSFORMS))
        if not {ClipRole.WALK, ClipRole.RUN} <= chosen.keys():
            return fittings, travels, 0.0
        run = fittings[ClipRole.RUN]
        walk = fittings[ClipRole.WALK]
        run_phase = clip_fitting.phase_of(
            self._samples(run.clip), self._samples(walk.clip), run.flips ^ walk.flips
        )
        return fittings, travels, run_phase


def _named(role: ClipRole) -> str:
    return f"{'an' if role is ClipRole.IDLE else 'a'} {role.value}"
