"""Goes on working while a slow preview or bake is under way."""

from window import *

from support import *


def underway():
    """Waits until the preview has begun on an edit, and is far from done."""
    yield 0.6
    assert module(".ui.preview").forecast(window().scene).is_stale
    assert len(bpy.data.scenes) == 1


def job():
    return module(".ui.operators.jobs").running()


def start_bake(until=0.1):
    rows = yield from buttons()
    yield from hover(region("UI").x + 80, rows[0][0])
    yield from press("LEFTMOUSE", region("UI").x + 80, rows[0][0])
    while not job() or job().progress < until:
        yield 0.01


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 2000
    floor(size=60)
    box("Spare", (20, 20, 0.5))
    drift(box("Door", (-20, 20, 0.5)), (0.1, 0, 0)).constraints.new("LIMIT_SCALE")
    select(behave(box("Cart", (-5, 0, 0.5)), "WALKER", steer=0.2))
    look((0, -40, 30), (0, 0, 0))
    bpy.ops.ed.undo_push()
    yield from open_sidebar()
    yield from settle()

    for letter in "G", "X":
        yield from press(letter)
    event("THREE", "PRESS", unicode="3")
    yield from press("RET")
    yield from underway()
    screenshot("faded")
    yield from press("Z", ctrl=True)
    yield from underway()
    bpy.data.objects.remove(bpy.data.objects["Door"])
    yield from underway()
    bpy.data.orphans_purge(do_recursive=True)
    bpy.ops.wm.save_as_mainfile(filepath=os.path.abspath("shot.blend"))
    yield from settle()
    assert module(".ui.preview").forecast(window().scene).sketches["Cart"].origin == near((-5, 0, 0.5))

    before = state()
    yield from start_bake(0.2)
    yield 0.3
    screenshot("baking")
    yield from press("X")  # Nothing but Esc gets through.
    yield from press("ESC")
    yield 0.5
    assert (job(), window().modal_operators[:], state()) == (None, [], before)

    yield from start_bake()
    bpy.data.objects.remove(bpy.data.objects["Spare"])
    yield 1
    assert (job(), bpy.data.objects["Cart"].animation_data) == (None, None)

    yield from start_bake()
    while job():
        yield
    yield from settle()
    sliced = keys_of(bpy.data.objects["Cart"])
    yield from press("Z", ctrl=True)
    yield 0.5
    assert not bpy.data.objects["Cart"].animation_data
    if "Spare" in bpy.data.objects:
        bpy.data.objects.remove(bpy.data.objects["Spare"])
    bpy.ops.playbake.bake()
    assert keys_of(bpy.data.objects["Cart"]) == sliced

    yield from start_bake()
    bpy.ops.wm.open_mainfile(filepath=os.path.abspath("shot.blend"))
    yield 0.5
    assert (job(), state()) == (None, before)
    yield from open_sidebar()
    yield from start_bake()
    bpy.ops.preferences.addon_disable(module=module().__name__)
    yield 1
    assert (window().modal_operators[:], state()) == ([], before)
