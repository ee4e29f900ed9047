"""Turrets: what they see, how they aim and when they fire."""
