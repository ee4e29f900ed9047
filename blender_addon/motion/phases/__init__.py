"""Phases: an object follows one law until a trigger hands it, with its state, to the next."""
