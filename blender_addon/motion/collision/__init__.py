"""Finds where rays and moving bodies meet triangles. This package knows nothing of behaviors."""
