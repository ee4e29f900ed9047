"""Tolerances, each with its reason. Lengths are Blender units."""

TINY = 1e-12
"""Below this a length has no direction."""

TOUCH = 1e-5
"""Shapes this close are in contact: far below the promised millimeter, far above 64-bit noise."""

SKIN = 5e-5
"""A body is this much smaller than its model, so that it slides over the seams of a tiled floor."""

SAG = 1e-4
"""A curved sweep is cut into straight ones that stray from it by no more than this."""

INSTANT_DIGITS = 6
INSTANT = 1e-6
"""Seconds. Times closer than this, or equal to `INSTANT_DIGITS` decimals, are the same moment."""

BLINK = 1e-5
"""Seconds over which a velocity is taken from two positions."""

FAR = 1e5
"""A ray this long stands for an endless one."""

NEAR_ENOUGH = 0.05
"""A flight that passes this close to a target without a surface hits it."""

KEY_GAP = 0.011
"""Frames. Blender merges keys that are 0.01 apart."""

SPECK = 1e-4
"""A scale at which nothing shows, and whose matrix can still be inverted."""
