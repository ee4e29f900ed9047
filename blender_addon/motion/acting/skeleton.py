"""A rig as plain numbers. A bone is its index, and every parent comes before its children."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Flag, auto
from functools import cached_property

import numpy as np

from ..numeric.quaternions import to_matrix
from ..numeric.rotation_modes import to_quaternions
from ..numeric.vectors import Array, affine, compose, inverse, transform_point

Pose = Mapping[int, Array]
"""Some bones' matrices (frames, 3, 4)."""


class Trait(Flag):
    DEFORMS = auto()
    CONNECTED = auto()
    """The bone's head stays on its parent's tail."""
    HELD = auto()
    """A constraint places the bone, or its rotation mode takes no offsets, so keys of ours cannot pose it."""
    SOLVED = auto()
    """The bone is held by IK. A knee's keys still start the solver off, which a deep bend needs."""
    HINGED = auto()
    """The bone does not turn with its parent."""
    IS_TARGET = auto()
    """Another bone's constraint follows this one."""
    IN_PARENT_AXES = auto()
    """The bone's location is along its parent's axes, and not its own."""
    IRREGULAR = auto()
    """The bone's pose is not just its parent's and its own channels, so only Blender can tell it."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    names: tuple[str, ...]
    parents: tuple[int, ...]
    leaders: tuple[int, ...]
    """The bone that takes each one along: the target of its constraint, or else its parent, or -1."""
    traits: tuple[Trait, ...]
    poles: tuple[tuple[int, int], ...]
    """Each bone that IK bends toward a pole, with that pole."""
    modes: tuple[str, ...]
    rest: Array
    lengths: Array

    @property
    def kind(self) -> tuple[object, ...]:
        """A value that is equal for skeletons that are alike."""
        return (
            self.names,
            self.parents,
            self.leaders,
            self.traits,
            self.poles,
            self.modes,
            self.rest.tobytes(),
        )

    def has(self, bone: int, trait: Trait) -> bool:
        return bool(self.traits[bone] & trait)

    def lineage(self, bone: int) -> Iterator[int]:
        """Yields a bone, its parent, and so on."""
        while bone >= 0:
            yield bone
            bone = self.parents[bone]

    def led_by(self, bone: int) -> list[int]:
        """Returns a bone, its leader, and so on. Constraints can form a circle, at which the list ends."""
        found: list[int] = []
        while bone >= 0 and bone not in found:
            found.append(bone)
            bone = self.leaders[bone]
        return found

    def with_ancestors(self, bones: Iterable[int]) -> list[int]:
        return sorted({above for bone in bones for above in self.lineage(bone)})

    @cached_property
    def families(self) -> list[list[int]]:
        """Each bone with all its descendants, parents first."""
        found: list[list[int]] = [[] for _ in self.names]
        for bone in range(len(self.names)):
            for above in self.lineage(bone):
                found[above].append(bone)
        return found

    def children(self, bone: int) -> list[int]:
        return [each for each in self.families[bone] if self.parents[each] == bone]

    def named(self, name: str) -> int | None:
        """Returns the bone of a name, or else the only one that differs from it in letter case alone."""
        exact = [bone for bone, each in enumerate(self.names) if each == name]
        found = exact or [bone for bone, each in enumerate(self.names) if each.casefold() == name.casefold()]
        return found[0] if len(found) == 1 else None

    @cached_property
    def offsets(self) -> Array:
        """Each bone's matrix at rest, in its parent's space."""
        has_parent = np.array(self.parents) >= 0
        local = compose(inverse(self.rest[list(self.parents)]), self.rest)
        return np.where(has_parent[:, None, None], local, self.rest)

    def tails(self, matrices: Array) -> Array:
        """Returns the tails of all bones, given their matrices (..., bones, 3, 4)."""
        return matrices[..., 3] + matrices[..., 1] * self.lengths[:, None]

    def posed(self, channels: Mapping[int, tuple[Array, Array, Array]]) -> Pose:
        """Returns a pose by forward kinematics, from each bone's location, rotation and scale."""
        pose: dict[int, Array] = {}
        for bone, (location, rotation, scale) in channels.items():
            linear = to_matrix(to_quaternions(rotation, self.modes[bone])) * scale[:, None]
            shift = np.zeros(location.shape) if self.has(bone, Trait.CONNECTED) else location
            local = compose(self.offsets[bone], affine(linear, shift))
            pose[bone] = compose(pose[self.parents[bone]], local) if self.parents[bone] >= 0 else local
        return pose


@dataclass(frozen=True, eq=False)
class Study:
    """A rig as its walk moves it, in which its legs and its head are found."""

    skeleton: Skeleton
    axes: Array
    """The walker's right, nose and top in the rig's space, as columns."""
    poses: Array
    """The matrices of all bones at even phases of the walk, or only at rest for a rig that has none."""
    skin: Mapping[int, Array]
    """The vertices that each bone moves more than any other does, in that bone's space."""

    @cached_property
    def shown(self) -> list[int]:
        """The bones that move the skin, or with no skin all that could."""
        bones = range(len(self.skeleton.names))
        return sorted(self.skin) or [bone for bone in bones if self.skeleton.has(bone, Trait.DEFORMS)]

    @cached_property
    def heads(self) -> Array:
        """Each bone's head at each phase, along the `axes`."""
        return self.poses[..., 3] @ self.axes

    @cached_property
    def tails(self) -> Array:
        return self.skeleton.tails(self.poses) @ self.axes

    def flesh(self, bone: int, matrices: Array) -> Array:
        """Returns a bone's vertices along the `axes`, in the pose of some matrices, or else its two ends."""
        ends = np.array([(0, 0, 0), (0, self.skeleton.lengths[bone], 0)])
        return transform_point(matrices[bone], self.skin.get(bone, ends)) @ self.axes
