"""How objects belong together: parents, parts, bones that are turned, and followers."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from typing import Any, NamedTuple, Self, TypeVar

from ..node import Bone, Node, ParentSpace, Posable, object_of

N = TypeVar("N", bound=Posable)


class Follower(NamedTuple):
    """How an object depends on others by constraints, drivers and modifiers."""

    leaders: frozenset[str]
    """The actors whose motion changes the object's pose or shape."""
    carriers: frozenset[str]
    """The leaders that take the object along."""
    holder: str
    """The object whose scale this one takes, and with which it therefore vanishes."""
    rides_shot: bool


class Hierarchy:
    """A scene's tree of parents.

    `roots` have a behavior or are ammo, so they are no part of their parents. `bone_actors` has each bone
    that an actor turns, with that actor. `joints` has the nearest turned bone above any other bone or
    object, which counts as a parent to the objects and the turned bones below it.
    """

    def __init__(
        self,
        parents: Mapping[str, str],
        roots: frozenset[str],
        bone_actors: Mapping[Bone, str],
        joints: Mapping[Any, Bone],
    ) -> None:
        self.parents = parents
        self.roots = roots
        self.bone_actors = bone_actors
        self.joints = joints
        self.followers: Mapping[str, Follower] = {}
        self.ornaments: frozenset[str] = frozenset()
        """The roots whose cues only add effects, so that a hit on one still counts for its parent."""
        self._children: dict[Posable, list[Any]] = defaultdict(list)
        for name, parent in parents.items():
            self._children[parent].append(name)
        for node, joint in joints.items():
            if node in bone_actors or node in parents:
                self._children[joint].append(node)

    def extended(self, roots: Iterable[str] = (), followers: Mapping[str, Follower] | None = None) -> Self:
        other = copy(self)
        other.roots = self.roots.union(roots)
        other.followers = followers or self.followers
        return other

    def followed(self, node: Node) -> frozenset[str]:
        """Returns the actors that move a node through a constraint, a driver or a modifier."""
        if not self.followers:
            return frozenset()
        near = *self.lineage(node), *(self.parts(node) if isinstance(node, str) else ())
        return frozenset().union(*(self.followers[name].leaders for name in near if name in self.followers))

    def movers(self, names: Iterable[str]) -> set[str]:
        """Returns the given objects, with all that they hang from or follow."""
        return {mover for name in names for mover in (*self.lineage(name), *self.followed(name))}

    def moved_by(self, names: Iterable[str]) -> frozenset[str]:
        """Returns the given objects, with all that hangs from them or follows them."""
        moved = self.all_descendants(names)
        following = (
            name for name, tie in self.followers.items() if tie.leaders & moved or tie.holder in moved
        )
        return moved | self.all_descendants(following)

    def held_by(self, name: str) -> frozenset[str]:
        """Returns an object, with all that takes its scale as a child or by a constraint."""
        held = self.descendants(name)
        while added := {other for other, tie in self.followers.items() if tie.holder in held} - held:
            held |= self.all_descendants(added)
        return held

    def carried_by(self, actors: Collection[str]) -> frozenset[str]:
        """Returns the followers that the given actors take along, with all that hangs from those."""
        carried = (name for name, tie in self.followers.items() if not tie.carriers.isdisjoint(actors))
        return self.all_descendants(carried)

    def ancestors(self, name: str) -> Iterator[str]:
        """Yields an object's parent, then that one's parent, and so on."""
        while name in self.parents:
            name = self.parents[name]
            yield name

    def lineage(self, node: Node) -> list[str]:
        """Returns the objects that move a node, nearest first."""
        name = object_of(node)
        if isinstance(node, ParentSpace) and node.child == name:
            return [*self.ancestors(name)]
        return [name, *self.ancestors(name)] if name in self.parents else [name]

    def chain(self, node: Node) -> list[Any]:
        """Returns a node's lineage, with the turned bones among the objects."""
        if not self.bone_actors:
            return self.lineage(node)
        is_space = isinstance(node, ParentSpace)
        chain: list[Any] = [node[0] if is_space else node]
        while True:
            last = chain[-1]
            parent = self.parents.get(last) if isinstance(last, str) else object_of(last)
            if not (above := self.joints.get(last) or parent):
                return chain[1:] if is_space else chain
            chain.append(above)

    def root(self, name: str) -> str:
        """Returns the root that an object is or is part of, or "" if there is none."""
        return next((above for above in self.lineage(name) if above in self.roots), "")

    def descendants(self, node: N) -> frozenset[N | str]:
        """Returns an object or a turned bone, and all below it."""
        return self.all_descendants(self._children.get(node, ())) | {node}

    def all_descendants(self, nodes: Iterable[N]) -> frozenset[N | str]:
        return frozenset().union(*map(self.descendants, nodes))

    def parts(self, node: N) -> frozenset[N | str]:
        """Returns an object or a turned bone, and all below it that is no root and hangs from none."""
        if node not in self._children:
            return frozenset([node])
        children = (child for child in self._children[node] if child not in self.roots)
        return frozenset([node]).union(*map(self.parts, children))

    def all_parts(self, nodes: Iterable[N]) -> frozenset[N | str]:
        wholes = frozenset(nodes)
        parents: Iterable[Any] = self._children.keys() & wholes
        return wholes.union(*map(self.parts, parents))
