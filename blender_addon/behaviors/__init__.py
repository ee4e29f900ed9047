"""Each behavior's properties, its panel rows, and how they freeze into the settings of its law."""

from . import grid, missile, throw, turret, walker

BEHAVIORS = {
    behavior.kind: behavior
    for behavior in (missile.BEHAVIOR, throw.BEHAVIOR, turret.BEHAVIOR, walker.BEHAVIOR, grid.BEHAVIOR)
}
