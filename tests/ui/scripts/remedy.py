"""Clicks the button under a warning, and takes that back."""

from window import *

from support import *


def warnings():
    return module(".ui.preview").forecast(window().scene).sketches["Rocket"].warnings


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    select(behave(box("Rocket", size=0.4), "MISSILE", target=empty("Mark", (90, 20, 0)), max_acceleration=20))
    look((40, -80, 70), (50, 20, 0))
    bpy.ops.ed.undo_push()
    yield from open_sidebar()
    rows = yield from buttons()
    screenshot("warned")
    assert [warning.action for warning in warnings()] == ["Use 45.0 m/s²"]
    yield from click(region("UI").x + 112, rows[1][0])  # The one after Bake.
    yield from settle()
    screenshot("mended")
    assert (bpy.data.objects["Rocket"].playbake.missile.max_acceleration, warnings()) == (45, [])
    yield from press("Z", ctrl=True)
    yield from settle()
    assert (bpy.data.objects["Rocket"].playbake.missile.max_acceleration, len(warnings())) == (20, 1)
