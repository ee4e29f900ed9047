"""Finding ways over any ground, with nothing built first. It steps point by point, so it uses `Vector`."""
