"""Cues: their properties, the edits to their list, and how they freeze into an actor's."""
