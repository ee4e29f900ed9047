"""Random editing, baking, clearing, undoing and reopening, against a twin of the file that never bakes.

Each step of the user's gets an object and a generator of its own, so that both files get the same edit.
What a bake makes has no twin, so each edit to that leaves a claim, which must hold after every later step.
"""

from contextlib import suppress

import bpy

import playbake
from edits import EDITS
from support import *

START, END, STEPS = 12, 30, 50
KINDS = moving_kinds()
BAKED = "location", "rotation_", "scale", "hide_render", '["', "delta_", "rigid_body"
CLAIMS = {}
"""By the tag of a generated object, what must stay true of it."""


def build(random):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = END
    floor(size=40)
    mark = behave(box("Mark", (0, 9, 1)), health=2)
    for number, kind in enumerate(KINDS):
        obj = behave(box(f"Actor {number}", (3 * number, 0, 0.5)), kind, target=mark, frame_start=START)
        for path_ in ["location", *random.choice(["rotation_euler", "scale", "color"], random.integers(3))]:
            frames = [2, *random.choice(range(4, END + 9), 2, replace=False).tolist()]
            rest = np.array(getattr(obj, path_))
            values = {frame: rest + random.uniform(0, 0.5, len(rest)) for frame in frames}
            key(obj, path_, values, random.choice(["BEZIER", "LINEAR", "CONSTANT"]))
        obj.animation_data.action.name = f"Own {number}"
    play(empty("Sharer"), bpy.data.actions["Own 0"])
    CLAIMS.clear()
    bpy.context.scene.playbake.use_markers = True
    burst = collection("Burst", key(box("Puff"), "scale", {1: (0, 0, 0), 9: (1, 1, 1)}), linked=False)
    dressing = {"trail_time": 0.5, "effect": burst, "use_effect_restart": True, "frame_start": START}
    model = rocket("Salvo", (-9, 0, 3), target=box("Ship", (-9, 9, 3)), count=3, flight_time=0.5, **dressing)
    model.data.materials.append(bpy.data.materials.new("Paint"))
    box("Fin", size=0.1, parent=model)
    strider("Rig", frame_start=START).location.x = -15
    behave(
        box("Stone", (-4, 0, 2), 0.4), "THROW", on_hit="RIGID_BODY", velocity=(0, 2, -3), frame_start=START
    )
    for name in "Salvo", "Stone":
        bpy.data.objects[name].playbake.salvo.count = random.integers(1, 4)


def main():
    return bpy.data.scenes["Scene"]


def is_actor(obj):
    return obj.name.startswith("Actor") and not (obj.playbake.is_generated or obj.playbake.is_duplicate)


def actors():
    return sorted((obj for obj in main().objects if is_actor(obj)), key=lambda obj: obj.name)


def is_shared(obj):
    """Edits while baked reach the others that play an action only with a bake or Clear."""
    return obj.name.startswith("Actor 0")


def insert(obj, path_, frame, random):
    go(frame)
    setattr(obj, path_, random.uniform(0.5, 1, len(getattr(obj, path_))))
    obj.keyframe_insert(path_)


def key_before_start(obj, random, _):
    if not is_shared(obj):
        insert(obj, "location", int(random.integers(1, START - 1)), random)


def key_another_channel(obj, random, _):
    if not is_shared(obj):
        insert(obj, random.choice(["color", "delta_location"]), int(random.integers(1, END)), random)


def key_through_a_sharer(_, random, __):
    frame = int(random.integers(1, END))
    insert(bpy.data.objects["Sharer"], random.choice(["color", "location"]), frame, random)


def add_a_track(obj, random, _):
    if not obj.animation_data.nla_tracks:
        layer(obj, "delta_scale", {frame: random.uniform(0.8, 1.2, 3) for frame in (1, 20)})


def change_settings(obj, random, _):
    behave(obj, random.choice(KINDS), health=random.integers(2), seed=random.integers(9))


def rename(obj, random, _):
    obj.name += random.choice(['"', "[0].x", "é"])


def copy(obj, random, _):
    if len(actors()) < 8 and not is_shared(obj):
        duplicate(obj).name = f"Actor 9{random.integers(10**6)}"


def reparent(obj, random, _):
    obj.parent = None if obj.parent else bpy.data.objects["Floor"]


def scrub(_, random, __):
    go(int(random.choice([1, START, 20, END])))


def save_and_open(_, __, folder):
    reopen(folder)


def purge(*_):
    bpy.data.orphans_purge(do_recursive=True)


