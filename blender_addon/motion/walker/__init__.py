"""Walkers, upright against gravity with their feet on whatever blocks."""
