"""Stores a simulation as keys and objects."""
