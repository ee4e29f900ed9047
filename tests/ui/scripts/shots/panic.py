"""A shell lands in a square, and a mixed crowd scatters."""

from window import *

from playbake.examples import Kit, parts
from playbake.examples.models import runner
from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 170
    kit = Kit(window().scene, "Town")
    kit.model("Ground", parts.box("Grass", (0, 0, -0.52), (90, 90, 1)))
    square = kit.model("Square", parts.box("Rock", (0, 0, -0.05), (14, 14, 0.1)))
    places = (-11, 4), (-5, 11), (5, 11), (11, 4)
    kit.model("Houses", *(parts.box("Clay", (x, y, 2), (6, 6, 4)) for x, y in places))
    people = [runner(kit, "Blue", (-3, -5, 0))]
    people.append(runner(kit, "Red", (3, -5, 0), like=people[0]))
    people[1].scale = (0.7,) * 3
    kit.add("Stall", None, (0, 2, 0))
    shell = kit.model("Shell", parts.ball("Dark", (0, 0, 0), (0.4,) * 3), at=(1, -14, 30))
    kit.film((2, -24, 13), (0, 0, 0), (0.4, 0.6, 0.9))
    look((2, -34, 22), (6, 0, 0))
    yield from open_sidebar()
    yield from close_scene_panel()
    select(shell)
    yield from click_behavior_menu("T")
    yield from scroll_to("on_hit", -1)
    yield from under("Trail and Effects", add_explosion(), enter("size", 5))
    for each in people:
        select(each)
        yield from click_behavior_menu("H")
        yield from pick("target", "Stall")
        yield from under("Pace and Crowds", enter("scatter", 6))
    select(*people)
    yield from add_cue(2)
    yield from click(region("UI").x + 100, (yield from buttons())[1][0])  # The list's first line.
    select(*people, square)
    yield from more(1)  # Add Crowd
    screenshot("dialog")
    yield from press("RET")
    yield from settle()
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("panic.blend").absolute()), copy=True)

    result = module().simulate()
    crowd = [obj for obj in bpy.data.objects if obj.playbake.kind == "WALKER"]
    blast = events(result, "HIT")[0]
    assert shell.playbake.throw.on_hit == "VANISH"
    assert len(crowd) == 22 and len({event.frame for event in events(result, "CUE")}) > 15
    assert min(math.dist(where(obj, 170), blast.point) for obj in crowd) > 8


def add_explosion():
    yield from choose(region("UI").x + 242, (yield from find("effect")), 0)
