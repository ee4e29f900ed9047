"""Keys, duplicates and parents by the keyboard while a throw is baked, and takes that back."""

from window import *

from support import *


def type_in(*kinds, **modifiers):
    yield from hover(*pixel((5, 0, 8)))
    for kind in kinds:
        yield from press(kind, **modifiers)
    yield from settle()


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    objects, frames = bpy.data.objects, range(1, 21)
    for name in "Ball", "Twin":
        key(sphere(name, radius=0.5), "location", {1: (0, 0, 0), 20: (2, 0, 3), 50: (0, 5, 0)}, "BEZIER")
    select(behave(objects["Ball"], "THROW", frame_start=20, velocity=(8, 0, 5), lifetime=1))
    behave(objects["Ball"], ignore=collection("Aside", objects["Twin"], box("Lamp", (9, 2, 4), 0.3)))
    look((3, -22, 7), (6, 0, 3))
    yield from open_sidebar()
    yield from click_bake()
    baked = path(objects["Ball"], frames)

    select(objects["Ball"], objects["Twin"])
    go(8)
    bpy.ops.ed.undo_push()
    yield from type_in("G", "Z")
    event("TWO", "PRESS", unicode="2")
    yield from type_in("RET", "I", "RIGHT_ARROW")
    screenshot("keyed")
    assert path(objects["Ball"], frames) == near(path(objects["Twin"], frames), 2e-3)
    assert where(objects["Ball"], 8) == near(baked[7] + (0, 0, 2))
    yield from type_in("Z", "Z", ctrl=True)  # The change of frame, and the key.
    objects = bpy.data.objects
    assert path(objects["Ball"], frames) == near(baked)

    select(objects["Ball"])
    yield from type_in("D", alt=True)
    yield from type_in("RET")
    assert objects["Ball.001"].animation_data.action != objects["Ball"].animation_data.action

    go(60)
    select(objects["Ball"], objects["Lamp"])
    yield from type_in("P", ctrl=True)
    yield from press("RET")  # Object, which is under the pointer.
    yield from settle()
    assert (objects["Lamp"].parent.name, matrix(objects["Lamp"], 40).to_scale()[:]) == (
        "Ball",
        near((1, 1, 1)),
    )
    yield from settle()
    screenshot("parented")
