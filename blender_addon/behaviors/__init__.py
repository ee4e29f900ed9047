"""Each behavior's settings, its panel rows, and how they become a motion."""

from . import grid, missile, throw, turret, walker

BEHAVIORS = {module.BEHAVIOR.kind: module.BEHAVIOR for module in (missile, throw, turret, walker, grid)}
