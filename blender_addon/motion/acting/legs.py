"""Finds a rig's legs by how its walk moves them, and the bones whose keys pose each. No name is read."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..causes.acting import HeldLeg, NoSuchFoot, NotAFoot
from ..errors import Unfit
from ..numeric.quaternions import from_matrix
from ..numeric.vectors import (
    IDENTITY,
    Array,
    affine,
    angle,
    compose,
    dot,
    extremes,
    inverse,
    length,
    normalize,
    reject,
    transform_point,
)
from ..tolerances import TINY
from .skeleton import Skeleton, Study, Trait

_GLIMPSES = 6  # The phases in which the whole skin is measured.
_LOW = 0.2  # A foot comes within this fraction of the rig's height of the ground.
_SWINGS = 0.4  # A foot travels at least this fraction as far as the busiest low joint.
_LEAST_SWING = 0.03  # And at least this fraction of the rig's height.
_FIXED = 0.15  # A joint is fixed to a bone if it strays on that by less than this fraction of its swing.
_CENTRAL = 0.25  # A joint is on the spine if it is nearer to the middle than this fraction of the foot is.
_HIP = 0.2  # A thigh turns by at least this fraction of what the busiest joint of its leg does.
_LOOP = 0.2  # A foot's loop has at least this fraction of the area of the largest.
_LOWEST = 0.15  # An ankle is at its lowest within this fraction of its lift.
_NEAR_ANKLE = 0.4  # An IK target is within this fraction of the leg's length of its ankle.
_ANKLE = 0.22  # An ankle is below this fraction of its hip's height.
_SAME_JOINT = 0.04  # A fraction of the leg's length, within which two bones have one head.
_TURNS = math.radians(4)  # A joint that turns by less than this in a walk is stiff.
_SOLE = 0.07  # The thickness of a sole, as a fraction of the leg's length.
_HIGH = 0.4  # A bone above this fraction of the hips' height goes up and down with them.


class Leg(NamedTuple):
    """Matrices and points are in the rig's space, unless they are said to be in a bone's."""

    name: str
    upper: tuple[int, ...]
    """The bones from the hip to the knee."""
    lower: tuple[int, ...]
    """The bones from the knee to the ankle. A leg of one piece has none."""
    foot: int | None
    ankle: Array
    """The ankle in the space of the leg's last bone."""
    kneecap: Array
    """The direction in which the knee bends, in the space of the leg's first bone."""
    flat: Array
    """The foot's matrix as it lies flat."""
    sole: Array
    """The heel and the tip as it lies flat."""
    toe: int | None
    tip: Array
    """The tip in the space of the `toe`, which may be the foot itself."""
    handles: tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]
    """Other bones that must go with the upper leg, the lower leg and the foot: FK controls and IK targets."""
    poles: tuple[int, ...] = ()
    """The bones that IK points the knee at."""

    @property
    def last(self) -> int:
        return (self.upper + self.lower)[-1]

    @property
    def bones(self) -> set[int]:
        ends = (bone for bone in (self.foot, self.toe) if bone is not None)
        return {*self.upper, *self.lower, *ends, *self.poles}.union(*self.handles)


class Legs(NamedTuple):
    legs: tuple[Leg, ...]
    hips: tuple[int, ...]
    """The bones that lower all of the body but its feet."""

    @property
    def bones(self) -> set[int]:
        return set(self.hips).union(*(leg.bones for leg in self.legs))


def named_feet(skeleton: Skeleton, text: str) -> list[int]:
    """Returns the bones in a list of names, as a user types it."""
    names = [text.strip()] if skeleton.named(text.strip()) is not None else re.split("[,;]", text)
    found = []
    for name in filter(None, (name.strip() for name in names)):
        words = [name] if skeleton.named(name) is not None else name.split()
        bones = [bone for bone in map(skeleton.named, words) if bone is not None]
        if len(bones) < len(words):
            raise Unfit(NoSuchFoot(name))
        found += bones
    return list(dict.fromkeys(found))


