"""Saves a baked file with cues and a wreck. Run it on the oldest Blender."""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

import bpy

import playbake
from playbake.scene.records import FORMAT
from support import *

playbake.register()
bpy.ops.wm.read_homefile(use_empty=True)
bpy.context.scene.frame_end = 80
floor()
for name in "Jet", "Jet as keyed":
    jet = drift(box(name, (0, 30, 9), 2), (3, 0, 0))
jet.hide_render = True
jet = bpy.data.objects["Jet"]
behave(jet, destroy_frame=40, on_destroy="FALL", wreck=box("Wreck", (30, 0, 1)), use_wreck_smoke=True)
cue(rocket(target=empty("Decoy", (20, 30, 9)), hit_frame=40, max_acceleration=900), frame=12, target=jet)
man = cue(person((9, 24, 0), speed=1), event="DESTROY", source=jet, control="FLEE", reaction_time=0.2)
key(man, "playbake.cues[0].walker.speed", {40: 2, 80: 5})
playbake.bake()
bpy.data.libraries.write(
    str(Path(__file__).with_name(f"cued_{FORMAT}.blend")), {bpy.context.scene}, compress=True
)
os._exit(0)
