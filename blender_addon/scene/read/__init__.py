"""Samples a scene into plain numbers, and leaves it as it was."""
