"""The settings that name a frame of the timeline, and so move when the shot does."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .behaviors.settings import ObjectSettings
from .scene.records import NO_KIND


class NamedFrame(NamedTuple):
    holder: Any
    setting: str
    is_optional: bool
    """Whether 0 means none."""

    @property
    def frame(self) -> int:
        return getattr(self.holder, self.setting)

    @property
    def label(self) -> str:
        return self.holder.bl_rna.properties[self.setting].name


def named_frames(shared: ObjectSettings) -> Iterator[NamedFrame]:
    """Yields the frames that an object and its cues name, and its Frame as a mark."""
    if shared.kind != NO_KIND:
        yield NamedFrame(shared, "frame_start", False)
    yield from (NamedFrame(cue, "frame", False) for cue in shared.cues if cue.when == "FRAME")
    groups = (group for group in shared.groups() if "hit_frame" in group.bl_rna.properties)
    optional = [NamedFrame(group, "hit_frame", True) for group in groups]
    optional += NamedFrame(shared, "destroy_frame", True), NamedFrame(shared.mark, "frame", True)
    yield from (named for named in optional if named.frame)
