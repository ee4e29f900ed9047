"""Moves all of a scene's animation in time."""
