"""One fighter chases another through a canyon and shoots it down, and one camera covers it all."""

from window import *

from playbake.examples import Kit, parts
from support import *


def river(y):
    return 45 * math.sin(y / 75)


def canyon(x, y):
    aside = abs(x - river(y)) + 4 * math.sin(y / 9) * math.cos(x / 7)
    return 70 * min(max((aside - 34) / 30, 0), 1) + 1.5 * math.sin(x / 5 + y / 11)


def fighter(kit, name, color, y):
    return kit.model(
        name,
        parts.cone("Steel", (0, 0.5, 0), (1.3, 8, 1.1), 0.15),
        parts.cone(color, (0, -1, 0), (6.5, 4, 0.2), 0.1),
        parts.box(color, (0, -2.8, 0.9), (0.12, 1.1, 1.6), (20, 0, 0)),
        parts.ball("Dark", (0, 1.4, 0.4), (0.6, 1.8, 0.6)),
        at=(river(y), y, 45),
        degrees=(0, 0, -math.degrees(math.atan(river(y + 0.5) - river(y - 0.5)))),
    )


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    scene = window().scene
    scene.frame_end = 230
    kit = Kit(scene, "Dogfight")
    kit.model("Canyon", parts.land("Sand", (500, 1300, 1), 170, canyon))
    prey, chaser = fighter(kit, "Prey", "Red", -190), fighter(kit, "Chaser", "Blue", -235)
    rocket_shape = parts.cone("Steel", (0, 0, 0), (0.3, 2, 0.3), 0.3)
    decoyed = kit.model("First", rocket_shape, at=(-2, 0, -0.6), parent=chaser)
    killer = kit.model("Second", rocket_shape, at=(2, 0, -0.6), parent=chaser)
    flare = kit.model("Flare", parts.ball("Flame", (0, 0, 0), (0.8,) * 3), at=(0, -2, 1), parent=prey)
    kit.collection("Subjects").objects.link(prey)
    kit.film((0, -300, 120), (0, 0, 0), (0.4, 0.6, 0.9))
    look((60, -330, 230), (20, -90, 30))
    yield from open_sidebar()
    yield from close_scene_panel()

    select(chaser)
    yield from click_behavior_menu("A")
    yield from under("Flight Path", scroll_to("guidance", 1))
    yield from pick("target", "Prey")
    select(flare)
    yield from click_behavior_menu("T")
    yield from under("Start", enter("frame_start", 62), tick("hide_before_start"))
    for each, target, leaves, hits in (decoyed, "Flare", 55, 92), (killer, "Prey", 112, 150):
        select(each)
        yield from click_behavior_menu("M")
        yield from pick("target", target)
        yield from enter("hit_frame", hits)
        yield from under("Start", enter("frame_start", leaves))
        yield from under("Trail and Effects", enter("trail_time_in_frames", 24), add_explosion())
    select(prey)
    yield from click_behavior_menu("A")
    for each, y in zip(prey.playbake.missile.route.objects, (-118, 0, 118), strict=True):
        each.location = river(y), y, 45
    yield from under(
        "Health and Damage",
        enter("destroy_frame", 150),
        *(scroll_to("on_destroy", 1) for _ in range(2)),
        tick("use_wreck_smoke"),
    )
    select(chaser)
    yield from more(1)  # Add Follow Camera
    select(camera := scene.camera)
    yield from pick("subjects", "Subjects")
    yield from under("Move and Frame", enter("shake", 2))
    go(100)
    yield from settle()
    screenshot("preview")
    select(camera, decoyed, killer)
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("dogfight.blend").absolute()), copy=True)

    result = module().simulate()
    hits = [(hit.other, hit.frame) for each in (decoyed, killer) for hit in events(result, "HIT", each.name)]
    assert hits == [("Flare", near(92, 0.01)), ("Prey", near(150, 0.01))], (hits, result.warnings)
    assert not result.warnings and not module(".ui.preview").forecast(scene).outdated_bakes, result.warnings
    for jet in prey, chaser:
        assert max(degrees_between(axis(jet, frame, (0, 0, 1)), (0, 0, 1)) for frame in range(1, 140)) > 40
        assert is_in_picture(seen(jet, range(1, 231)))
    assert events(result, "LAND", "Prey")[0].other == "Canyon"


def add_explosion():
    yield from choose(region("UI").x + 242, (yield from find("effect")), 0)