def direct_the_salvos(_, random, __):
    model, stone = (main().objects[name] for name in ("Salvo", "Stone"))
    behave(model, count=random.integers(1, 5), flight_time=random.uniform(0.4, 0.7), seed=random.integers(9))
    behave(
        model, trail_time=random.choice([0, 0.3, 1]), output=random.choice(["OBJECTS"] * 3 + ["INSTANCES"])
    )
    behave(stone, count=random.integers(1, 4), on_hit=random.choice(["RIGID_BODY", "RIGID_BODY", "STICK"]))


def remodel(_, random, __):
    part = main().objects[random.choice(["Salvo", "Fin", "Stone"])]
    part.display_type = random.choice(["WIRE", "SOLID"])
    part.modifiers.clear() if part.modifiers else part.modifiers.new("Edges", "TRIANGULATE")


def pose_the_rig(_, random, __):
    go(int(random.integers(1, START - 1)))
    (bones := main().objects["Rig"]).pose.bones["Hand"].location = random.uniform(0, 1, 3)
    bones.keyframe_insert('pose.bones["Hand"].location')


def copy_the_scene(*_):
    if len(bpy.data.scenes) == 1:
        main().copy().name = "Second"


def append_to_a_new_file(_, random, folder):
    """The whole scene, and with it all that a bake has made."""
    file, playhead = str(folder / f"{random.integers(10**9)}.blend"), main().frame_current
    bpy.ops.wm.save_as_mainfile(filepath=file, copy=True)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    (blank := bpy.context.scene).name = "Blank"
    with bpy.data.libraries.load(file) as (source, loaded):
        loaded.scenes, loaded.actions = source.scenes, source.actions
    bpy.data.scenes.remove(blank)
    if bpy.context.window:
        bpy.context.window.scene = main()
    go(playhead)


def link_elsewhere(_, random, folder):
    """Linked into another file it must play the same, and a bake or Clear there must leave it alone."""

    def played():
        go(20)
        return {
            obj.name: np.ravel(obj.matrix_basis) for obj in bpy.context.scene.objects if not obj.rigid_body
        }

    playhead, file = main().frame_current, str(folder / f"{random.integers(10**9)}.blend")
    there = {name: each for name, each in played().items() if not main().objects[name].hide_viewport}
    go(playhead), bpy.ops.wm.save_as_mainfile(filepath=file)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(file, link=True) as (_, loaded):
        loaded.objects = list(there)
    collection("Linked", *loaded.objects)
    for call in playbake.bake, playbake.clear:
        with suppress(playbake.PlaybakeError):
            call()
    here = played()
    assert [name for name in here if here[name] != near(there[name])] == []
    bpy.ops.wm.open_mainfile(filepath=file)


def claimed(random):
    """One of the objects that a bake has made, with a tag that it will be found by, or else two `None`."""
    made = sorted((obj for obj in main().objects if obj.playbake.is_generated), key=lambda obj: obj.name)
    if not made:
        return None, None
    obj = made[random.integers(len(made))]
    obj["tag"] = obj.get("tag", len(CLAIMS))
    return obj, obj["tag"]


def tagged():
    return {obj for obj in main().objects if "tag" in obj}


def edit_what_was_made(_, random, __):
    obj, tag = claimed(random)
    if obj:
        fitting = [each for each in EDITS if obj.material_slots or each not in {"material", "modifier"}]
        change, holds = EDITS[random.choice(fitting)]
        change(obj)
        CLAIMS.setdefault(tag, []).append(holds)


def point_at_what_was_made(_, random, __):
    obj, tag = claimed(random)
    if obj:
        camera = add(f"Camera {random.integers(10**6)}", bpy.data.cameras.new("Camera"), parent=obj)
        CLAIMS.setdefault(tag, []).append(lambda obj, name=camera.name: main().objects[name].parent == obj)


def cut_on_a_marker(_, random, __):
    if bare := [marker for marker in main().timeline_markers if not marker.camera]:
        camera = add(f"Camera {random.integers(10**6)}", bpy.data.cameras.new("Camera"))
        bare[random.integers(len(bare))].camera, camera["tag"] = camera, len(CLAIMS)
        CLAIMS[camera["tag"]] = [lambda obj: obj in [marker.camera for marker in main().timeline_markers]]


def delete_what_was_made(_, random, __):
    made = [
        obj for obj in main().objects if obj.playbake.is_generated and not {obj, *obj.children} & tagged()
    ]
    if made:
        bpy.data.objects.remove(sorted(made, key=lambda obj: obj.name)[random.integers(len(made))])
        purge()


def rename_the_strips(*_):
    for track in main().objects["Rig"].animation_data.nla_tracks:
        track.name = track.strips[0].name = "Stroll"


def bake_the_second_scene(*_):
    if second := bpy.data.scenes.get("Second"):
        playbake.bake(scene=second)


