"""Who belongs to whom.

Things that have a pose are called nodes: an object, by its name; one of its bones or instances; or the
space that its keys are in.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

_JOINT = "\0"  # No name can hold this.


def bone_node(name: str, bone: str) -> str:
    return f"{name}{_JOINT}{bone}" if bone else name


def space_node(name: str) -> str:
    return name + _JOINT


def instance_node(name: str, number: int) -> str:
    return f"{name}{_JOINT * 2}{number}"


def is_instance_node(node: str) -> bool:
    return _JOINT * 2 in node


def split_node(node: str) -> tuple[str, str | None]:
    """The object's name, and `None` for the object, "" for its space, or a bone's name."""
    name, joint, bone = node.partition(_JOINT)
    return name, bone if joint else None


class Hierarchy:
    """`roots` have a behavior or are ammo, so they are no part of their parents."""

    def __init__(self, parents: Mapping[str, str], roots: frozenset[str]) -> None:
        self.parents, self.roots = parents, roots
        self._children = defaultdict(list)
        for name, parent in parents.items():
            self._children[parent].append(name)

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
