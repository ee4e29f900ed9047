"""Turns outputs into keys on an object's own channels."""
