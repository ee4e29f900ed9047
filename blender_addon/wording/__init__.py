"""Records in words. What a simulation finds is said here and nowhere else, and nothing reads it back.

A sentence calls a setting by its label in the panel. `meters` is the scene's unit scale, by which a figure
becomes the one that a user would type.
"""

from .causes import action, clause, warning
from .events import gap, miss, missing, phrase, reason, summary, uneventful
from .text import amount, counted, frame, listed, sentence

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
    "phrase",
    "reason",
    "sentence",
    "summary",
    "uneventful",
    "warning",
]
