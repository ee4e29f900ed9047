"""Nodes: the things in a scene that have a pose.

An object's node is simply its name. The other kinds each belong to one object.
"""

from typing import NamedTuple, TypeAlias


class Bone(NamedTuple):
    rig: str
    name: str


class Instance(NamedTuple):
    """One of an object's instances that moves by itself."""

    instancer: str
    number: int


class ParentSpace(NamedTuple):
    """The space that the keys of an object or a bone are in."""

    child: str | Bone


Posable: TypeAlias = str | Bone
"""A node that can be keyed or aimed at. The empty name stands for none."""
Node: TypeAlias = Posable | Instance | ParentSpace


def object_of(node: Node) -> str:
    """Returns the name of the object that a node is, or belongs to."""
    while not isinstance(node, str):
        node = node[0]
    return node


def bone_of(node: Node) -> str | None:
    """Returns the name of the bone that a node is, if it is one."""
    return node.name if isinstance(node, Bone) else None
