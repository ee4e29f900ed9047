"""Saves `acted_3.blend`: planted feet, a look and a camera. Run it with 0.3.0, on Blender 4.2."""

import os
from pathlib import Path

import bpy

import playbake
from playbake import examples

playbake.register()
bpy.ops.wm.read_homefile(use_empty=True)
examples.build("CHASE", bpy.context.scene)
bpy.context.scene.frame_end = 150
playbake.bake()
bpy.ops.wm.save_as_mainfile(filepath=str(Path(__file__).with_name("acted_3.blend").absolute()), compress=True)
os._exit(0)
