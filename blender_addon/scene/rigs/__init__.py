"""Has Blender play a rig, to measure its stride, find its legs, and work out its act."""