def bake_a_salvo(_, random, __):
    random.choice([playbake.bake, playbake.clear])([main().objects[random.choice(["Salvo", "Stone", "Rig"])]])


def bake_all(*_):
    playbake.bake()


def bake_one(obj, *_):
    playbake.bake([obj])


def clear_one(obj, *_):
    playbake.clear([obj])


def undone(obj, random, folder):
    bpy.ops.ed.undo_push()
    random.choice([bake_all, clear_one, key_another_channel])(obj, random, folder)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()


USERS = [
    *(key_before_start, key_another_channel, key_through_a_sharer) * 2,
    *(add_a_track, change_settings, rename, copy, reparent, scrub, save_and_open, purge),
    *(direct_the_salvos, direct_the_salvos, remodel, pose_the_rig, copy_the_scene, append_to_a_new_file),
]
OURS = [
    *[bake_all] * 5,
    *(bake_one, clear_one, undone, bake_a_salvo, bake_a_salvo, bake_the_second_scene, link_elsewhere),
    *[edit_what_was_made] * 4,
    *(point_at_what_was_made, cut_on_a_marker, delete_what_was_made, rename_the_strips),
]


def seen(frames, left_out=()):
    """How the actors play on some frames, and their keys. The playhead goes back to where it was."""
    found, playhead = {}, bpy.context.scene.frame_current
    for frame in frames:
        go(frame)
        found |= {(obj.name, frame): [*np.ravel(obj.matrix_basis), *obj.color] for obj in actors()}
        if not left_out:  # A key on a baked rig masks its clip until the next bake.
            found["Hand", frame] = np.ravel(main().objects["Rig"].pose.bones["Hand"].matrix_basis)
    go(playhead)
    for obj in actors():
        for curve in (curve for curve in curves(obj) if not curve.data_path.startswith(left_out)):
            found[obj.name, curve.data_path, curve.array_index] = [k.co[:] for k in curve.keyframe_points]
    return found


def check_claims(when):
    for tag, claims in CLAIMS.items():
        (obj,) = (obj for obj in tagged() if obj["tag"] == tag)
        assert all(holds(obj) for holds in claims), (when, obj.name)


def unclaimed():
    """All objects but those with a claim on them, what those are parts of, and the cameras."""
    claims = {each for obj in tagged() for each in (obj, obj.parent)}
    return [obj for obj in bpy.data.objects if obj not in claims and obj.type != "CAMERA"]


def flights():
    """What the salvo's bake shows, which must not depend on the bakes before it."""
    found, playhead = {}, main().frame_current
    for frame in 16, 22, 28:
        go(frame)
        for obj in main().objects:
            entry = obj.playbake
            # A shot that bears a camera may be keyed to hide. One that is only kept has no keys.
            is_kept = obj.hide_viewport and "hide_viewport" not in {each.data_path for each in curves(obj)}
            if entry.is_generated and entry.owner.name == "Salvo" and not is_kept:
                stack = [each.name for each in obj.modifiers if not each.name.startswith("Mine")]
                what = entry.role, entry.source and entry.source.name, obj.display_type, *stack, frame
                found[what] = np.ravel(obj.matrix_basis.translation)
    go(playhead)
    return found


def work(seed, plan, bakes, folder):
    """Yields what is seen after some of the steps, and after Clear."""
    build(np.random.default_rng(seed))
    for number, (step, pick, looks) in enumerate(plan):
        if bakes or step in USERS:
            step(actors()[pick % len(actors())], np.random.default_rng([seed, number]), folder)
        check_claims(f"step {number}")
        if looks:
            yield f"step {number}", seen((1, 4.5, 8, START), BAKED)
    playbake.bake()
    check_claims("the last bake")
    yield "the last bake", flights()
    playbake.clear()
    check_claims("Clear")
    yield "Clear", seen(range(1, END + 10, 3))
    shared = [obj.name for obj in actors() if obj.animation_data.action == bpy.data.actions["Own 0"]]
    yield "Clear", {(name, "shares"): 1 for name in shared} | {"objects": len(unclaimed())}


def test_nothing_of_the_users_is_lost(random, tmp_path):
    seed = random.integers(2**32)
    plan = [(random.choice(USERS + OURS), random.integers(99), random.random() < 0.2) for _ in range(STEPS)]
    print(*(f"{number}: {step.__name__}" for number, (step, *_) in enumerate(plan)), sep="\n")
    twins = list(work(seed, plan, False, tmp_path))
    for (when, expected), (_, found) in zip(twins, work(seed, plan, True, tmp_path), strict=True):
        assert found.keys() == expected.keys(), when
        for what, value in expected.items():
            assert np.array(found[what]) == near(value, 2e-3), (when, what)
