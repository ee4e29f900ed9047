"""Finds where the user has touched the keys that a bake wrote, and whether they have slid them in time."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from ...motion.numeric.vectors import Array
from ...motion.tolerances import KEY_GAP
from . import curves, keys
from .actions import Channel, Clip
from .ledger import Entry, Ledger
from .written import Written

_INTERPOLATION_ERROR = 1e-5  # The relative error of a 32-bit value that Blender has interpolated.
_MOSTLY = 0.5  # The share of a curve's baked keys that must be left for it to count as slid.
_TOGETHER = 1e-3  # Two keys whose moves differ by less than this share were dragged together.


def differs(a: Any, b: Any) -> Any:
    """Returns whether two values, or arrays of them, differ by more than rounding."""
    return abs(a - b) > _INTERPOLATION_ERROR * (1 + abs(b))


class Touch(NamedTuple):
    """One baked curve as it was written and as it is, both on the frames to which the bake was slid."""

    before: Array
    after: Array
    launch: float | None = None
    """The first key's new value, if moving it means to launch from elsewhere."""


class Touches:
    """The edits to a bake's own keys. `strip` plays the bake, if that is in the NLA.

    `can_slide` tells whether a shift of all the keys by some key time is a slide, or only changes values.
    `inserted` are curves of new keys that Blender has put in another action, since the bake is in a strip.
    """

    def __init__(
        self,
        ledger: Ledger,
        bake: Clip,
        strip: Any = None,
        can_slide: Callable[[float], bool] = bool,
        inserted: Mapping[Channel, Any] | None = None,
    ) -> None:
        self._ledger = ledger
        self._strip = strip if strip and _is_retimed(strip) else None
        self._can_slide = can_slide
        self.written = {path: Written.of(entry) for path, entry in ledger.paths.items() if "written" in entry}
        self.curves = {
            channel: curve for channel, curve in bake.by_channel().items() if channel[0] in self.written
        }
        inserted = inserted or {}
        self._edited = {
            channel: self._as_played(points)
            for channel, curve in self.curves.items()
            if (self._strip or channel in inserted or not self.written[channel[0]].is_intact(curve))
            and len(points := curves.shape_of(curve))
        }
        for channel in self._edited.keys() & inserted.keys():
            self._edited[channel] = curves.with_inserted(self._edited[channel], inserted[channel])

    def _as_played(self, points: Array) -> Array:
        """Returns keys on the frames on which the bake's strip plays them."""
        if strip := self._strip:
            for name in keys.POINTS:
                frames = points[name][:, 0]
                frames[:] = strip.frame_start + (frames - strip.action_frame_start) * strip.scale
        return points

    @cached_property
    def slide(self) -> float:
        """The key time by which the whole baked pose, or else the vanishing, has been moved later."""
        if not self._edited:
            return 0.0
        posed = [channel for channel in self.curves if self._ledger.paths[channel[0]]["launch"]]
        moves = [channel for channel in posed if channel[0] == "location"]
        slide, *others = set(map(self._slide_of, moves or posed or self.curves)) or [0.0]
        return slide if slide and not others and self._can_slide(slide) else 0.0

    def _slide_of(self, channel: Channel) -> float:
        points = self._edited.get(channel, keys.NO_KEYS)
        baked = points["co"][points["type"] == keys.GENERATED, 0]
        if not len(baked):
            return 0.0
        frames = self.written[channel[0]].frames
        slide = round(float(baked[-1] - frames[-1]), 3)
        is_there = keys.gaps(frames + slide, points["co"][:, 0]) < KEY_GAP
        # Keys that are copied past the end also match. A true slide leaves none on the first frames.
        is_all_baked = self._ledger.paths[channel[0]]["counts"][channel[1]] == len(frames)
        if (
            is_all_baked
            and slide > 0
            and keys.within(points, (frames[0], frames[0] + slide - 2 * KEY_GAP)).any()
        ):
            return 0.0
        return slide if is_there[0] and is_there.mean() > _MOSTLY else 0.0

    def is_all_slid(self, curve: Any, user_keys: Array) -> bool:
        """Returns whether the user's own keys in a curve were slid along with the bake's."""
        if not (self.slide and len(user_keys)):
            return False
        return bool(abs(curve.keyframe_points[0].co.x - user_keys["co"][0, 0] - self.slide) < KEY_GAP)

    @cached_property
    def changed(self) -> dict[Channel, Touch]:
        """The curves whose keys differ from those that were written."""
        return {channel: self._touch(channel, after) for channel, after in self._edited.items()}

    def _touch(self, channel: Channel, after: Array) -> Touch:
        path, index = channel
        entry = self._ledger.paths[path]
        before = keys.shifted(self.written[path].channel(index), self.slide)
        if not entry["launch"]:
            return Touch(before, after)
        # The first key follows the user's own animation, which may have been edited since.
        before[:1] = keys.shifted(before[:1], value=entry["launch"][index] - before["co"][0, 1])
        start = before["co"][0, 0]
        first = after[keys.within(after, (start, start))][:1]
        if not len(first) or not differs(first["co"][0, 1], before["co"][0, 1]):
            return Touch(before, after)
        move = float(first["co"][0, 1] - before["co"][0, 1])
        if not _is_dragged_along(before[1:2], after, move):
            before[:1] = first
        elif _is_still(entry, index, before):
            return Touch(before, after)
        else:
            before = keys.shifted(before, value=move)
        return Touch(before, after, entry["launch"][index] + move)

    def reshaped(self) -> Iterable[tuple[Channel, Any]]:
        """Yields the curves whose modifiers or extrapolation are not those that the bake gave them."""
        for (path, index), curve in self.curves.items():
            noted = self._ledger.paths[path].get("shaping")
            if curves.shaping_digest(curve) != (noted[index] if noted else 0):
                yield (path, index), curve


def _is_retimed(strip: Any) -> bool:
    return strip.scale != 1 or abs(strip.frame_start - strip.action_frame_start) > KEY_GAP


def _is_still(entry: Entry, index: int, baked: Array) -> bool:
    """Returns whether no animation of the user's leads up to a curve's baked keys."""
    return index not in entry["cut"] and entry["counts"][index] == len(baked)


def _is_dragged_along(key: Array, after: Array, move: float) -> bool:
    """Returns whether a written key, if there is one, has since been moved by the given value."""
    return any(
        abs(now - value - move) < _TOGETHER * abs(move)
        for frame, value in key["co"]
        for now in after["co"][keys.within(after, (frame, frame)), 1]
    )
