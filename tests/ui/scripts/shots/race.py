"""Two cars race over rough ground, lean through a bend and jump a ramp."""

from cars import *
from window import *

from playbake.examples import Kit, parts


def bumps(x, y):
    return 0.09 * (math.sin(0.9 * x + 0.5 * y) + math.sin(1.1 * y)) * min(max((30 - x) / 8, 0), 1)


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 230
    kit = Kit(window().scene, "Rally")
    kit.model(
        "Land", parts.land("Sand", (150, 150, 1), 200, lambda x, y: bumps(x + 50, y + 30)), at=(50, 30, 0)
    )
    kit.model("Ramp", parts.box("Rock", (0, 0, 0), (6.4, 10, 0.2)), at=(49, 48, 0.6), degrees=(0, -14, 0))
    kit.film((30, 20, 8), (45, 48, 1), (0.4, 0.6, 0.9))
    look((20, -30, 50), (40, 35, 0))
    yield from open_sidebar()
    yield from close_scene_panel()
    racers = []
    for name, color, lane, speed in ("Red", "Red", -1.7, 17), ("Blue", "Blue", 1.7, 15):
        racers.append(racer := jeep(kit, name, color, (lane, 0, bumps(lane, 0))))
        bend = [(0, 0), (0, 22), (7.6, 40.4), (26, 48), (46, 48), (115, 48)]
        sides = [(1, 0), (1, 0), (0.7, -0.7), (0, -1), (0, -1), (0, -1)]
        line = bezier(f"{name} Line", np.insert(np.add(bend, np.multiply(sides, lane)), 2, 0, axis=1))
        collection(f"{name} Route", line)
        select(racer)
        yield from click_behavior_menu("V")
        yield from scroll_to("control", 1)
        yield from pick("route", f"{name} Route")
        yield from enter("speed", speed)
    yield from under("Vehicle or Animal", enter("lean", 6))
    select(*racers)
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("race.blend").absolute()), copy=True)

    result = module().simulate()
    assert not result.warnings and not touches(result, {"Red": CAR, "Blue": CAR}), result.warnings
    assert all(result.tracks[racer.name].locations[:, 2].max() > 1.8 for racer in racers)
