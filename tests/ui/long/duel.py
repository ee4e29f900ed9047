"""Two tanks trade near misses, until one is destroyed on a named frame and smokes."""

from window import *

from playbake.examples import Kit, parts
from support import *


def tank(kit, color, start, end):
    tracks = (parts.box("Dark", (side * 0.8, 0, 0.3), (0.45, 2.8, 0.6)) for side in (-1, 1))
    hull = kit.model(f"{color} Tank", *tracks, parts.box(color, (0, 0, 0.65), (1.5, 2.5, 0.55)))
    kit.animate(hull, {1: start, 200: end}, "LINEAR")
    top = kit.model(
        f"{color} Top", parts.pillar(color, (0, 0, 0.25), 1.2, 0.5, 0.8), at=(0, 0, 0.93), parent=hull
    )
    kit.model("Barrel", parts.cone("Steel", (0, 0.9, 0), (0.16, 1.8, 0.16), 1), at=(0, 0.3, 0.28), parent=top)
    return hull, top


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 200
    kit = Kit(window().scene, "Duel")
    kit.model("Ground", parts.box("Sand", (0, 0, -0.5), (200, 200, 1)))
    blue, blue_top = tank(kit, "Blue", (-7, -6, 0), (-7, 6, 0))
    red, red_top = tank(kit, "Red", (7, -4, 0), (7, 10, 0))
    kit.film((3, -22, 8), (0, 2, 1.5), (0.4, 0.6, 0.9))
    look((3, -30, 14), (4, 2, 0))
    yield from open_sidebar()
    yield from close_scene_panel()
    for top, enemy in (red_top, blue), (blue_top, red):
        select(top)
        yield from click_behavior_menu("N")  # Cannon, whose first letter is the Camera's.
        yield from pick("target", enemy.name)
        timing = [enter("hit_frame", 110)] if top == blue_top else []
        yield from under("Hit or Miss", enter("miss_distance", 1), *timing)
    select(red)
    yield from enter("destroy_frame", 110)
    yield from scroll_to("on_destroy", 1)
    yield from tick("use_wreck_smoke")
    yield from choose(region("UI").x + 242, (yield from find("destroy_effect")), 0)
    select(red, red_top, blue_top)
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("duel.blend").absolute()), copy=True)

    result = module().simulate()
    on_tanks = [hit for hit in events(result, "HIT") if hit.other != "Ground"]
    assert [hit.frame for hit in on_tanks] == [near(110, 0.01)] and len(events(result, "FIRE")) >= 8
    assert max(shot.frame for shot in events(result, "FIRE", red_top.name)) < 110
    assert (red.playbake.on_destroy, red.playbake.use_wreck_smoke) == ("STAY", True)
    assert where(red, 200) == near(where(red, 140)) and red.playbake.destroy_effect and not result.reasons
