"""Handlers that keep bakes correct while the user edits the file between a bake and Clear.

They leave the user's data alone, except a duplicate or a child that Blender has just made wrongly of a bake.
"""

from contextlib import suppress

from ...motion.errors import PlaybakeError

unless_newer = suppress(PlaybakeError)
"""A context that skips data from a later release, whose ledger cannot be loaded."""
