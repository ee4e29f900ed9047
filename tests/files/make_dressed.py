"""Saves `dressed_2.blend`, which has one of all that a bake can add. Run it with 0.2.0, on Blender 4.2."""

import os
import sys
import tempfile
import wave
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import bpy

import playbake
from support import *

playbake.register()
bpy.ops.wm.read_homefile(use_empty=True)
scene, objects = bpy.context.scene, bpy.data.objects
scene.frame_end, scene.playbake.use_markers = 60, True
with tempfile.TemporaryDirectory() as folder:
    with wave.open(f"{folder}/boom.wav", "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(800))
    (boom := bpy.data.sounds.load(f"{folder}/boom.wav")).pack()
boom.filepath = "//boom.wav"
floor()
flight = {"target": box("Ship", (0, 30, 5), 3), "hit_frame": 40, "trail_time": 1}
model = key(
    rocket(count=3, hit_span=0.25, sound=boom, **flight), "color", {1: (1, 0, 0, 1), 30: (1, 1, 1, 1)}
)
box("Fin", (0, -0.4, 0.2), 0.1, parent=model)
select(model), bpy.ops.playbake.add_effect(name="FLASH")
add("Glow", bpy.data.lights.new("Glow", "POINT"), parent=rocket("Dart Shot 001", (5, 0, 5), **flight))
rocket("Swarm", (-5, 0, 5), count=4, output="INSTANCES", **flight | {"trail_time": 0})
bones = key(rig("Bird", (0, 0, -9)), 'pose.bones["Hand"].location', {1: (0, 0, 0), 21: (0, 0, 2)})
gun = behave(
    box("Gun", (9, 24, 1)), "TURRET", target=objects["Ship"], ammo=bones, fov=6, fire_rate=1, range=30
)
behave(gun, effect=collection("Puffs", box("Puff"), linked=False))
strider(frame_start=9).location.x = -9
playbake.bake()
go(10)
duplicate(objects["Rocket Shot 001"])
playbake.bake()
objects["Rocket Shot 002"].visible_shadow, objects["Rocket Sound 001"].data.volume = False, 0.5
objects["Rocket Trail"].active_material = bpy.data.materials.new("Laser")
go(1)
bpy.data.libraries.write(str(Path(__file__).with_name("dressed_2.blend")), {scene}, compress=True)
os._exit(0)
