"""Missiles, timed or in pursuit."""
