"""Bakes a stone, drags a handle in the Graph Editor, moves the wall and bakes again, by clicking."""

from pathlib import Path

from window import *

from support import *


def graph_editor():
    """Splits off the lower part of the 3D view, and returns it."""
    before = set(window().screen.areas)
    bpy.ops.screen.area_split(direction="HORIZONTAL", factor=0.3)
    yield 0.5
    (editor,) = set(window().screen.areas) - before
    editor.type = "GRAPH_EDITOR"
    editor.spaces.active.show_region_ui = False
    yield 0.5
    return editor


def choose(name, letter):
    at = region("UI").x + 160, (yield from find(name))
    yield from click(*at)
    yield from press(letter, *at)
    yield from settle()


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    floor(size=120)
    wall = box("Wall", (0, 30, 3), (12, 1, 6))
    box("Catapult", (0, -1, 0.6), (1.5, 3, 1.2))
    select(stone := sphere("Stone", (0, 0, 2), 0.5))
    look((52, 15, 12), (0, 22, 6))
    yield from open_sidebar()
    yield from click_behavior_menu("T")
    assert (stone.playbake.kind, stone.playbake.key_tolerance) == ("THROW", near(1e-3, 1e-4))
    yield from choose("launch", "T")
    yield from pick("target", "Wall")
    yield from enter("hit_frame", 49)
    yield from choose("on_hit", "S")
    yield from open_panel(4)
    yield from enter("trail_time_in_frames", 24)
    yield from click_bake()
    plain = where(stone, 25)
    (height,) = (curve for curve in curves(stone) if (curve.data_path, curve.array_index) == ("location", 2))
    assert len(height.keyframe_points) == 2

    editor = yield from graph_editor()
    view = next(each for each in editor.regions if each.type == "WINDOW")
    for curve in curves(stone):
        curve.hide = curve != height
    middle = view.x + view.width // 2, view.y + view.height // 2
    yield from hover(*middle)
    yield from press("A", *middle)
    yield from press("HOME", *middle)
    yield 1
    handle = np.add(view.view2d.view_to_region(*height.keyframe_points[0].handle_right), (view.x, view.y))
    yield from click(*handle)
    yield from drag(handle, handle + np.array([0, 70]))
    screenshot("dragged")
    lifted = where(stone, 25)[2] - plain[2]
    assert lifted > 0.5, lifted

    yield from click(*pixel((6, 30, 5)))
    x, y = pixel((0, 15, 12)).round().astype(int)
    yield from hover(x, y)
    for kind in "G", "Y", "NUMPAD_6", "RET":
        event(kind, "PRESS", x, y, **({"unicode": "6"} if kind == "NUMPAD_6" else {}))
        event(kind, "RELEASE", x, y)
        yield 0.3
    assert wall.location.y == 36
    yield from click(*pixel(where(stone, 25)))
    yield from settle()
    screenshot("outdated")
    yield from click_bake()
    go(30)
    yield from settle()
    screenshot("baked")
    assert where(stone, 49)[1] == near(35, 0.05)
    assert "Stone Trail" in bpy.data.objects
    polished = where(stone, 25)
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("polished.blend").absolute()), copy=True)
    bpy.ops.playbake.clear_polish()
    assert polished - where(stone, 25) == near((0, 0, lifted), 2e-3)
    stone.playbake.use_lock = True
    yield from settle()
    screenshot("locked")
