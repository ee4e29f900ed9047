"""The preview and Add Mark in a window that redraws slowly, as during playback of a heavy scene."""

import time

from benchmarks import shots
from window import *

from support import *

REDRAW = 0.2


def forecast_now():
    return module(".ui.preview").forecast(window().scene)


def job():
    return module(".ui.operators.jobs").running()


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.playbake.preview = "OFF"
    select(*shots.defended(2), behave(box("Cart", (20, 0, -14)), "WALKER"))
    look((70, 30, 40), (0, 30, 0))
    yield from settle()
    drag_on = bpy.types.SpaceView3D.draw_handler_add(lambda: time.sleep(REDRAW), (), "WINDOW", "POST_VIEW")
    with bpy.context.temp_override(window=window(), area=area()):
        bpy.ops.screen.animation_play()
    window().scene.playbake.preview = "ALL"
    while not forecast_now().drafts:
        assert not forecast_now().shown
        yield 0.01
    assert (forecast_now().shown, forecast_now().status[:18]) == ([], "Playbake: updating")
    with bpy.context.temp_override(window=window(), area=area()):
        bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=1)
    screenshot("drafts")
    while forecast_now().is_stale:
        yield 0.01
    assert (len(forecast_now().shown), window().screen.is_animation_playing) == (82, True)
    bpy.types.SpaceView3D.draw_handler_remove(drag_on, "WINDOW")
    with bpy.context.temp_override(window=window(), area=area()):
        bpy.ops.screen.animation_cancel()
    yield from settle()
    screenshot("done")

    # While Add Mark finds a long path the window goes on, and Esc stops it.
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 20_000
    floor()
    select(walker := behave(box("Cart", (0, 0, 0.5)), "WALKER", steer=0.2))
    with bpy.context.temp_override(window=window(), area=area()):
        assert bpy.ops.playbake.add_mark("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
    yield 0.3
    assert job().status.startswith("Finding the path")
    yield from press("ESC")
    yield 0.5
    assert (job(), len(bpy.data.objects)) == (None, 2)

    # Once the preview has the path, it is done at once.
    window().scene.frame_end = 1000
    go(30)
    yield from settle()
    with bpy.context.temp_override(window=window(), area=area()):
        assert bpy.ops.playbake.add_mark("INVOKE_DEFAULT") == {"FINISHED"}
    assert (bpy.context.object.playbake.mark.frame, walker.playbake.walker.control) == (30, "ROUTE")
