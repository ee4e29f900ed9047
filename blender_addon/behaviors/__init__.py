"""Each behavior's properties, its panel rows, and how they freeze into the settings of its law."""

from . import camera, grid, missile, throw, turret, walker

BEHAVIORS = {
    module.BEHAVIOR.kind: module.BEHAVIOR for module in (missile, throw, turret, walker, grid, camera)
}
