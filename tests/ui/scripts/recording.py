"""Drives a walker and a grid mover from the keyboard, in a window that is slower than real time."""

from window import *

from support import *


def drive(obj, *spells):
    """Holds each set of keys for some frames, and returns where the object was shown on each frame."""
    scene, shown = window().scene, {}
    select(obj)
    bpy.ops.playbake.record("INVOKE_DEFAULT")
    for held, frames in spells:
        until = scene.frame_current + frames
        for name in held:
            event(name, "PRESS")
        while scene.frame_current < until:
            yield 0.02
            shown[scene.frame_current] = np.array(obj.matrix_world.translation)
        for name in held:
            event(name, "RELEASE")
    yield 0.3
    screenshot("recording")
    return shown


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    floor(size=60)
    walker = behave(box("Walker", (0, 0, 0.5)), "WALKER")
    mover = behave(box("Mover", (-9, 0, 0.5)), "GRID", move_time=0.25)
    look((0, -18, 14), (0, 4, 0))
    before = state()
    go(30)
    yield from drive(walker, (["W"], 12))
    yield from press("ESC")
    yield 0.5
    assert window().scene.frame_current == 30
    assert state() == before

    shown = yield from drive(walker, (["W"], 12), (["UP_ARROW", "D"], 18), (["SPACE"], 2), ([], 24))
    yield from press("RET")
    yield 1
    assert max(place[0] for place in shown.values()) > 1
    assert max(place[2] for place in shown.values()) > 1.2
    # The picture lags by at most one step of the walker's clock.
    assert path(walker, shown) == near(list(shown.values()), 5 / 30)
    assert where(walker, 250) == near(shown[max(shown)])
    assert {
        k.interpolation for c in curves(walker) if "playbake" in c.data_path for k in c.keyframe_points
    } == {"CONSTANT"}

    shown = yield from drive(mover, (["D"], 14), (["W"], 14), ([], 14))
    yield from press("RET")
    yield 1
    assert "".join(filter(str.isalpha, mover.playbake.grid.moves)) == "RU"
    assert path(mover, shown) == near(list(shown.values()))
