"""Keeps bakes whole through what Blender does to them between a bake and Clear.

It changes nothing of the user's but what Blender has just made wrongly of a bake: a duplicate or a child.
"""

from contextlib import suppress

from ...motion.errors import PlaybakeError

unless_newer = suppress(PlaybakeError)
"""Leaves alone what a later release has saved."""
