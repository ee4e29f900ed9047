"""Adds a throw by clicking, drags a wall into its way, pulls its handle, and bakes it."""

from window import *

from support import *


def marked(point, name):
    """Whether the contact's orange is drawn at a point of the scene."""
    x, y = pixel(point).astype(int)
    patch = screenshot(name)[y - 5 : y + 6, x - 5 : x + 6]
    return (np.abs(patch - module(".ui.sketches.ink").Ink.CONTACT.value[0]).max(axis=2) < 0.12).sum() > 8


def contact():
    return module(".ui.preview").forecast(window().scene).sketches["Ball"].events[0].point


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    obstacle, thrown = box("Wall", (10.5, 0, 2), (1, 6, 8)), sphere("Ball", (0, 0, 1.5), 0.5)
    select(thrown)
    look((3, -22, 7), (9, 0, 2))
    yield from open_sidebar()
    yield from click_behavior_menu("T")
    assert thrown.playbake.kind == "THROW"
    behave(thrown, velocity=(10, 0, 5), collision_shape="SPHERE")
    yield from settle()
    assert marked((10, 0, 1.823), "predicted")

    select(obstacle)
    yield from hover(*pixel(obstacle.location))
    for letter in "G", "X":
        yield from press(letter, *pixel(obstacle.location))
    yield from hover(*pixel((7.5, 0, 2)))
    yield from settle()
    assert window().modal_operators
    moved = contact()
    assert (moved[0], moved[0]) == (near(obstacle.location.x - 0.5), near(7, 0.2))
    assert marked(moved, "dragging")
    assert not marked((10, 0, 1.823), "dragging")
    yield from press("RET")

    area().spaces.active.overlay.show_overlays = False
    yield from settle()
    assert not marked(moved, "no overlays")
    area().spaces.active.overlay.show_overlays = True
    select(thrown)
    yield from settle()
    yield from drag(pixel((2.5, 0, 2.75)), pixel((2.5, 0, 3.25)))
    assert thrown.playbake.throw.velocity[:] == near((10, 0, 7), 0.6)

    predicted = contact()
    yield from click_bake()
    assert np.linalg.norm(where(thrown, 100) - predicted) == near(0.5)
    yield from settle()
    screenshot("baked")
    yield from press("Z", ctrl=True)
    yield from settle()
    assert not bpy.data.objects["Ball"].animation_data
    assert contact() == near(predicted)

    bpy.ops.wm.window_new_main()
    yield 1
    bpy.data.objects.remove(bpy.data.objects["Wall"])
    yield from settle()
    bpy.ops.preferences.addon_disable(module=module().__name__)
    bpy.data.objects["Ball"].location.x += 1
    yield 1
