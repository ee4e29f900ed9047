"""Who belongs to whom.

Things that have a pose are called nodes: an object, by its name; one of its bones or instances; or the
space that its keys are in.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from typing import NamedTuple, Self

_JOINT = "\0"  # No name can hold this.


def bone_node(name: str, bone: str) -> str:
    return f"{name}{_JOINT}{bone}" if bone else name


def space_node(node: str) -> str:
    """Of an object or a bone."""
    return node + _JOINT


def space_owner(node: str) -> str | None:
    """The object or bone whose space a node is, if it is one."""
    return node[:-1] if node.endswith(_JOINT) else None


def instance_node(name: str, number: int) -> str:
    return f"{name}{_JOINT * 2}{number}"


def is_instance_node(node: str) -> bool:
    return _JOINT * 2 in node


def split_node(node: str) -> tuple[str, str | None]:
    """The object's name, and `None` for the object, "" for its space, or what names a bone or its space."""
    name, joint, bone = node.partition(_JOINT)
    return name, bone if joint else None


class Follower(NamedTuple):
    """How an object depends on others by constraints, drivers and modifiers."""

    leaders: frozenset[str]
    """The actors whose motion changes its pose or its shape."""
    carriers: frozenset[str]
    """Those of them that take it along."""
    holder: str
    """The object whose scale it takes, and with which it therefore vanishes."""
    rides_shot: bool


class Hierarchy:
    """`roots` have a behavior or are ammo, so they are no part of their parents.

    `bone_actors` has each bone that an actor turns, with that actor. `joints` has the nearest such bone
    above any other bone or object. It is a parent to the objects and the turned bones below it.
    """

    def __init__(
        self,
        parents: Mapping[str, str],
        roots: frozenset[str],
        bone_actors: Mapping[str, str],
        joints: Mapping[str, str],
    ) -> None:
        self.followers: Mapping[str, Follower] = {}
        self.parents, self.roots, self.bone_actors, self.joints = parents, roots, bone_actors, joints
        self._children = defaultdict(list)
        for name, parent in parents.items():
            self._children[parent].append(name)
        for node, joint in joints.items():
            self._children[joint] += [node] if node in bone_actors or node in parents else []

    def extended(self, roots: Iterable[str] = (), followers: Mapping[str, Follower] | None = None) -> Self:
        other = copy(self)
        other.roots, other.followers = self.roots.union(roots), followers or self.followers
        return other

    def followed(self, node: str) -> frozenset[str]:
        """The actors that move a node by way of a constraint, a driver or a modifier."""
        if not self.followers:
            return frozenset()
        near = *self.lineage(node), *(() if _JOINT in node else self.parts(node))
        return frozenset().union(*(self.followers[name].leaders for name in near if name in self.followers))

    def moved_by(self, names: Iterable[str]) -> frozenset[str]:
        """Some objects, with all that hangs from them or follows them."""
        moved = self.all_descendants(names)
        following = (n for n, each in self.followers.items() if each.leaders & moved or each.holder in moved)
        return moved | self.all_descendants(following)

    def held_by(self, name: str) -> frozenset[str]:
        """An object, with all that takes its scale: as a child, or by a constraint."""
        held = self.descendants(name)
        while more := [n for n, each in self.followers.items() if each.holder in held and n not in held]:
            held |= self.all_descendants(more)
        return held

    def carried_by(self, names: Collection[str]) -> frozenset[str]:
        """What some actors take along though it is not their child, with all that hangs from that."""
        return self.all_descendants(
            n for n, each in self.followers.items() if not each.carriers.isdisjoint(names)
        )

    def ancestors(self, name: str) -> Iterator[str]:
        """From the parent upward."""
        while name in self.parents:
            name = self.parents[name]
            yield name

    def lineage(self, node: str) -> list[str]:
        """The objects that move a node, nearest first."""
        if _JOINT not in node and node not in self.parents:  # As for most of a large scene.
            return [node]
        name, bone = split_node(node)
        return [*([] if bone == "" else [name]), *self.ancestors(name)]

    def chain(self, node: str) -> list[str]:
        """The same, with the turned bones among them."""
        if not self.bone_actors:
            return self.lineage(node)
        chain = [space_owner(node) or node]
        while True:
            name, bone = split_node(chain[-1])
            if not (above := self.joints.get(chain[-1]) or (name if bone else self.parents.get(name))):
                return chain[chain[0] != node :]
            chain.append(above)

    def root(self, name: str) -> str:
        """The one of the `roots` that an object is, or is part of. Empty if there is none."""
        return next((each for each in self.lineage(name) if each in self.roots), "")

    def descendants(self, name: str) -> frozenset[str]:
        """An object and all below it."""
        return self.all_descendants(self._children.get(name, ())) | {name}

    def all_descendants(self, names: Iterable[str]) -> frozenset[str]:
        return frozenset().union(*map(self.descendants, names))

    def all_parts(self, names: Iterable[str]) -> frozenset[str]:
        wholes = frozenset(names)
        return wholes.union(*map(self.parts, self._children.keys() & wholes))

    def parts(self, name: str) -> frozenset[str]:
        """An object and all that count as part of it."""
        if name not in self._children:
            return frozenset([name])
        children = (child for child in self._children.get(name, ()) if child not in self.roots)
        return frozenset([name]).union(*map(self.parts, children))
