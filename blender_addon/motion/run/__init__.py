"""Runs the laws in order, and feeds destruction back into them."""
