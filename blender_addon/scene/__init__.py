"""Reads Blender's data, and writes bakes to it."""
