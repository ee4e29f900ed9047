"""The keys of a bake as it wrote them, which its ledger keeps so that later edits can be measured.

A table has a row for each key: its frame, its values, and for Bézier keys the values at both handles.
The ledger holds it as 32-bit floats in Base64, so this layout is part of the file format.
"""

import base64
from typing import Any, NamedTuple

import numpy as np

from ...motion.numeric.fitting import Bezier
from ...motion.numeric.vectors import Array
from . import keys
from .ledger import Entry

_HANDLE_ERROR = 1e-6  # The relative change to a handle that comes of Blender aligning it again.


def pack(frames: Array, *columns: Array) -> str:
    return base64.b64encode(
        np.concatenate([frames[:, None], *columns], axis=1, dtype="<f4").tobytes()
    ).decode()


def unpack(text: str, width: int) -> Array:
    return np.frombuffer(base64.b64decode(text), "<f4").reshape(-1, width)


class Written(NamedTuple):
    """The baked keys of one property, from the key on which the bake takes over."""

    table: Array
    width: int
    interpolation: int
    moved: list[str]
    """The keys of each curve, packed, which stand for the table once that has been moved in time."""

    @classmethod
    def of(cls, entry: Entry) -> "Written":
        width = len(entry["counts"])
        interpolation = entry["interpolation"]
        table = unpack(entry["written"], 1 + width * (3 if interpolation == keys.BEZIER else 1))
        return cls(table, width, interpolation, entry.get("moved", []))

    @property
    def frames(self) -> Array:
        return self.channel(0)["co"][:, 0] if self.moved else self.table[:, 0]

    def channel(self, index: int) -> Array:
        """Returns the keys of one curve."""
        if self.moved:
            return keys.unpack(self.moved[index])
        if self.interpolation != keys.BEZIER:
            return keys.generated(self.frames, self.table[:, 1 + index], self.interpolation)
        values, left, right = np.split(self.table[:, 1:], 3, axis=1)
        return keys.curved(Bezier(self.frames, values, left, right, np.ones(len(values), bool)), index)

    def is_intact(self, curve: Any) -> bool:
        """Returns whether a curve still ends in these keys. It reads no more of the curve than it must."""
        points = curve.keyframe_points
        total = len(points)
        count = len(self.table)
        if total < count or self.moved:
            return False

        def tail(name: str) -> Array:
            values = np.empty(2 * total, "<f4")
            points.foreach_get(name, values)
            return values[-2 * count :]

        places = tail("co")
        if places[::2].tobytes() != self.frames.tobytes():
            return False
        if places[1::2].tobytes() != self.table[:, 1 + curve.array_index].tobytes():
            return False
        interpolations = bytearray(total)
        points.foreach_get("interpolation", interpolations)
        if interpolations.count(self.interpolation, -count, -1) != count - 1:
            return False
        if self.interpolation != keys.BEZIER:
            return True
        _, before, after = keys.control_frames(self.frames)
        _, left, right = self.table[:, 1 + curve.array_index :: self.width].T
        handles = (
            np.array([tail("handle_left")[2:], tail("handle_right")[:-2]]).reshape(2, -1, 2).swapaxes(1, 2)
        )
        wanted = np.array([[before[1:], left[1:]], [after[:-1], right[:-1]]])
        return bool((np.abs(handles - wanted) <= _HANDLE_ERROR * (1 + np.abs(wanted))).all())
