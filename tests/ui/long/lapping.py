"""A runner on a small planet throws a ball right round it, catches it, and throws it again."""

from window import *

from playbake.examples import Kit, parts
from playbake.examples.models import runner
from support import *


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    window().scene.frame_end = 350
    kit = Kit(window().scene, "World")
    planet = kit.model("Planet", parts.ball("Grass", (0, 0, 0), (8, 8, 8), 4))
    man = runner(kit, "Blue", (0, 0, 4))
    man.children[0].name = "Skin"
    select(man)
    bpy.ops.object.mode_set(mode="EDIT")
    hand = man.data.edit_bones.new("Hand")
    hand.head, hand.tail, hand.parent = (0.36, 0.1, 0.7), (0.36, 0.1, 0.69), man.data.edit_bones["Arm.R"]
    bpy.ops.object.mode_set(mode="OBJECT")
    toy = kit.model("Ball", parts.ball("Red", (0, 0, 0), (0.3,) * 3), parent=man)
    toy.parent_type, toy.parent_bone = "BONE", "Hand"
    kit.film((24, 0, 1), (0, 0, 0), (0.02, 0.03, 0.08))
    look((21, 3, 1), (0, 3, 0))
    yield from open_sidebar()
    yield from close_scene_panel()
    select(man)
    yield from click_behavior_menu("W")
    yield from enter("speed", 1.5)
    yield from under("Planets", pick("planet", planet.name))
    select(toy)
    yield from click_behavior_menu("T")
    yield from under("Planets", pick("planet", planet.name))
    yield from under("Start", enter("frame_start", 20))
    yield from scroll_to("launch", 2)
    yield from pick("target", man.name)
    yield from pick("subtarget", "Hand")
    yield from enter("laps", 1)
    yield from click(region("UI").x + 112, (yield from buttons())[1][0])  # It offers a Flight Time.
    yield from under("Trail and Effects", enter("trail_time_in_frames", 24))
    go(191)
    yield from add_cue(0)
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("lapping.blend").absolute()), copy=True)

    result = module().simulate()
    assert [hit.other for hit in events(result, "HIT")] == [man.name] * 2 and not result.reasons
    for start, catch in zip((20, 191), frames_of(result, "HIT"), strict=True):
        _, y, z = path(toy, range(start, int(catch))).T
        assert np.ptp(np.unwrap(np.arctan2(y, z))) > math.tau
