"""Keeps walkers out of each other: they give way, queue, step aside and go round."""
