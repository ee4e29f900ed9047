"""The mathematics: NumPy and mathutils, never bpy. Times are seconds and spaces are the world's."""
