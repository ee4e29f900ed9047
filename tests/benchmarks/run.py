"""Measures Playbake against the time that Blender needs only to store the keys, and against its peers.

python tests/benchmarks/run.py [--small] [ROW ...]
"""

import argparse
import os
import platform
import re
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import bpy
import crowds
import numpy as np
import shots
import stages
import timing
import window
from bpy_extras import anim_utils
from mathutils.bvhtree import BVHTree
from timing import row, seconds, storing

import playbake
from playbake.ui import preview
from playbake.ui.sketches.ink import Ink
from support import BLENDER, collection, empty, events, forecast, go, person, select

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--small", action="store_true", help="a fiftieth of the size, only to see that it works")
parser.add_argument("--peak", nargs=4, help=argparse.SUPPRESS)
parser.add_argument("rows", nargs="*", metavar="ROW", help="a key of ROWS in this file, such as bakes")
options = parser.parse_args()
COUNT, FRAMES, TRIANGLES, REPEATS = (20, 48, 2000, 1) if options.small else (1000, 240, 100_000, 5)
FRACTION = COUNT / 1000


best = partial(timing.best, repeats=REPEATS)


def repeats(count, frames):
    """Even the long ones run twice, since the first pays for fresh memory."""
    return REPEATS if count * frames <= COUNT * FRAMES else min(REPEATS, 2)


@cache
def floor(count=COUNT, frames=FRAMES):
    return best(lambda: storing(count, frames), repeats=repeats(count, frames))


def baking(fill, count=COUNT, frames=FRAMES, triangles=TRIANGLES, extra=None):
    ground = stages.begin(frames, triangles)
    fill(count, frames)
    if extra:
        extra(ground)

    def work():
        result = playbake.bake()
        hits = sum(event.kind == "HIT" for event in result.events)
        assert len(result.tracks) == count
        assert (
            fill in (stages.walkers, stages.pathfinder, stages.wingmen) or hits == count or options.small
        ), f"only {hits} hit"

    return work


@cache
def bake(fill, count=COUNT, frames=FRAMES, triangles=TRIANGLES):
    return best(lambda: baking(fill, count, frames, triangles), repeats=repeats(count, frames))


@cache
def tree(triangles=TRIANGLES):
    ground = stages.begin(FRAMES, triangles)
    points = [vertex.co[:] for vertex in ground.data.vertices]
    faces = [triangle.vertices[:] for triangle in ground.data.loop_triangles]
    return best(lambda: lambda: BVHTree.FromPolygons(points, faces, all_triangles=True))


