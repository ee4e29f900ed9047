"""Keeps bakes whole through what Blender does to them between a bake and Clear."""
