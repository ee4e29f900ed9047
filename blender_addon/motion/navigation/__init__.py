"""Pathfinding over any ground, with no navmesh built first. It goes point by point, so it uses `Vector`."""
