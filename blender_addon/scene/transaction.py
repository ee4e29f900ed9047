"""Makes changes to a file atomic, with an undo log."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self, TypeVar

import bpy

from .removal import exists, remove

K = TypeVar("K")
V = TypeVar("V")


def set_range(owner: Any, start: str, end: str, frames: Sequence[float]) -> None:
    setattr(owner, start, frames[0])
    setattr(owner, end, frames[1])
    setattr(
        owner, start, frames[0]
    )  # Blender keeps the two in order, so the old end may have held this back.


class Transaction:
    """A `with` block whose changes are rolled back on any exception. A `trial` is always rolled back.

    Steps that cannot be undone, such as deleting, wait until the block has succeeded.
    """

    def __init__(self, trial: bool = False) -> None:
        self.is_trial = trial
        self._undo: list[tuple[Callable[[], object], list[Any]]] = []
        self._finish: list[Callable[[], object]] = []
        self._created: dict[bpy.types.ID, None] = {}
        self._deleted: dict[bpy.types.ID, None] = {}
        self._released: dict[bpy.types.ID, None] = {}
        self._names: dict[bpy.types.ID, str] = {}
        self._shared: dict[object, Any] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind or self.is_trial:
            for undo, owners in reversed(self._undo):
                if all(map(exists, owners)):
                    undo()
            remove(list(filter(exists, self._created)))
            return
        errors = []
        for finish in self._finish:  # A step may append further steps.
            try:
                finish()
            except Exception as error:  # A commit cannot roll back, so the other steps must still run.
                errors.append(error)
        self._delete_and_rename()
        if errors:
            raise errors[0]

    def _delete_and_rename(self) -> None:
        names = {block: name for block, name in self._names.items() if block not in self._deleted}
        remove(list(self._deleted))
        while unused := [block for block in self._released if block.users <= block.use_fake_user]:
            for block in unused:
                del self._released[block]
                names.pop(block, None)
            remove(unused)
        wanted = set(names.values())
        for block, name in names.items():  # Free the wanted names first, since blocks may swap them.
            if block.name in wanted and block.name != name:
                block.name = f"~{block.session_uid}"
        for block, name in names.items():
            block.name = name

    def on_failure(self, undo: Callable[..., object], *arguments: object) -> None:
        """Adds a rollback step. It is skipped if a script deletes an argument while the work is paused."""
        owners = [value.id_data for value in arguments if isinstance(value, bpy.types.bpy_struct)]
        self._undo.append((partial(undo, *arguments), owners))

    def on_success(self, finish: Callable[..., object], *arguments: object) -> None:
        """Adds a step that runs at the commit."""
        self._finish.append(partial(finish, *arguments))

    def set(self, owner: Any, name: str, value: object) -> None:
        """Sets an attribute, which a rollback restores."""
        self.on_failure(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def set_range(self, owner: Any, start: str, end: str, frames: Sequence[float]) -> None:
        """Does as `set` for both ends of a range."""
        self.on_failure(set_range, owner, start, end, (getattr(owner, start), getattr(owner, end)))
        set_range(owner, start, end, frames)

    def new(self, block: Any, name: str = "") -> Any:
        """Registers a new data-block, which a rollback deletes, and returns it."""
        self._created[block] = None
        self.name(block, name)
        return block

    def name(self, block: Any, name: str) -> None:
        """Renames a data-block at the commit, once any old holder of the name is gone."""
        if name and block.name != name:
            self._names[block] = name

    def copy(self, block: Any, name: str = "") -> Any:
        """Returns a local copy of a data-block. A plain copy of a library override is another override."""
        copy = block.copy()
        return self.new(copy.make_local(clear_liboverride=True) if copy.override_library else copy, name)

    def once(self, make: Callable[[K, Self], V], key: K) -> V:
        """Returns `make(key, self)`, memoized for this transaction."""
        if (make, key) not in self._shared:
            self._shared[make, key] = make(key, self)
        return self._shared[make, key]

    def is_new(self, block: bpy.types.ID) -> bool:
        return block in self._created

    def is_deleted(self, block: bpy.types.ID) -> bool:
        return block in self._deleted

    def delete(self, block: bpy.types.ID) -> None:
        """Deletes a data-block at the commit."""
        self._deleted[block] = None

    def release(self, block: bpy.types.ID) -> None:
        """Deletes a data-block at the commit, unless something still uses it."""
        self._released[block] = None
