"""Picks a gun's bones by clicking, and bakes."""

from window import *

from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    select(ship := behave(warship(), "TURRET", target=empty("Mark", (4, 9, 4))))
    look((16, -4, 9), (2, 4, 1))
    go(60)
    yield from open_sidebar()
    yield from open_panel(0)
    yield from pick("yaw_bone", "Yaw")
    yield from pick("pitch_bone", "Pitch")
    assert (ship.playbake.turret.yaw_bone, ship.playbake.turret.pitch_bone) == ("Yaw 0", "Pitch 0")
    screenshot("picked")
    yield from click_bake()
    barrel = ship.pose.bones["Pitch 0"]
    assert degrees_between(barrel.vector, Vector((4, 9, 4)) - barrel.head) < 0.1
