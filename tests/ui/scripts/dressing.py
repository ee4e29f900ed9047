"""Gives a missile a trail and an explosion by clicking, and bakes."""

from window import *

from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    select(obj := rocket(target=box("Ship", (0, 30, 5), 4), hit_frame=49, weave=1))
    look((40, 22, 5), (0, 22, 5))
    go(52)
    yield from open_sidebar()
    yield from open_panel(4)
    yield from enter("trail_time_in_frames", 24)
    y = yield from find("effect")
    yield from click(x := region("UI").x + 242, y)
    yield from press("E", x, y)
    yield from settle()
    assert obj.playbake.effect.name == "Explosion"
    x, y = pixel(predicted(obj, 40)).round().astype(int)
    assert screenshot("previewed")[y - 4 : y + 5, x].min(axis=1).max() > 0.6
    yield from click_bake()
    screenshot("baked")
    assert sorted(bpy.data.collections["Rocket Effects"].objects.keys()) == [
        "Rocket Effect 001",
        "Rocket Trail",
    ]


def predicted(obj, frame):
    return module().simulate([obj]).tracks[obj.name].locations[frame - 1]
