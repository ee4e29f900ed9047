"""Makes a shot with a preset, a target and Bake. That button stays where it is throughout."""

from window import *

from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 160
    floor(size=30), box("Wall", (0, 3, 1), (4, 0.3, 2)), empty("Goal", (1, 6, 0))
    select(obj := box("Man", (0, 0, 0.9), (0.5, 0.4, 1.8)))
    look((12, -6, 8), (0, 5, 0))
    yield from open_sidebar()
    yield from click_behavior_menu("H")  # Character, whose first letter is the Camera's.
    (before, *_) = yield from buttons()
    assert obj.playbake.walker.use_pathfinding
    for nose in "-Y", "Y":
        yield from click_beside("forward_axis")  # Flip
        assert obj.playbake.forward_axis == nose
    yield from pick("target", "Goal")
    (after, *_) = yield from buttons()
    screenshot("ready")
    assert after == before
    yield from click_bake()
    assert math.dist(where(obj, 160)[:2], (1, 6)) < 0.6
