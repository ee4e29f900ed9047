"""The Retime and Shift Time operators."""

import math
from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty

from ... import moving, wording
from ...motion.limits import LAST_FRAME
from ...motion.work import Work
from ...moving import MoveReport, Span
from ...scene.animation.timing import frame_rate
from ...scene.read.scene_values import MOST_SCALE
from ...scene.records import plain
from ...scene.shot.remarks import Remark
from .bake import report_bake
from .jobs import Sliced, running

_FRAME: Any = {"min": -LAST_FRAME, "max": LAST_FRAME, "options": {"SKIP_SAVE"}}
_REACH = 0.25  # Seconds to either side of the playhead that Retime offers to slow.
_RAMP = 4  # The frames that it offers to ease over.
_REMARKS = {
    Remark.COPIED: "Moved a copy of the action of {}, since something else needs the original",
    Remark.FLATTENED: "Turned the F-curve modifiers of {} into keys, and kept the old action in the file",
    Remark.SIMULATED: "Blender simulates {} anew, which may turn out otherwise",
    Remark.STRETCHED: "Stretched the locked keys of {}: for finer slow motion, turn off the Lock and bake",
    Remark.CAMERA: "Retimed {} all the same, as a camera with a behavior or with a bake's keys",
    Remark.RUNNING: "Could not move all of {}: a modifier or an extrapolation runs through the Start",
    Remark.IN_EFFECT: "Could not move {}: also part of an effect that restarts",
    Remark.LOCKED: "Could not move {}: turn off the Lock and bake",
    Remark.OWN_CLOCK: "Could not move {}: timed by a cache, a driver, a file or the scene's frame",
    Remark.ELSEWHERE: "Could not move {}: in use in another scene",
    Remark.LINKED: "Could not move all of {}: linked from another file",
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

    def note_bake(self) -> None:
        self.kept = "your edits baked"

    def tell(self, context: Any, done: MoveReport, summary: str) -> None:
        """The summary comes last if all is well, since Blender shows only the last report."""
        if done.result:
            report_bake(self, context, done.result)
        self.report({"INFO"}, summary)
        if done.rounded:
            self.report(
                {"INFO"}, f"{summary}, and rounded the named frames of {wording.listed(done.rounded)}"
            )
        for remark, text in _REMARKS.items():
            if names := sorted(set(done.remarks.get(remark, ()))):
                self.report(
                    {"INFO" if remark is Remark.COPIED else "WARNING"}, text.format(wording.listed(names))
                )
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
        is_set = self.properties.is_property_set
        if is_set("start") != is_set("end"):
            frames = (
                (self.start, self.start + 2 * reach) if is_set("start") else (self.end - 2 * reach, self.end)
            )
        for name, frame in zip(("start", "end"), frames, strict=True):
            if not is_set(name):
                setattr(self, name, frame)

    def _span(self) -> Span:
        return Span.fitted(self.start, self.end, plain(self.speed), self.ramp)

    def work(self, context: Any, is_interactive: bool) -> Work[MoveReport]:
        self._fill_in_span(context.scene)
        return moving.retiming(context.scene, self._span(), self.use_cameras, self.note_bake)

    def conclude(self, context: Any, result: MoveReport) -> None:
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

    def work(self, context: Any, is_interactive: bool) -> Work[MoveReport]:
        start = -math.inf if self._is_whole() else self.start
        return moving.shifting(context.scene, self.frames, start, self.note_bake)

    def conclude(self, context: Any, result: MoveReport) -> None:
        what = "the shot" if self._is_whole() else f"all from frame {self.start} on"
        way = "later" if self.frames >= 0 else "earlier"
        self.tell(context, result, f"Moved {what} {wording.counted(abs(self.frames), 'frame')} {way}")


CLASSES = PLAYBAKE_OT_retime, PLAYBAKE_OT_shift_time
