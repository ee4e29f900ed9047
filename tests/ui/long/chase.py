"""A man climbs stairs, stops on a mark, looks at a wolf, claps, and flees from it across a slope."""

from figures import *
from window import *

import support
from playbake.examples import Kit, parts


def cast():
    """The downloaded man and wolf, or without those two figures of our own. Both face +Y."""
    if not (MODELS / "Wolf.fbx").exists():
        man, wolf = figure(name="Man"), figure("quadruped", "Wolf")
        clip(man, "Clapping", 40, lambda phase: {"Arm.L": math.sin(math.pi * phase)})
        return [behave(each, "NONE") for each in (man, wolf)]
    rigs = []
    for file, name, scale, turn in ("Male_Casual.fbx", "Man", 0.37, 180), ("Wolf.fbx", "Wolf", 0.27, 90):
        bpy.ops.import_scene.fbx(filepath=model(file))
        rigs.append(obj := next(each for each in bpy.context.selected_objects if each.type == "ARMATURE"))
        support.play(
            obj,
            next(each for each in bpy.data.actions if each.name.startswith(obj.name) and "Idle" in each.name),
        )
        for curve in curves(obj):
            curve.mute = not curve.data_path.startswith("pose")
        obj.children[0].name = f"{name} Skin"
        obj.name, obj.scale, obj.rotation_euler = name, [scale] * 3, (0, 0, math.radians(turn))
    for material in (each for obj in rigs for each in obj.children[0].data.materials):  # They import clear.
        material.node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = 1
    return rigs


def hill(x, y):
    return 0.45 * min(max(y - 6, 0), 12) + 0.05 * math.sin(x) * (y > 6)


def steps():
    bpy.data.batch_remove(list(bpy.data.objects))
    scene = window().scene
    scene.frame_end = 260
    with bpy.context.temp_override(window=window()):
        man, wolf = cast()
    kit = Kit(scene, "Hillside")
    kit.model("Yard", parts.box("Sand", (0, -3, -0.1), (60, 14, 0.2)))
    kit.model(
        "Stairs",
        *(parts.box("Rock", (0, 2.8 + 0.15 * n, 0.1 + 0.2 * n), (2, 2.4 - 0.3 * n, 0.2)) for n in range(6)),
    )
    kit.model("Hill", parts.land("Grass", (60, 16, 1), 60, lambda x, y: hill(x, y + 12)), at=(0, 12, 1.2))
    wolf.location, wolf.rotation_euler.z = (-6, 8.5, 1.2 + hill(-6, 8.5)), wolf.rotation_euler.z - math.pi / 2
    top = kit.add("Top", None, (0, 5, 1.2))
    kit.film((6, -3, 3), (0, 4, 1.5), (0.4, 0.6, 0.9))
    look((9, -5, 7), (2, 5, 1))
    go(1)
    yield from open_sidebar()
    yield from close_scene_panel()

    select(man)
    yield from click_behavior_menu("H")
    yield from pick("target", "Top")
    go(60)
    yield from scroll_to("control", 1)
    yield from click_beside("route")
    (spot,) = man.playbake.walker.route.objects
    spot.location = top.location
    select(spot)
    yield from enter("frame", 100)
    yield from pick("look_at", "Wolf")
    yield from pick("clip", "Clapping")
    screenshot("mark")

    select(wolf)
    yield from click_behavior_menu("I")
    yield from pick("target", "Man")
    yield from enter("speed", 2.2)
    yield from under("Feet and Head", pick("look_at", "Man"))
    yield from under("Start", enter("frame_start", 125))

    select(man)
    go(142)
    yield from add_cue(1)  # Change Target
    yield from pick("target", "Wolf")
    yield from scroll_to("control", 1)
    yield from scroll_to("control", 1)
    yield from enter("speed", 3)
    go(110)
    yield from settle()
    screenshot("preview")
    select(wolf, man)
    yield from click_bake()
    screenshot("baked")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("chase.blend").absolute()), copy=True)

    result = module().simulate()
    assert not result.warnings and not module(".ui.preview").forecast(scene).outdated_bakes, result.warnings
    assert frames_of(result, "ARRIVE", "Man")[0] == near(100, 0.01) and where(man, 260)[0] > 5
    nose = (0, -1, 0) if man.playbake.forward_axis == "-Y" else (0, 1, 0)
    assert head_yaws(man, [120], nose=nose)[0] > 40
    grounds = [bpy.data.objects[name] for name in ("Yard", "Stairs", "Hill")]
    for each, frames in (man, range(10, 142, 2)), (wolf, range(140, 260, 4)):
        go(1)
        rows = (
            np.argsort(skin_points(each)[:, 2])[:40]
            if each == man
            else np.arange(len(skin_points(each)))[::5]
        )
        assert np.abs(Soles(each, rows, grounds, frames).lowest).mean() < 0.03
