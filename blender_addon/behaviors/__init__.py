"""Each behavior's properties, its panel rows, and how they freeze into the settings of its law."""

from . import camera, grid, missile, throw, turret, walker

_ALL = missile.BEHAVIOR, throw.BEHAVIOR, turret.BEHAVIOR, walker.BEHAVIOR, grid.BEHAVIOR, camera.BEHAVIOR
BEHAVIORS = {behavior.kind: behavior for behavior in _ALL}
