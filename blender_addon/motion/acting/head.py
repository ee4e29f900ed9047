"""Finds a rig's head and neck by their place in the body, and the bones whose keys turn them."""

from typing import NamedTuple

import numpy as np

from ..causes.acting import HeldHead, NoHead, NoSuchHead
from ..errors import Unfit
from ..numeric.vectors import Array, bounds, length
from .skeleton import Study, Trait

_CENTRAL = 0.04  # A bone of the spine is within this fraction of the rig's height of its middle.
_LIMB = 0.25  # An arm or a leg is longer than this fraction of the rig's height.
_MOST_NECKS = 3


class Head(NamedTuple):
    chain: tuple[int, ...]
    """The bones that share a turn, from the base of the neck to the head."""
    gaze: Array
    """The way that the head faces, in the space of the last of those."""
    eyes: Array
    """The point that it looks from, in the same space."""


def find_head(study: Study, name: str) -> Head:
    """Returns the head that has the bone of a name, or with no name the one that is found."""
    skeleton = study.skeleton
    flesh = {bone: study.flesh(bone, skeleton.rest) for bone in study.shown}
    if not (flesh or name):
        raise Unfit(NoHead())
    joints = skeleton.rest[..., 3] @ study.axes
    middle, half_size = bounds(np.concatenate([*flesh.values()] or [joints]))
    tall = 2 * half_size[2]
    asides = joints[:, 0] - middle[0]

    def bears_limb(bone: int) -> bool:
        """Returns whether a long branch leaves the spine at a bone or above it."""
        family = [each for each in skeleton.families[bone] if each in flesh]
        halves = (
            [flesh[each] for each in family if sign * asides[each] > _CENTRAL * tall] for sign in (-1, 1)
        )
        spans = (np.ptp(np.concatenate(half), axis=0) for half in halves if half)
        return any(length(span) > _LIMB * tall for span in spans)

    if name:
        if (head := skeleton.named(name)) is None:
            raise Unfit(NoSuchHead(name))
    else:
        boxes = {bone: bounds(points) for bone, points in flesh.items()}
        central = [
            bone for bone, (center, _) in boxes.items() if abs(center[0] - middle[0]) < 2 * _CENTRAL * tall
        ]
        if not central:
            raise Unfit(NoHead())
        # The highest and foremost bone may be a jaw or a hat. The head is the bulkiest that carries it.
        tip = max(central, key=lambda bone: boxes[bone][0][1:].sum())
        beyond = [
            bone for bone in skeleton.lineage(tip) if bone in boxes and (bone == tip or not bears_limb(bone))
        ]
        head = max(
            beyond, key=lambda bone: (np.prod(boxes[bone][1]) if study.skin else 0, -beyond.index(bone))
        )

    same = (
        bone for bone in skeleton.led_by(head) if length(joints[bone] - joints[head]) < _CENTRAL * tall / 4
    )
    if (control := next((bone for bone in same if not skeleton.has(bone, Trait.HELD)), None)) is None:
        raise Unfit(HeldHead(skeleton.names[head]))
    chain = [control]
    for bone in list(skeleton.lineage(control))[1:]:
        is_far = length(joints[bone] - joints[control]) > 2 * _LIMB * tall
        if is_far or len(chain) > _MOST_NECKS or skeleton.parents[bone] < 0 or bears_limb(bone):
            break
        if not skeleton.has(bone, Trait.HELD):
            chain.insert(0, bone)
    rest = skeleton.rest[control]
    center = bounds(flesh[head])[0] @ study.axes.T if head in flesh else rest[:, 3]
    return Head(tuple(chain), study.axes[:, 1] @ rest[:, :3], (center - rest[:, 3]) @ rest[:, :3])
