"""Feet, looks and gestures: what a rig does on top of its cycles."""
