"""Vectors, quaternions and splines, as arrays of 64 bits."""
