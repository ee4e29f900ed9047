"""Vectors, quaternions, splines and minimization, on NumPy arrays of 64-bit floats."""
