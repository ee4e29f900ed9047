"""Turns causes and events into sentences. No other code words them, and no code parses the sentences.

A sentence calls a setting by its label in the panel. `meters` is the scene's unit scale, which turns
Blender units into the figures that a user would type.
"""

from .causes import action, clause, warning
from .events import gap, miss, missing, phrase, reason, summary, uneventful
from .text import amount, counted, frame, listed, named, sentence

__all__ = [
    "action",
    "amount",
    "clause",
    "counted",
    "frame",
    "gap",
    "listed",
    "miss",
    "missing",
    "named",
    "phrase",
    "reason",
    "sentence",
    "summary",
    "uneventful",
    "warning",
]
