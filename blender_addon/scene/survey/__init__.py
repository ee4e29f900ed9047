"""Finds out what is in a scene and what depends on what, without playing it."""