class LegFinder:
    """Measures how each bone of a study moves, and follows those that step up to their hips."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._skeleton = skeleton = study.skeleton
        self._heads = study.heads
        self._swings = np.ptp(study.heads[..., 1], axis=0)
        above = np.where(
            (np.array(skeleton.parents) >= 0)[:, None, None], study.poses[:, skeleton.parents], IDENTITY
        )
        local = compose(inverse(above), study.poses)
        rotations = from_matrix(local)
        self._turning = 2 * np.arccos(
            np.abs(dot(rotations[:, None], rotations[::4])).min(axis=(0, 1)).clip(max=1)
        )
        """The widest angle by which each bone turns on its parent."""
        self._sliding = length(np.ptp(local[..., 3], axis=0))
        """How far each bone's head moves on its parent."""
        # The skin tells the ground better than the tails do, which an importer has only guessed.
        poses = study.poses[:: math.ceil(len(study.poses) / _GLIMPSES)]
        shapes = [np.concatenate([study.flesh(bone, pose) for bone in study.shown]) for pose in poses]
        lows, highs = np.array([extremes(points) for points in shapes]).swapaxes(0, 1)
        self._bottom = min(np.median(lows[:, 2]), study.heads[:, study.shown, 2].min())
        self._tall = highs[:, 2].max() - self._bottom
        self._middle = np.median(study.heads[:, study.shown, 0])

    def find(self, named: Sequence[int]) -> Legs | None:
        """Returns the legs of some named feet, or with none all the legs that step."""
        by_thigh: dict[int, list[int]] = {}
        for end in map(self._shown_at, named) if named else self._stepping():
            chain = self._chain(end)
            if chain:
                by_thigh[chain[0]] = max(by_thigh.get(chain[0], chain), chain, key=self._merit)
            elif named:
                raise Unfit(NotAFoot(self._skeleton.names[end]))
        if not by_thigh:
            return None
        legs = list(map(self._leg, by_thigh.values()))
        legs = legs if named else self._bearing(legs)
        hip = min(self._height(leg.upper[0]) for leg in legs)
        legs = list(map(self._with_handles, legs))
        return Legs(tuple(legs), self._hips(legs, hip))

    def _bearing(self, limbs: list[Leg]) -> list[Leg]:
        """Returns the limbs that bear the body. A long arm or a cloak swings as low, but takes no steps."""
        study = self._study
        lifts = []
        for limb in limbs:
            _, aheads, heights = (transform_point(study.poses[:, limb.last], limb.ankle) @ study.axes).T
            lifts.append(float(heights @ (np.roll(aheads, -1) - np.roll(aheads, 1))))
        # A foot goes forward high and back low, so it draws a loop. Stiff legs draw none.
        if max(lifts) > (_LEAST_SWING * self._tall) ** 2:
            limbs = [limb for limb, lift in zip(limbs, lifts, strict=True) if lift > _LOOP * max(lifts)]
        floors = [limb.sole[0] @ study.axes[:, 2] for limb in limbs]
        within = 2 * _SOLE * min(self._height(limb.upper[0]) for limb in limbs)
        return [limb for limb, floor in zip(limbs, floors, strict=True) if floor < min(floors) + within]

    def _height(self, bone: int) -> float:
        return float(self._heads[:, bone, 2].mean() - self._bottom)

    def _lowest(self, bone: int) -> float:
        return float(self._heads[:, bone, 2].min() - self._bottom)

    def _stepping(self) -> list[int]:
        """Returns the topmost bones that have an end which is low, and swings to and fro."""
        shown = self._study.shown
        ends = np.array([self._heads[:, shown], self._study.tails[:, shown]])
        is_low = ends[..., 2].min(axis=1) < self._bottom + _LOW * self._tall
        swings = np.where(is_low, np.ptp(ends[..., 1], axis=1), 0)
        least = max(_SWINGS * swings.max(), _LEAST_SWING * self._tall)
        low = {bone for bone, swing in zip(shown, swings.max(axis=0), strict=True) if swing >= least}
        return [bone for bone in sorted(low) if self._skeleton.parents[bone] not in low]

    def _shown_at(self, bone: int) -> int:
        """Returns the bone itself if it moves the skin. For a control, it returns the one that follows it."""
        shown = self._study.shown
        gaps = length(self._heads[:, shown] - self._heads[:, [bone]]).mean(axis=0)
        return bone if bone in shown or gaps.min() > _LOW * self._tall / 2 else shown[gaps.argmin()]

    def _bearer(self, bone: int) -> int:
        """Returns the bone that carries another's head. An IK target is no child of the shin."""
        if self._sliding[bone] <= max(_FIXED * self._swings[bone], _SAME_JOINT * self._tall * 2):
            return self._skeleton.parents[bone]
        higher = [each for each in self._study.shown if self._height(each) > self._height(bone)]
        higher = [each for each in higher if each not in self._skeleton.families[bone]]
        places = transform_point(
            inverse(self._study.poses[:, higher]), self._study.poses[:, bone, None, :, 3]
        )
        # The odd frame on which a leg falls short of its target does not count.
        strays = 2 * np.percentile(length(places - np.median(places, axis=0)), 75, axis=0)
        return higher[strays.argmin()] if higher and strays.min() < _FIXED * self._swings[bone] else -1

    def _chain(self, end: int) -> list[int]:
        """Returns a leg's bones from its thigh, through one of its low bones, to its foot."""
        aside = np.abs(self._heads[..., 0].mean(axis=0) - self._middle)
        chain = [end]
        while (above := self._bearer(chain[0])) >= 0 and aside[above] > _CENTRAL * aside[end]:
            chain.insert(0, above)
        while below := [each for each in self._skeleton.children(chain[-1]) if self._is_seen(each)]:
            chain.append(min(below, key=self._height))
        ankle = _ANKLE * max(map(self._height, chain))
        chain = chain[: next((row + 1 for row, bone in enumerate(chain) if self._lowest(bone) < ankle), None)]
        # The bones of a pelvis or a shoulder lead out to the leg, and hardly turn.
        least = max(_HIP * self._turning[chain].max(), _TURNS)
        first = next((row for row, bone in enumerate(chain) if self._turning[bone] > least), len(chain))
        chain = chain[first:]
        if not chain or self._height(chain[0]) < _LOW * self._tall / 2:
            return []
        lowest = min(ends[:, chain[-1], 2].min() for ends in (self._heads, self._study.tails)) - self._bottom
        return chain if lowest < _ANKLE * self._height(chain[0]) else []

    def _is_seen(self, bone: int) -> bool:
        return not set(self._study.shown).isdisjoint(self._skeleton.families[bone])

    def _has_foot(self, chain: list[int]) -> bool:
        return len(chain) > 1 and self._lowest(chain[-1]) < _ANKLE * self._height(chain[0])

    def _merit(self, chain: list[int]) -> tuple[bool, bool, bool]:
        """Ranks the chains of one leg. Best is a foot that turns, and then the leg's own child."""
        is_child = self._has_foot(chain) and self._skeleton.parents[chain[-1]] == chain[-2]
        return self._has_foot(chain), not is_child or self._turning[chain[-1]] > _TURNS, is_child

    def _leg(self, chain: list[int]) -> Leg:
        poses = self._study.poses
        foot = chain.pop() if self._has_foot(chain) else None
        ankles = self._skeleton.tails(poses)[:, chain[-1]] if foot is None else poses[:, foot, :, 3]
        knee = max(range(1, len(chain)), key=lambda row: self._turning[chain[row]], default=1)
        hips = poses[:, chain[0], :, 3]
        bends = reject(poses[:, chain[min(knee, len(chain) - 1)], :, 3] - hips, normalize(ankles - hips))
        phase = length(bends).argmax()
        bend = normalize(bends[phase] + self._study.axes[:, 1] * _SAME_JOINT * self._tall / 10)

        # A foot lies flat while its ankle is lowest, and it is tipped least from its pose at rest.
        _, aheads, heights = (ankles @ self._study.axes).T
        low = np.flatnonzero(heights <= heights.min() + _LOWEST * np.ptp(heights))
        up = self._study.axes[:, 2]
        tips = (
            0
            if foot is None
            else angle(poses[low, foot, :, :3] @ (up @ self._skeleton.rest[foot, :, :3]), up)
        )
        stance = low[
            (tips + _TURNS * np.abs(aheads[low] - aheads[low].mean()) / (np.ptp(aheads) + TINY)).argmin()
        ]
        flat = affine(np.eye(3), ankles[stance]) if foot is None else poses[stance, foot]
        sole, toe = self._sole(foot, chain, ankles[stance], poses[stance])
        return Leg(
            self._skeleton.names[chain[-1] if foot is None else foot],
            tuple(chain[:knee]),
            tuple(chain[knee:]),
            foot,
            transform_point(inverse(poses[:, chain[-1]]), ankles).mean(axis=0),
            bend @ poses[phase, chain[0], :, :3],
            flat,
            sole,
            toe,
            transform_point(inverse(flat if toe is None else poses[stance, toe]), sole[1]),
            ((), (), ()),
        )

    def _sole(
        self, foot: int | None, chain: list[int], ankle: Array, pose: Array
    ) -> tuple[Array, int | None]:
        """Returns the heel and the tip of a foot that lies flat in a pose, and the bone that has the tip."""
        study = self._study
        family = [chain[-1]] if foot is None else self._skeleton.families[foot]
        bones = [bone for bone in family if bone in study.skin] or family[:2]
        flesh = [study.flesh(bone, pose) for bone in bones]
        points = np.concatenate(flesh)
        floor = points[:, 2].min()
        is_low = points[:, 2] < floor + _SOLE * self._height(chain[0])
        owners = np.repeat(bones, [*map(len, flesh)])[is_low]
        points = np.vstack([points[is_low], ankle @ study.axes])
        side = (points[:, 0].min() + points[:, 0].max()) / 2
        sole = np.array([(side, points[:, 1].min(), floor), (side, points[:, 1].max(), floor)])
        return sole @ study.axes.T, None if foot is None else int(owners[points[:-1, 1].argmax()])

    def _with_handles(self, leg: Leg) -> Leg:
        """Returns a leg with the controls that pose it, where constraints hold its own bones."""
        skeleton = self._skeleton
        poses = self._study.poses
        ankles = transform_point(poses[:, leg.last], leg.ankle)
        size = float(length(ankles - poses[:, leg.upper[0], :, 3]).max())
        swing = np.ptp(ankles @ self._study.axes[:, 1])
        free = [bone for bone in range(len(skeleton.names)) if not skeleton.has(bone, Trait.HELD)]
        # An IK target is a bone that keeps close to the ankle by keys on its own location.
        gaps = poses[..., 3] - ankles[:, None]
        targets = tuple(
            bone
            for bone in free
            if bone not in leg.bones
            and self._sliding[bone] > _SWINGS * swing
            and length(gaps[:, bone]).max() < _NEAR_ANKLE * size
            and length(np.ptp(gaps[:, bone], axis=0)) < _SWINGS * swing
            and any(skeleton.has(each, Trait.IS_TARGET) for each in skeleton.families[bone])
        )
        joints = [*leg.upper[:1], *leg.lower[:1], *([] if leg.foot is None else [leg.foot])]
        controls = [*self._controls(joints, free, size)]
        is_loose = leg.foot in free and self._sliding[leg.foot] > _SWINGS * swing
        is_led = bool(targets) or (is_loose and skeleton.has(joints[-1], Trait.IS_TARGET))
        if not (set(joints) <= set(free) or is_led or len(controls) == len(joints)):
            raise Unfit(HeldLeg(leg.name))
        knees = self._heads[:, (leg.lower or leg.upper)[0]]
        near = (
            pole
            for bone, pole in skeleton.poles
            if length(self._heads[:, bone] - knees).max() < _SAME_JOINT * size
        )
        leg = leg._replace(poles=tuple(near))
        thigh, shin, foot = (tuple(controls[row : row + 1]) for row in range(3))
        return leg._replace(
            handles=(thigh, shin, foot + targets) if leg.lower else (thigh, (), shin + targets)
        )

    def _controls(self, joints: list[int], free: list[int], size: float) -> Iterator[int]:
        """Yields the bones of an FK chain that a leg's joints copy, if constraints hold those."""
        among = [bone for bone in free if self._turning[bone] > _TURNS and joints[0] not in free]
        for joint in joints:
            gaps = length(self._heads[:, among] - self._heads[:, [joint]]).max(axis=0)
            if not (gaps < _SAME_JOINT * size).any():
                return
            yield (control := among[(gaps < _SAME_JOINT * size).argmax()])
            among = [bone for bone in self._skeleton.families[control][1:] if bone in free]
            among.sort(key=lambda bone: self._skeleton.has(bone, Trait.IRREGULAR))

    def _hips(self, legs: list[Leg], height: float) -> tuple[int, ...]:
        """Returns, for each part of the body, the topmost bone that leads it and is not on the ground."""
        skeleton = self._skeleton
        below_hips = {bone for leg in legs for each in leg.bones for bone in skeleton.families[each]}
        found = set()
        for part in {*self._study.shown} - below_hips | {leg.upper[0] for leg in legs}:
            line = [bone for bone in skeleton.led_by(part) if not skeleton.has(bone, Trait.HELD)]
            high = [row for row, bone in enumerate(line) if self._height(bone) > _HIGH * height]
            upward = line[high[-1] :] if high else []
            found.update([bone for bone in upward if not skeleton.has(bone, Trait.CONNECTED)][:1])
        # An elbow would flip as it passed a pole that had stayed behind.
        found.update(
            [pole for _, pole in skeleton.poles if (found | below_hips).isdisjoint(skeleton.led_by(pole))]
        )
        return tuple(sorted(found))
