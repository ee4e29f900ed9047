"""The rows of the benchmark that need a real window. `run.py` starts this."""

import time

import shots
import stages
from timing import best, row, storing
from window import *

from playbake.ui import preview
from support import *

FRACTION = float(os.environ["PLAYBAKE_FRACTION"])


def begin(frames):
    """With no graphics card, whatever Blender itself draws would drown what is measured."""
    stages.begin(frames, 0)
    yield 0.5
    bpy.context.preferences.system.viewport_aa = "OFF"
    overlay = area().spaces.active.overlay
    overlay.show_floor = overlay.show_axis_x = overlay.show_axis_y = False


def timed(work, times):
    def run(*arguments):
        began = time.perf_counter()
        result = work(*arguments)
        times.append(time.perf_counter() - began)
        return result

    return run


def stalls(name, fill, unit):
    """Times each slice, after an edit that leaves nothing of the last result."""
    yield from begin(250)
    area().spaces.active.show_object_viewport_mesh = False
    select(*fill(FRACTION))
    yield from settle()
    window().scene.frame_end -= 1
    bpy.context.view_layer.update()
    slices, refresh = [], preview.refresh
    preview.refresh = timed(refresh, slices)
    yield from settle()
    preview.refresh = refresh
    row(f"the median slice, {name}", np.median(slices), unit, "the floor")
    row(f"the longest of {len(slices)}", max(slices), unit, "the floor")


def playing():
    for frame in range(2, 42):
        go(frame)
        bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=1)


def ghosts():
    yield from begin(240)
    floor()
    stages.throws(len(shots.some(200, FRACTION)), 240)
    scene, times = window().scene, []
    scene.playbake.preview = "ALL"
    look((0, -420, 260), (0, 0, 0))
    for scene.playbake.use_ghosts in True, False:
        yield from settle()
        revision = preview.forecast(scene).revision
        times.append(best(lambda: playing, 3) / 40)
        yield from settle()
        assert preview.forecast(scene).revision == revision
    row("a frame of playback with 200 ghosts", *times, "without")


def steps():
    unit = best(lambda: storing(round(1000 * FRACTION), 240), 3)
    row(f"the floor, in Blender {bpy.app.version_string}", unit, unit, "the floor")
    yield from stalls("40 missiles and a turret", shots.defended, unit)
    yield from stalls("1,000 swaying instances", shots.meadow, unit)
    yield from stalls("20,000 objects", shots.city, unit)
    yield from ghosts()
