"""Random editing, baking, clearing, undoing and reopening, against a twin of the file that never bakes.

Each step of the user's gets an object and a generator of its own, so that both files get the same edit.
"""

import bpy

import playbake
from support import *

START, END, STEPS = 12, 30, 40
KINDS = list(playbake.behaviors.BEHAVIORS)
BAKED = "location", "rotation_", "scale", "hide_render", '["distance_walked"]'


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


def actors():
    return sorted((obj for obj in bpy.data.objects if obj.name.startswith("Actor")), key=lambda obj: obj.name)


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
]
OURS = [bake_all, bake_all, bake_all, bake_one, clear_one, undone]


def seen(frames, left_out=()):
    """How the actors play on some frames, and their keys. The playhead goes back to where it was."""
    found, playhead = {}, bpy.context.scene.frame_current
    for frame in frames:
        go(frame)
        found |= {(obj.name, frame): [*np.ravel(obj.matrix_basis), *obj.color] for obj in actors()}
    go(playhead)
    for obj in actors():
        for curve in (curve for curve in curves(obj) if not curve.data_path.startswith(left_out)):
            found[obj.name, curve.data_path, curve.array_index] = [k.co[:] for k in curve.keyframe_points]
    return found


def work(seed, plan, bakes, folder):
    """Yields what is seen after some of the steps, and after Clear."""
    build(np.random.default_rng(seed))
    for number, (step, pick, looks) in enumerate(plan):
        if bakes or step in USERS:
            step(actors()[pick % len(actors())], np.random.default_rng([seed, number]), folder)
        if looks:
            yield f"step {number}", seen((1, 4.5, 8, START), BAKED)
    playbake.clear()
    yield "Clear", seen(range(1, END + 10, 3))
    shared = [obj.name for obj in actors() if obj.animation_data.action == bpy.data.actions["Own 0"]]
    yield "Clear", {(name, "shares"): 1 for name in shared} | {"objects": len(bpy.data.objects)}


def test_nothing_of_the_users_is_lost(random, tmp_path):
    seed = random.integers(2**32)
    plan = [(random.choice(USERS + OURS), random.integers(99), random.random() < 0.2) for _ in range(STEPS)]
    print(*(f"{number}: {step.__name__}" for number, (step, *_) in enumerate(plan)), sep="\n")
    twins = list(work(seed, plan, False, tmp_path))
    for (when, expected), (_, found) in zip(twins, work(seed, plan, True, tmp_path), strict=True):
        assert found.keys() == expected.keys(), when
        for what, value in expected.items():
            assert np.array(found[what]) == near(value, 2e-3), (when, what)