def bakes():
    row(f"the floor: {COUNT:,} objects", floor(), floor(), "the floor")

    def evaluated():
        work = storing(COUNT, FRAMES)
        return lambda: (work(), bpy.context.view_layer.update())

    row("the floor, and the scene's update that a bake ends with", best(evaluated), floor(), "the floor")
    for fill in stages.timed, stages.pursuit, stages.throws:
        row(f"{COUNT:,} {fill.__name__}", bake(fill), floor(), "the floor")
    row(f"{COUNT // 5} walkers", bake(stages.walkers, COUNT // 5), floor(COUNT // 5), "their floor")


def thinned():
    fills, sizes = (stages.timed, stages.timed_with_tolerance), []
    for fill in fills:
        baking(fill, extra=lambda ground: bpy.data.objects.remove(ground))()
        with tempfile.TemporaryDirectory() as folder:
            bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/baked.blend", compress=False)
            sizes.append(os.path.getsize(f"{folder}/baked.blend") / 1e6)
    # The two take turns, so that a slow spell of the machine hits both.
    turns = [[seconds(baking(fill)) for fill in fills] for _ in range(2 * REPEATS)]
    dense, time_ = np.min(turns, axis=0)
    row(f"{COUNT:,} timed missiles with a Key Tolerance", time_, dense, "with none")
    row("the same", time_, floor(), "the floor")
    print(f"| their file | {sizes[1]:.1f} MB | {sizes[1] / sizes[0]:.2f}× with none |")


def fight():
    def prepare():
        stages.tower_defense()
        return playbake.bake

    row("tower defense: 2 cannons, 20 creeps", best(prepare), floor(), "the floor")


def shot(fill, size=FRACTION):
    stages.begin(250, 0)
    return fill(size)


def ordinary():
    for name, fill in {
        "40 missiles round 60 rocks": shots.asteroids,
        "300 arrows at a wall of shields": shots.arrows,
        "30 rigged walkers": shots.rigs,
        "20 turrets against 80 creeps": shots.siege,
        "300 grid chasers": shots.chasers,
        "one missile above 1,000 swaying instances": shots.meadow,
        "one walker over 9,000 frames": shots.long_walk,
    }.items():
        row(
            name,
            best(lambda fill=fill: (shot(fill), playbake.bake)[1], repeats=min(REPEATS, 2)),
            floor(),
            "the floor",
        )

    def clearing(count):
        shot(shots.barrage, count)
        playbake.bake()
        return playbake.clear

    few, many = (best(partial(clearing, count), repeats=2) for count in (COUNT / 2, 5 * COUNT))
    row(f"Clear of {5 * COUNT:,} shots", many, few, "a tenth of them")


def waits():
    """Small shots, which an animator works out again at each edit."""

    def timed(call, fill, *arguments, frames=FRAMES):
        return best(lambda: (stages.begin(frames, 0), fill(*arguments), call)[2], repeats=min(REPEATS, 3))

    short, long = (timed(playbake.simulate, crowds.short_walk, frames=each) for each in (120, 10 * FRAMES))
    row(f"a walk of 4 s in a scene of {10 * FRAMES:,} frames", long, short, "in one of 120")
    row("one man up ten steps", timed(playbake.simulate, crowds.stairs), floor(), "the floor")
    men = len(shots.some(6, FRACTION))
    baked = timed(playbake.bake, crowds.shot_down, men)
    row(f"{men} skinned men shot down", baked, best(lambda: partial(play_through, 100)), "their playback")
    arrows = timed(playbake.bake, crowds.arrow_storm, COUNT // 5)
    row(f"{COUNT // 5} arrows on 8 skinned men", arrows, floor(), "the floor")
    defended = timed(playbake.simulate, shots.defended, FRACTION)
    row("a gun against 40 missiles with Health", defended, floor(), "the floor")


def play_through(last):
    for frame in range(1, last + 1):
        go(frame)


def peers():
    stages.boids(COUNT, FRAMES, stages.begin(FRAMES, TRIANGLES))
    row("boids, no keys", seconds(partial(play_through, FRAMES)), floor(), "the floor")
    simulated, keyed = rigid_bake(stages.rigid_bodies(COUNT, FRAMES, stages.begin(FRAMES, TRIANGLES)), FRAMES)
    row("rigid bodies, no keys", simulated, floor(), "the floor")
    row("rigid bodies with their bake", simulated + keyed, floor(), "the floor")


def rolling():
    count, frames = COUNT // 5, min(FRAMES, 200)

    def prepare():
        stages.begin(frames, TRIANGLES)
        stages.balls(count)
        return playbake.bake

    def theirs():
        ground = stages.begin(frames, TRIANGLES)
        return sum(rigid_bake(stages.made_rigid(stages.balls(count), frames, ground, "SPHERE"), frames))

    row(
        f"{count} balls roll for {frames} frames",
        best(prepare),
        min(theirs(), theirs()),
        "rigid bodies, baked",
    )


def rigid_bake(objects, last):
    """The seconds for which Blender simulates some objects, and those for which it then keys them."""
    simulated = seconds(partial(play_through, last))
    flags = {
        name: name in {"do_object", "do_visual_keying", "do_location", "do_rotation"}
        for name in anim_utils.BakeOptions.__annotations__
    }
    pairs, frames = [(obj, None) for obj in objects], range(1, last + 1)
    keyed = seconds(
        lambda: anim_utils.bake_action_objects(
            pairs, frames=frames, bake_options=anim_utils.BakeOptions(**flags)
        )
    )
    return simulated, keyed


def scaling():
    for fill in stages.timed, stages.pursuit, stages.throws:
        ratio, name = bake(fill) / floor(), fill.__name__
        row(f"{name}, ten times the objects", bake(fill, 10 * COUNT), ratio * floor(10 * COUNT), "the ratio")
        row(
            f"{name}, ten times the frames",
            bake(fill, frames=10 * FRAMES),
            ratio * floor(frames=10 * FRAMES),
            "the ratio",
        )
    ratio = bake(stages.throws) / tree()
    row(
        "throws, ten times the triangles",
        bake(stages.throws, triangles=10 * TRIANGLES),
        ratio * tree(10 * TRIANGLES),
        "the ratio",
    )


def salvos():
    count, frames = 10 * COUNT, min(FRAMES, 100)
    unit = floor(count, frames)
    row(f"the floor: {count:,} objects, {frames} frames", unit, unit, "that floor")
    for fill in stages.instanced_throws, stages.instanced_missiles:
        name, few = fill.__name__.replace("_", " "), bake(fill, count, frames)
        row(f"{count:,} {name}", few, unit, "that floor")
        row(f"{10 * count:,} {name}", seconds(baking(fill, 10 * count, frames)), few, "a tenth of them")

    def playing(output):
        baking(partial(stages.instanced_throws, output=output), count, frames)()
        return best(lambda: lambda: [go(frame) for frame in range(1, frames, 5)], repeats=2)

    row(f"20 frames of {count:,} shots as objects", playing("OBJECTS"), playing("INSTANCES"), "as instances")
    row(
        f"a salvo of {COUNT:,} on a route of three marks",
        bake(stages.routed_salvo),
        bake(stages.salvo),
        "without",
    )
    few, many = (kilobytes("instanced_throws", each, frames) for each in (count, 10 * count))
    print(f"| peak memory, {10 * count:,} instances | {many / 1024:.0f} MB | {many / few:.2f}× a tenth's |")


def trails():
    for fill in stages.salvo, stages.timed:
        name = "of a salvo" if fill is stages.salvo else "of separate missiles"
        trailed = partial(stages.dressed, fill, trail_time=1)
        row(f"{COUNT:,} trails {name}", bake(trailed), bake(fill), "the bake without")

    def playing(fill, count):
        baking(fill, count)()
        return best(lambda: lambda: [go(frame) for frame in range(FRAMES // 4, FRAMES * 3 // 4)]) / (
            FRAMES // 2
        )

    unit = playing(stages.timed, COUNT // 5)
    for fill, name in (stages.salvo, "of a salvo"), (stages.timed, "of separate missiles"):
        added = playing(partial(stages.dressed, fill, trail_time=1), 40) - playing(fill, 40)
        row(
            f"what 40 trails {name} add to 100 frames", 100 * added, 100 * unit, f"{COUNT // 5} keyed objects"
        )


def effects():
    for name, fill in {
        "of one keyed object": stages.with_puffs,
        "ready explosions": stages.with_explosions,
    }.items():
        added = bake(fill) - bake(stages.salvo)
        row(f"what {COUNT:,} restarted effects add, {name}", added, floor(), "the floor")


def slowed():
    for fill, name, count in (
        (stages.timed, "timed missiles", COUNT),
        (stages.throws, "throws", COUNT),
        (stages.walkers, "walkers", COUNT // 5),
        (partial(stages.dressed, stages.salvo, trail_time=1), "shots with trails", COUNT),
        (stages.with_explosions, "shots with explosions", COUNT),
    ):
        # The two take turns, since the machine's speed drifts.
        times = [
            [seconds(baking(fill, count, extra=extra)) for extra in (None, stages.ramp_time)]
            for _ in range(REPEATS)
        ]
        plain, keyed = np.min(times, axis=0)
        row(f"{count:,} {name} under a keyed Time Scale", keyed, plain, "with none")


def filmed():
    def salvo(is_filmed):
        bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
        bpy.ops.playbake.add_example(name="SALVO")
        playbake.clear()
        scene = bpy.context.scene
        if is_filmed:
            scene.camera.constraints.clear()
            model = next(obj for obj in scene.objects if obj.playbake.kind == "MISSILE")
            scene.camera.playbake.assign(kind="CAMERA", target=model)
        return playbake.bake

    plain, with_camera = np.min([[seconds(salvo(each)) for each in (False, True)] for _ in range(9)], axis=0)
    row("the salvo example with a chase camera", with_camera, plain, "with none")
    count = COUNT // 5
    fills = stages.pursuit, stages.wingmen
    chasing, following = np.min([[seconds(baking(f, count)) for f in fills] for _ in range(REPEATS)], axis=0)
    row(f"{count:,} wingmen", following, chasing, "missiles in pursuit")


def planted():
    def walkers(plants):
        stages.begin(FRAMES, 0)
        crowds.hikers(max(round(30 * FRACTION), 2), plants)
        return playbake.bake

    plain, planting = np.min(
        [[seconds(walkers(each)) for each in (False, True)] for _ in range(REPEATS)], axis=0
    )
    row("30 rigged walkers with Foot Planting", planting, plain, "without")
    playing, sizes = [], []
    for plants in False, True:
        count = len(walkers(plants)().tracks)
        playing.append(best(lambda: lambda: [go(frame) for frame in range(1, FRAMES + 1)]))
        with tempfile.TemporaryDirectory() as folder:
            bpy.ops.wm.save_as_mainfile(filepath=f"{folder}/baked.blend", compress=False)
            sizes.append(os.path.getsize(f"{folder}/baked.blend") / 1e6)
    row("their playback", playing[1], playing[0], "without")
    print(f"| what it adds to their file | {(sizes[1] - sizes[0]) / count:.2f} MB for each | |")


def traffic():
    def baking(build, *arguments):
        stages.begin(FRAMES, 0)
        build(*arguments)
        return playbake.bake

    rigid, sprung = (best(partial(baking, crowds.rally, travel)) for travel in (0, 0.14))
    row("a car on rough ground, with Suspension", sprung, rigid, "without")
    blocks = max(round(5 * FRACTION), 1)
    passing, solid = (best(partial(baking, crowds.streets, blocks, each)) for each in (False, True))
    row("20 cars and 200 people, Solid", solid, passing, "passing through each other")
    row("ten times as many", seconds(baking(crowds.streets, 10 * blocks, True)), solid, "20 and 200")


def guns():
    for name, speed in {"at rest": 0, "that rolls": 1}.items():
        objects, bones = (
            best(
                lambda rigged=rigged, speed=speed: (
                    shot(partial(shots.battery, rigged, speed)),
                    playbake.bake,
                )[1]
            )
            for rigged in (False, True)
        )
        row(f"20 guns on the bones of a skinned ship {name}", bones, objects, "as objects")


def ways():
    def planning(finds, is_dragged=False):
        stages.begin(2, 0)
        corners = crowds.maze(60 * COUNT)[1]
        goal = empty("Goal", (*corners[-1], 0))
        person((*corners[0], 0), control="TARGET", target=goal, use_pathfinding=finds)
        if is_dragged:
            playbake.simulate()
            goal.location.x += 1.5
        return playbake.simulate

    def length(points):
        return np.linalg.norm(np.diff(points, axis=0), axis=-1).sum()

    added = best(partial(planning, True)) - best(partial(planning, False))
    row(f"finding a way through a maze of {60 * COUNT:,} triangles", added, tree(60 * COUNT), "its tree")
    second = best(partial(planning, True, True)) - best(partial(planning, False, True))
    row("the same after its goal is moved", second, added, "the first")
    planning(True)
    select(bpy.data.objects["Person"])
    found = sum(
        length(line.reshape(-1, 2, 3).swapaxes(0, 1)) for line in forecast().sketches["Person"].lines[Ink.WAY]
    )
    print(f"| its length | {found:.1f} m | {found / length(crowds.maze(2)[1]):.2f}× the shortest |")


def walking(fill, *arguments, most=2):
    return best(
        lambda: (stages.begin(FRAMES, 0), fill(*arguments), playbake.bake)[2], repeats=min(REPEATS, most)
    )


def cued():
    count = max(COUNT // 20, 2)
    for space, who in (0, "walkers"), (0.6, "with personal space"):
        plain = walking(crowds.reacting, count, "", space, most=3)
        for when, how in ("FRAME", "on frames"), ("EVENT", "after a hit"), ("NEAR", "as something nears"):
            few, many = (walking(crowds.reacting, each, when, space) for each in (count, 10 * count))
            assert options.small or len(events(playbake.simulate(), "CUE")) == 10 * count
            row(f"{count} {who} who react {how}", few, plain, "with no cues")
            row(f"{10 * count} of them", many, few, "a tenth of them")


def crowded():
    finding, straight = (walking(crowds.pilgrims, COUNT // 5, finds) for finds in (True, False))
    row(f"{COUNT // 5} walkers who find their way to one goal", finding, straight, "walking straight")
    for name, settings in (
        ("a walker", {}),
        ("one with Find Way", {"use_pathfinding": True}),
        ("a car", {"turn_radius": 4}),
    ):
        stuck, free = (walking(crowds.penned, is_shut, settings) for is_shut in (True, False))
        row(f"{name} who is shut in for a minute", stuck, free, "walking")
    apart = walking(crowds.throng, COUNT, 0.6)
    row(f"{COUNT:,} walkers with personal space", apart, walking(crowds.throng, COUNT, 0), "without")
    row(
        f"{10 * COUNT:,} of them",
        walking(crowds.throng, 10 * COUNT, 0.6, most=1),
        apart,
        "a tenth of them",
    )
    names = "cycle", "idle_clip", "run_cycle", "jump_clip", "death_clip"
    five, one = (walking(crowds.cast, COUNT // 20, each) for each in (names, names[:1]))
    row(f"{COUNT // 20} rigs with five clips", five, one, "with one cycle")


def again():
    def prepare(fill):
        work = baking(fill)
        work()
        for obj in (obj for obj in bpy.data.objects if obj.playbake.kind == "MISSILE"):
            obj.playbake.seed += 1
        return work

    fills = {
        "timed missiles": stages.timed,
        "shots": stages.salvo,
        "shots that explode": stages.with_explosions,
    }
    for name, fill in fills.items():
        row(f"{COUNT:,} {name}, baked again", best(partial(prepare, fill)), bake(fill), "the first bake")


def scenery():
    def aside(ground):
        bpy.context.scene.playbake.colliders = collection("Solid", ground)
        stages.heavy_deforming_mesh()

    row(
        "timed, beside a heavy deforming mesh",
        best(lambda: baking(stages.timed, extra=aside)),
        bake(stages.timed),
        "without",
    )
    for fill in stages.timed, stages.throws:
        strewn = best(lambda fill=fill: baking(fill, extra=lambda ground: stages.rocks(10 * COUNT)))
        row(f"{fill.__name__}, among {10 * COUNT:,} rocks", strewn, bake(fill), "without")


def previewing():
    unit = tree()
    for fill in stages.timed, stages.throws:
        for mode in "SELECTED", "ALL":
            baking(fill, COUNT + 1)
            scene, body = bpy.context.scene, bpy.data.objects["Body 00000"]
            scene.playbake.preview = mode
            select(body)
            preview.refresh(scene)

            def nudge(body=body, scene=scene):
                body.location.z += 0.1
                return lambda: preview.refresh(scene)

            row(
                f"preview of {mode.lower()} {fill.__name__} after moving one",
                best(nudge, repeats=2 * REPEATS),
                unit,
                "a tree",
            )
            assert not preview.forecast(scene).error


def editing():
    def after(edit, *objects):
        """The work of an edit, until the preview is up to date."""
        return lambda: lambda: ([edit(obj) for obj in objects], preview.refresh(bpy.context.scene))

    def nudge(obj):
        obj.location.x += 0.01

    def key_anew(obj):
        obj.animation_data_clear()
        obj.keyframe_insert("location")

    for name, fill in {"40 missiles": shots.asteroids, "40 with Health, under fire": shots.defended}.items():
        missiles = shot(fill)
        bpy.context.scene.playbake.preview = "ALL"
        select(missiles[0])
        preview.refresh(bpy.context.scene)
        whole = best(after(nudge, *missiles))
        row(f"preview after moving {name}", whole, floor(), "the floor")
        each = [best(after(nudge, missile), repeats=2) for missile in missiles]
        row("preview after moving one of them, on average", sum(each) / len(each), whole, "all")

    select(*shot(shots.city))
    lamp, times = bpy.data.objects["Lamp"], {}
    for mode in "OFF", "ALL":
        bpy.context.scene.playbake.preview = mode
        preview.refresh(bpy.context.scene)
        times[mode] = [best(after(edit, lamp)) for edit in (nudge, key_anew)]
    for verb, on, off in zip(("moving", "keying"), times["ALL"], times["OFF"], strict=True):
        row(f"{verb} a lamp among 20,000 objects", on, off, "the preview off")


def in_a_window():
    if not BLENDER:
        print("| the rows in a window need Blender on the PATH, or in $BLENDER | | |")
        return
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(BLENDER_USER_RESOURCES=folder, PLAYBAKE_FRACTION=str(FRACTION))
        window.install(BLENDER, folder)
        output = window.run(BLENDER, Path(__file__).with_name("in_window.py").absolute(), folder)
    assert "All steps passed" in output, output
    print(*re.findall(r"^\|.*", output, re.M), sep="\n")


def high_water():
    """The most memory that this process has held, in kilobytes. Linux only."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def peak(name, count, frames, triangles):
    """Prints the memory that some work adds to a fresh process."""
    work = (
        storing(count, frames) if name == "floor" else baking(getattr(stages, name), count, frames, triangles)
    )
    bpy.context.view_layer.update()
    before = high_water()
    work()
    bpy.context.view_layer.update()
    print("\n", high_water() - before)


def kilobytes(name, count=COUNT, frames=FRAMES, triangles=TRIANGLES):
    command = [
        sys.executable,
        __file__,
        "--peak",
        name,
        str(count),
        str(frames),
        str(triangles),
        *["--small"] * options.small,
    ]
    return max(int(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1]), 1)


def memory():
    unit = kilobytes("floor")
    for name in "timed", "pursuit", "throws":
        used = kilobytes(name)
        print(f"| peak memory, {name} | {used / 1024:.0f} MB | {used / unit:.2f}× the floor's |", flush=True)
    for name, noun in ("throws", "throw"), ("pathfinder", "walker who finds his way"):
        small, large = (kilobytes(name, 1, FRAMES, times * TRIANGLES) for times in (2, 20))
        what = f"peak memory, one {noun} on {20 * TRIANGLES:,} triangles"
        print(f"| {what} | {large / 1024:.0f} MB | {large / small:.2f}× a tenth's |", flush=True)


ROWS = {
    "bakes": bakes,
    "thinned": thinned,
    "fight": fight,
    "shots": ordinary,
    "waits": waits,
    "peers": peers,
    "rolling": rolling,
    "scaling": scaling,
    "salvos": salvos,
    "trails": trails,
    "effects": effects,
    "guns": guns,
    "ways": ways,
    "crowds": crowded,
    "cues": cued,
    "time": slowed,
    "filming": filmed,
    "feet": planted,
    "traffic": traffic,
    "again": again,
    "scenery": scenery,
    "preview": previewing,
    "edits": editing,
    "window": in_a_window,
    "memory": memory,
}

playbake.register()
if options.peak:
    peak(options.peak[0], *map(int, options.peak[1:]))
else:
    print(f"Blender {bpy.app.version_string}, {platform.machine()}, {os.cpu_count()} cores\n")
    print("| work | time | ratio |\n| --- | --- | --- |")
    for name in options.rows or ROWS:
        ROWS[name]()
sys.stdout.flush()
os._exit(0)
