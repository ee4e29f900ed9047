"""The salvo example drops to a tenth of its speed for the hit, while the camera goes on in real time."""

from window import *

from support import *

PLAYHEAD = 804, 73  # The Timeline's field for the current frame.
DIGITS = "ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"


def type_in(at, *texts):
    """Clicks a field, and types into it and those after it."""
    yield from click(*at)
    for number, text in enumerate(texts, 1):
        yield from press("A", *at, ctrl=True)
        for letter in str(text):
            event("A", "PRESS", *at, unicode=letter)
        yield 0.3
        yield from press("TAB" if number < len(texts) else "RET", *at)
    yield 0.5


def key_camera(*move):
    """Moves the selected camera with G, and keys it with I."""
    yield from hover(300, 300)
    yield from press("G", 300, 300)
    for distance in move:
        for digit in str(distance):
            event(DIGITS[int(digit)], "PRESS", 300, 300, unicode=digit)
        yield from press("TAB", 300, 300)
    yield from press("RET", 300, 300)
    yield from press("I", 300, 300)
    yield from settle()


def steps():
    yield from open_sidebar()
    yield from choose(region("UI").x + 100, (yield from find("use_markers")) - 71, 0)
    scene = window().scene
    yield from click(region("UI").x + 80, (yield from find("use_markers")) - 26)
    yield from close_scene_panel()
    missile, ship = scene.objects["Missile"], scene.objects["Ship"]
    before = path(missile, [60, 91, 97]), where(ship, 103)
    go(1)

    yield from hover(300, 300)
    yield from press("F3", 300, 300)
    for letter in "Select Active Camera":
        event("A", "PRESS", 300, 300, unicode=letter)
    yield 0.5
    yield from press("RET", 300, 300)
    yield from key_camera(0)
    yield from type_in(PLAYHEAD, 200)
    yield from key_camera(14, 72, 3)
    dolly = keys_of(scene.camera)
    assert len(dolly["location", 1][-1]) == 2

    yield from type_in(PLAYHEAD, 97)
    yield from click(region("UI").x + 100, (yield from find("destroy_frame")) - 88)
    row = (yield from find("time_scale")) - 26
    yield from click(region("UI").x + 80, row)
    left = region("UI").x
    yield from type_in((left + 10, row - 62), 0.1)
    yield from click(left - 40, row - 119)  # Cameras
    screenshot("dialog")
    yield from click(left + 25, row - 145)
    yield from settle()
    screenshot("slowed")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("slowing.blend").absolute()), copy=True)
    assert (scene.frame_end, missile.playbake.missile.hit_frame, keys_of(scene.camera)) == (216, 133, dolly)
    assert path(missile, [60, 91, 133]) == near(before[0], 0.01)
    assert where(ship, 175) == near(before[1])
    assert not module(".ui.preview").forecast(scene).outdated_bakes

    yield from type_in(PLAYHEAD, 1)
    yield from click(left + 180, row)
    screenshot("shift")
    yield from press("RET", left + 180, row)
    yield from settle()
    assert (window().scene.frame_end, missile.playbake.missile.hit_frame) == (240, 157)
    yield from hover(300, 300)
    for end in 216, 216, 144:  # One step is the playhead's.
        yield from press("Z", 300, 300, ctrl=True)
        yield from settle()
        assert window().scene.frame_end == end
    assert path(bpy.data.objects["Missile"], [60, 91, 97]) == near(before[0], 1e-6)
