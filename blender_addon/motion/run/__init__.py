"""Runs the laws in order, and sums up what they did."""
