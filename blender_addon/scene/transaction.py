"""Changes to a file that happen altogether or not at all."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self, TypeVar

import bpy

from .removal import exists, remove

K = TypeVar("K")
V = TypeVar("V")


class Transaction:
    """Whatever could not be taken back, such as deleting, waits until the `with` block has succeeded.

    A `trial` is always taken back.
    """

    def __init__(self, trial: bool = False) -> None:
        self.is_trial = trial
        self._undo: list[tuple[Callable[[], object], list[Any]]] = []
        self._finish: list[Callable[[], object]] = []
        self._created: dict[bpy.types.ID, None] = {}
        self._deleted: dict[bpy.types.ID, None] = {}
        self._unwanted: dict[bpy.types.ID, None] = {}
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
        for finish in self._finish:  # One may add more.
            try:
                finish()
            except Exception as error:  # Nothing can be taken back by now, so the rest must still be done.
                errors.append(error)
        self._tidy()
        if errors:
            raise errors[0]

    def _tidy(self) -> None:
        names = {block: name for block, name in self._names.items() if block not in self._deleted}
        remove(list(self._deleted))
        while unused := [block for block in self._unwanted if block.users <= block.use_fake_user]:
            for block in unused:
                del self._unwanted[block]
                names.pop(block, None)
            remove(unused)
        wanted = set(names.values())
        for block, name in names.items():  # Some take each other's names.
            if block.name in wanted and block.name != name:
                block.name = f"~{block.session_uid}"
        for block, name in names.items():
            block.name = name

    def on_failure(self, undo: Callable[..., object], *arguments: object) -> None:
        """`undo` is left out if a script has deleted what it is given, while the work was paused."""
        owners = [each.id_data for each in arguments if isinstance(each, bpy.types.bpy_struct)]
        self._undo.append((partial(undo, *arguments), owners))

    def on_success(self, finish: Callable[..., object], *arguments: object) -> None:
        self._finish.append(partial(finish, *arguments))

    def set(self, owner: Any, name: str, value: object) -> None:
        self.on_failure(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def new(self, block: Any, name: str = "") -> Any:
        """Notes a data-block that was just made."""
        self._created[block] = None
        self.name(block, name)
        return block

    def name(self, block: Any, name: str) -> None:
        """Gives a data-block any name that it could not have yet, once the old holder of that is gone."""
        if name and block.name != name:
            self._names[block] = name

    def copy(self, block: Any, name: str = "") -> Any:
        """A copy that is the file's own. That of a library override would be another override."""
        copy = block.copy()
        return self.new(copy.make_local(clear_liboverride=True) if copy.override_library else copy, name)

    def once(self, make: Callable[[K, Self], V], key: K) -> V:
        """What `make` makes of a key, shared by all that ask for it in this transaction."""
        if (make, key) not in self._shared:
            self._shared[make, key] = make(key, self)
        return self._shared[make, key]

    def is_new(self, block: bpy.types.ID) -> bool:
        return block in self._created

    def is_deleted(self, block: bpy.types.ID) -> bool:
        return block in self._deleted

    def delete(self, block: bpy.types.ID) -> None:
        self._deleted[block] = None

    def release(self, block: bpy.types.ID) -> None:
        """Deletes a data-block, unless something still uses it."""
        self._unwanted[block] = None
