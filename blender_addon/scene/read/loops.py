"""The action that a flight loops, such as a wingbeat, as values on each frame."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...motion.core.output import Output
from ...motion.core.time_map import Clock
from ...motion.errors import PlaybakeError
from ..animation import channels
from ..animation.actions import SLOTTED, Clip, frame_range
from ..records import record
from ..survey.index import SceneIndex

_GOLDEN = (math.sqrt(5) - 1) / 2  # Multiples of this lie evenly round a cycle, however few they are.


class Loop(NamedTuple):
    """`curves` are by their path from `part`. `rests` has a value for each of those paths."""

    part: Any
    curves: list[tuple[str, Any]]
    rests: dict[str, list[float]]
    span: tuple[float, float]

    @property
    def is_shape_keys(self) -> bool:
        return self.curves[0][0].startswith(channels.IN_SHAPE_KEYS)

    def output(self, seed: int, clock: Clock) -> Output:
        """Returns its values throughout the scene, from a phase that the seed chooses."""
        first, last = self.span
        frames = np.arange(clock.first, clock.last + 2.0)
        elapsed = clock.to_key_time(clock.to_unscaled(frames)) - first + seed * _GOLDEN % 1 * (last - first)
        times = (first + elapsed % (last - first)).tolist()
        values = {path: np.tile(np.array(rest, float), (len(frames), 1)) for path, rest in self.rests.items()}
        for path, curve in self.curves:
            values[path][:, curve.array_index] = [curve.evaluate(time) for time in times]
        return Output(frames, values)


def loop_of(index: SceneIndex, name: str) -> Loop | None:
    """Returns what an object loops, on the part that it suits best. An error follows the object's name."""
    settings = record(index.objects[name])
    if not (action := settings and settings.loop()):
        return None
    clips = [Clip(action, slot.identifier) for slot in action.slots] if SLOTTED else [Clip(action)]
    parts = map(index.objects.__getitem__, sorted(index.hierarchy.parts(name)))
    loops = (_fitted(clip, part, index) for part in parts for clip in clips)
    best = max(loops, key=lambda loop: len(loop.curves), default=None)
    if not (best and best.curves):
        raise PlaybakeError(
            f"has a Cycle, but {action.name} moves none of its bones or shape keys: "
            "choose another, or clear it"
        )
    return best


def _fitted(clip: Clip, part: Any, index: SceneIndex) -> Loop:
    found = [
        (
            channels.IN_SHAPE_KEYS + curve.data_path
            if curve.data_path.startswith("key_blocks")
            else curve.data_path,
            curve,
        )
        for curve in clip.curves
        if curve.data_path.startswith(("key_blocks", "pose.bones"))
    ]
    found = [
        (path, curve) for path, curve in found if curve.array_index < len(channels.get(part, path) or ())
    ]
    rests = {path: index.original(part).rest(path) or [] for path, _ in found}
    return Loop(part, found, rests, frame_range(clip))
