"""Steering: turns keyed inputs or goals into each tick's throttle, turn and jump."""
