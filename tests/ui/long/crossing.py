"""Sixty people share a crossing with three vehicles."""

from cars import *
from window import *

from playbake.examples import Kit, parts
from playbake.examples.models import runner


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 600
    kit = Kit(window().scene, "Town")
    kit.model("Road", parts.box("Rock", (0, 0, -0.5), (140, 140, 1)))
    square = kit.model("Pavement", parts.box("Sand", (-10, 0, 0.01), (9, 22, 0.02)))
    walker = runner(kit, "Red", (-6, -13, 0))
    kit.add("Market", None, (13, 0, 0))
    kit.film((12, -24, 14), (0, 0, 0), (0.4, 0.6, 0.9))
    look((10, -40, 35), (6, 0, 0))
    yield from open_sidebar()
    yield from close_scene_panel()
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
    yield from more(1)  # Add Crowd
    screenshot("dialog")
    yield from press("RET")
    yield from settle()
    people = [obj for obj in bpy.data.objects if obj.playbake.kind == "WALKER" and obj not in vehicles]
    sizes = {obj.name: CAR for obj in vehicles} | {obj.name: MAN for obj in people}
    select(*people, *vehicles)
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("crossing.blend").absolute()), copy=True)

    result = module().simulate()
    assert not result.warnings and not touches(result, sizes), result.warnings
    assert len(people) == 60 and {obj.name for obj in vehicles} < {
        each.object for each in events(result, "ARRIVE")
    }
