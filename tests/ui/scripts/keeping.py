"""Duplicates a shot with Shift+D, puts a camera on another, and clears and bakes by clicking."""

from window import *

from support import *


def steps():
    objects = bpy.data.objects
    bpy.data.batch_remove(list(objects))
    select(rocket(target=box("Ship", (0, 30, 5), 4), hit_frame=49, count=3, spread=1, trail_time=1))
    look((40, 22, 15), (0, 15, 5))
    go(30)
    yield from open_sidebar()
    yield from settle()
    yield from click_bake()
    select(objects["Rocket Shot 001"])
    x, y = pixel((0, 15, 5)).round().astype(int)
    yield from hover(x, y)
    yield from press("D", x, y, shift=True)
    yield from press("RET", x, y)
    assert not objects["Rocket Shot 001.001"].playbake.is_generated
    camera = add("Camera", bpy.data.cameras.new("Camera"), (0, -3, 1), parent=objects["Rocket Shot 002"])
    objects["Rocket Trail"].active_material = bpy.data.materials.new("Laser")
    select(objects["Rocket"])
    yield from settle()
    screenshot("outdated")
    yield from click_clear()
    screenshot("cleared")
    shown = sorted(obj.name for obj in objects if obj.visible_get())
    assert shown == ["Camera", "Rocket", "Rocket Shot 001.001", "Ship"], shown
    yield from settle()
    yield from click_bake()
    assert (
        where(camera, 60) == near(where(camera, 49))
        and objects["Rocket Trail"].active_material.name == "Laser"
    )
    select(add("Glow", bpy.data.lights.new("Glow", "POINT"), parent=objects["Rocket"]))
    yield from settle()
    screenshot("light")
