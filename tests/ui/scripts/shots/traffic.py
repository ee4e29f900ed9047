"""Two cars race over rough ground and jump a ramp, and sixty people share a crossing with three vehicles."""

from cars import *
from window import *

from playbake.examples import kit as parts
from playbake.examples.models import runner


def jeep(kit, name, color, at, heading=0):
    shapes = (
        parts.box(color, (0, 0, 0.68), (1.5, 4, 0.6)),
        parts.box("Dark", (0, -0.5, 1.22), (1.35, 1.9, 0.5)),
    )
    body = kit.model(name, *shapes, at=at, degrees=(0, 0, heading))
    for side, hub in HUBS.items():
        wheel = tire(f"{name} {side}", (*hub, RADIUS), parent=body)
        wheel.data.materials.append(body.data.materials[1])
        box(f"{name} {side} Spoke", size=(0.26, 0.1, 0.5), parent=wheel)
    return body


def bumps(x, y):
    return 0.09 * (math.sin(0.9 * x + 0.5 * y) + math.sin(1.1 * y)) * min(max((30 - x) / 8, 0), 1)


def begin(name, frames):
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = frames
    return parts.Kit(window().scene, name)


def finish(name, objects, sizes):
    select(*objects)
    yield from click_bake()
    screenshot(name)
    bpy.ops.wm.save_as_mainfile(filepath=str(Path(f"{name}.blend").absolute()), copy=True)
    result = module().simulate()
    assert not result.warnings and not touches(result, sizes), result.warnings
    return result


def race():
    kit = begin("Rally", 230)
    kit.model(
        "Land", parts.land("Sand", (150, 150, 1), 200, lambda x, y: bumps(x + 50, y + 30)), at=(50, 30, 0)
    )
    kit.model("Ramp", parts.box("Rock", (0, 0, 0), (6.4, 10, 0.2)), at=(49, 48, 0.6), degrees=(0, -14, 0))
    kit.film((30, 20, 8), (45, 48, 1), (0.4, 0.6, 0.9))
    look((20, -30, 50), (40, 35, 0))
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
    yield from under("Vehicle or Animal", enter("lean", 6), shown("vehicle"))
    result = yield from finish("race", racers, dict.fromkeys(("Red", "Blue"), CAR))
    assert all(result.tracks[racer.name].locations[:, 2].max() > 1.8 for racer in racers)


def shown(name):
    yield from settle()
    screenshot(name)


def crossing():
    kit = begin("Town", 600)
    kit.model("Road", parts.box("Rock", (0, 0, -0.5), (140, 140, 1)))
    square = kit.model("Pavement", parts.box("Sand", (-10, 0, 0.01), (9, 22, 0.02)))
    walker = runner(kit, "Red", (-6, -13, 0))
    kit.add("Market", None, (13, 0, 0))
    kit.film((12, -24, 14), (0, 0, 0), (0.4, 0.6, 0.9))
    look((10, -40, 35), (6, 0, 0))
    vehicles = []
    for name, heading, distance in ("Van", 0, 42), ("Taxi", 180, 55), ("Truck", 90, 45):
        start, goal = (np.exp(1j * math.radians(heading)) * complex(1.7, y) for y in (-distance, 50))
        vehicles.append(jeep(kit, name, "Blue", (start.real, start.imag, 0), heading))
        kit.add(f"{name} Goal", None, (goal.real, goal.imag, 0))
        select(vehicles[-1])
        yield from click_behavior_menu("V")
        yield from pick("target", f"{name} Goal")
    select(walker)
    yield from click_behavior_menu("H")
    yield from pick("target", "Market")
    yield from under("Pace and Crowds", enter("scatter", 8))
    select(walker, square)
    bpy.context.window_manager.operator_properties_last("playbake.add_crowd").count = 59
    yield from click(region("UI").x + 100, (yield from buttons())[-3][0])
    screenshot("dialog")
    yield from press("RET")
    yield from settle()
    people = [obj for obj in bpy.data.objects if obj.playbake.kind == "WALKER" and obj not in vehicles]
    sizes = {obj.name: CAR for obj in vehicles} | {obj.name: MAN for obj in people}
    result = yield from finish("crossing", [*people, *vehicles], sizes)
    assert len(people) == 60 and {obj.name for obj in vehicles} < {
        each.object for each in events(result, "ARRIVE")
    }


def steps():
    yield from open_sidebar()
    yield from close_scene_panel()
    yield from race()
    yield from crossing()
