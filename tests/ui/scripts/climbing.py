"""A walker climbs stairs and stops at a high step. The panel's button takes it over, and Bake keys that."""

from window import *

from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 100
    floor(size=16)
    for number in range(4):
        box("Stair", (0, 3 + 0.15 * number, 0.09 + 0.18 * number), (3, 8 - 0.3 * number, 0.18))
    box("Stage", (0, 5, 0.95), (3, 4, 0.46))
    select(obj := behave(box("Walker", (0, -3, 0.9), (0.6, 0.6, 1.8)), "WALKER", speed=2))
    look((13, -5, 5), (0, 3, 1))
    bpy.ops.ed.undo_push()
    yield from open_sidebar()
    rows = yield from buttons()
    screenshot("stopped")
    yield from click(region("UI").x + 112, rows[1][0])  # The one after Bake.
    yield from settle()
    screenshot("climbs")
    assert obj.playbake.walker.step_height == near(0.5)
    yield from click_bake()
    assert where(obj, 100)[2] == near(1.18 + 0.9)
