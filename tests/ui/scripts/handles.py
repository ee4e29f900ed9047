"""Pulls the handles of a missile's speed, a lob's apex, and a turret's range and cone."""

from window import *

from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    gun = behave(box("Turret"), "TURRET", range=8)
    rocket = behave(box("Missile", (-9, 0, 0), 0.4), "MISSILE", target=empty("Mark", (-12, 12, 0)))
    look((0, 3, 30), (0, 3.1, 0))
    select(gun)
    yield from settle()
    screenshot("handles")
    yield from drag(pixel((0, 8.4, 0)), pixel((0, 6.4, 0)))
    assert gun.playbake.turret.range == near(6, 0.2)
    rim, along = 6 * np.array([0.5, 0.866, 0]), np.array([0.866, -0.5, 0])
    yield from drag(pixel(rim + 0.2 * along), pixel(rim + 1.2 * along))
    assert gun.playbake.turret.fov == near(math.radians(60) + 1 / 3, 0.05)
    select(rocket)
    yield from settle()
    yield from drag(pixel((-9, 2.7, 0)), pixel((-9, 4.7, 0)))
    assert rocket.playbake.missile.launch_speed == near(18, 0.6)
    select(thrown := ball((-5, 0, 0), launch="APEX", target=empty("Spot", (5, 0, 0))))
    gun.location.y, rocket.location.y = 50, 50
    look((0, -25, 2), (0, 0, 2))
    yield from settle()
    screenshot("apex")
    yield from drag(pixel((0, 0, 2.3)), pixel((0, 0, 4.3)))
    assert thrown.playbake.throw.apex == near(4, 0.2)
