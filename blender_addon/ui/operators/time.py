"""The Retime and Shift Time operators."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from ... import retiming, wording
from ...motion.work import Work
from ...retiming import Moved, Span
from ...scene.animation.timing import frame_rate
from ...scene.read.scene_values import MOST_SCALE
from ...scene.records import plain
from ...scene.shot.mover import Remark
from ...scene.shot.timelines import LAST_FRAME
from .bake import report_bake
from .jobs import Sliced, running

_FRAME: Any = {"min": -LAST_FRAME, "max": LAST_FRAME, "options": {"SKIP_SAVE"}}
_REACH = 0.25  # Seconds to either side of the playhead that Retime offers to slow.
_RAMP = 4  # The frames that it offers to ease over.
_REMARKS = {
    Remark.LINKED: ("WARNING", "Could not move {}: linked from another file"),
    Remark.ELSEWHERE: ("WARNING", "Could not move {}: in use in another scene"),
    Remark.OWN_CLOCK: (
        "WARNING",
        "Could not move {}: timed by a cache, a driver, a file or the scene's frame",
    ),
    Remark.SIMULATED: ("WARNING", "Blender simulates {} anew, which may turn out otherwise"),
    Remark.FLATTENED: (
        "WARNING",
        "Turned the F-curve modifiers of {} into keys, and kept the action as it was in the file",
    ),
    Remark.COPIED: ("INFO", "Moved a copy of the action of {}, since something else needs the original"),
}


class _Moving(Sliced):
    """A button asks for the numbers first, and then works in slices."""

    verb = "Moving the shot"
    noun = "the move"
    _has_asked = False

    @classmethod
    def lacks(cls, context: Any) -> str:
        return "A bake is under way" if running() else ""

    def fill_in(self, scene: Any) -> None:
        """Sets the frames that the caller has not, from the preview range or the playhead."""
        raise NotImplementedError

    def invoke(self, context: Any, event: Any) -> Any:
        self.fill_in(context.scene)
        if bpy.app.background:
            return self.execute(context)
        self._has_asked = True
        return context.window_manager.invoke_props_dialog(self)

    def execute(self, context: Any) -> Any:
        has_asked, self._has_asked = self._has_asked, False
        return super().invoke(context, None) if has_asked else super().execute(context)

    def tell(self, context: Any, done: Moved, summary: str) -> None:
        """The summary comes last if all is well, since Blender shows only the last report."""
        if done.result:
            report_bake(self, context, done.result)
        self.report({"INFO"}, summary)
        if done.rounded:
            self.report(
                {"INFO"}, f"{summary}, and rounded the named frames of {wording.listed(done.rounded)}"
            )
        for remark, (kind, text) in reversed(_REMARKS.items()):
            if names := sorted(set(done.remarks.get(remark, ()))):
                self.report({kind}, text.format(wording.listed(names)))  # type: ignore[arg-type]
        if done.shared:
            self.report(
                {"WARNING"}, f"Objects that are in {wording.listed(done.shared)} too have moved there"
            )


class PLAYBAKE_OT_retime(_Moving):
    """Play part of the shot at another speed, and move all keys, strips, markers and named frames to match"""

    bl_idname = "playbake.retime"
    bl_label = "Retime"

    start: IntProperty(name="Start", description="First frame of what changes its speed", **_FRAME)
    end: IntProperty(name="End", description="Last frame of what changes its speed", **_FRAME)
    speed: FloatProperty(
        name="Speed",
        description="How fast that part plays, where 1 is as it does now",
        default=0.25,
        min=0,
        max=MOST_SCALE,
        soft_min=0.01,
        soft_max=4,
        precision=3,
    )
    ramp: IntProperty(
        name="Ramp",
        description="Frames over which the speed eases in after the start, and out before the end",
        min=0,
        soft_max=48,
    )
    use_cameras: BoolProperty(
        name="Cameras",
        description="Retime the cameras too. Without this they go on in real time",
        default=True,
    )

    def fill_in(self, scene: Any) -> None:
        self._fill_in_span(scene)
        if not self.properties.is_property_set("ramp"):
            self.ramp = max(min(_RAMP, (self.end - self.start) // 3), 0)

    def _fill_in_span(self, scene: Any) -> None:
        reach = max(round(frame_rate(scene).frame_count(_REACH)), 1)
        frames = max(scene.frame_current - reach, scene.frame_start), scene.frame_current + reach
        if scene.use_preview_range:
            frames = scene.frame_preview_start, scene.frame_preview_end
        for name, frame in zip(("start", "end"), frames, strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)

    def _span(self) -> Span:
        return Span.fitted(self.start, self.end, plain(self.speed), self.ramp)

    def work(self, context: Any, is_interactive: bool) -> Work[Moved]:
        self._fill_in_span(context.scene)
        return retiming.retiming(context.scene, self._span(), self.use_cameras)

    def conclude(self, context: Any, result: Moved) -> None:
        span = self._span()
        summary = (
            f"Frames {span.start} to {span.end} now play until {span.end + span.added}, at {span.speed:.3g}"
        )
        if not span.added:
            summary = "Nothing has moved, since that Speed makes no difference of a whole frame"
        elif span.ramp != self.ramp:
            summary += f" with a Ramp of {span.ramp}, the longest that fits"
        self.tell(context, result, summary)


class PLAYBAKE_OT_shift_time(_Moving):
    """Move all keys, strips, markers and named frames earlier or later, and the scene's end with them"""

    bl_idname = "playbake.shift_time"
    bl_label = "Shift Time"

    frames: IntProperty(
        name="Frames",
        description="How much later everything happens. Below 0 it is earlier",
        default=24,
        min=-LAST_FRAME,
        max=LAST_FRAME,
    )
    use_whole_shot: BoolProperty(
        name="Whole Shot", description="Move all of it, whatever the Start", options={"SKIP_SAVE"}
    )
    start: IntProperty(name="Start", description="Frame from which everything moves", **_FRAME)

    def fill_in(self, scene: Any) -> None:
        if not self.properties.is_property_set("start"):
            self.start = scene.frame_preview_start if scene.use_preview_range else scene.frame_current
            self.use_whole_shot = self.start <= scene.frame_start

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split = True
        layout.prop(self, "frames")
        layout.prop(self, "use_whole_shot")
        row = layout.row()
        row.active = not self.use_whole_shot
        row.prop(self, "start")

    def _is_whole(self) -> bool:
        return self.use_whole_shot or not self.properties.is_property_set("start")

    def work(self, context: Any, is_interactive: bool) -> Work[Moved]:
        return retiming.shifting(context.scene, self.frames, -math.inf if self._is_whole() else self.start)

    def conclude(self, context: Any, result: Moved) -> None:
        what = "the shot" if self._is_whole() else f"all from frame {self.start} on"
        way = "later" if self.frames >= 0 else "earlier"
        self.tell(context, result, f"Moved {what} {wording.counted(abs(self.frames), 'frame')} {way}")


CLASSES = PLAYBAKE_OT_retime, PLAYBAKE_OT_shift_time
