"""Saves a baked file in the current format. Run it once for each new format, on the oldest Blender."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import bpy
from polishing import lift

import playbake
from playbake.scene.records import FORMAT
from support import *

playbake.register()
bpy.ops.wm.read_homefile(use_empty=True)
bpy.context.scene.frame_end, bpy.context.scene.playbake.use_markers = 60, True
floor()
crate = behave(box("Crate", (0, 8, 1)), health=3)
for obj in ball(name="Ball", frame_start=20, on_hit="VANISH", velocity=(2, 0, 0)), empty("Ball as keyed"):
    key(obj, "location", {1: (20, 0, 3), 12: (20, 2, 4), 50: (20, 9, 1)}, "BEZIER")
behave(box("Missile", (-20, 0, 5), (0.2, 1, 0.2)), "MISSILE", target=box("Mark", (-25, 20, 5)), hit_frame=40)
behave(box("Turret", (0, 0, 1)), "TURRET", target=crate, ammo=empty("Bolt"))
behave(box("Mover", (9, 0, 0.5)), "GRID", moves="R2 U")
bones = key(rig(at=(-9, 0, 0)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
behave(bones, "WALKER", cycle=bones.animation_data.action)
ball((30, 0, 2), "Roller", on_hit="ROLL", bounces=2, count=2, interval=0.2, trail_time=0.5)
behave(
    box("Stone", (40, 0, 9)),
    "THROW",
    launch="TIME",
    hit_frame=60,
    target=empty("Spot", (40, 9, 9)),
    on_hit="RIGID_BODY",
)
(cube := box("Cube", (60, 0, 20), 6)).playbake.gravity_shape = "SURFACE"
person((60, 0, 23), planet_collection=collection("Planets", cube))
add("Camera", bpy.data.cameras.new("Camera"), (0, -3, 1), parent=bpy.data.objects["Missile"])
select(bpy.data.objects["Missile"])
bpy.ops.playbake.add_effect(name="FLASH")
behave(bpy.data.objects["Mover"], key_tolerance=1e-3)
playbake.bake()
lift(bpy.data.objects["Mover"], since=10, until=20)
playbake.bake()
# Only the scene is written, without any windows or their paths.
bpy.data.libraries.write(
    str(Path(__file__).with_name(f"format_{FORMAT}.blend")), {bpy.context.scene}, compress=True
)
os._exit(0)
