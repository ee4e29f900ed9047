"""Blender's data, in and out."""
