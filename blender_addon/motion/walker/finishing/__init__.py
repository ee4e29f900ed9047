"""Turns a finished walk into keys. These passes see the whole walk, so they can look ahead."""
