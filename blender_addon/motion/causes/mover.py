"""What can go wrong with a walker or a grid mover."""

from . import Cause, Fixable, Setting


class NoGoal(Cause):
    setting = Setting.TARGET


class EmptyRoute(Cause):
    setting = Setting.ROUTE


class OffCenter(Cause):
    distance: float


class NoFloor(Cause):
    setting = Setting.PLANET


class BarePlanet(NoFloor):
    planet: str


class TooSteep(Fixable):
    obstacle: str
    setting = Setting.MAX_SLOPE


class StepTooHigh(Fixable):
    obstacle: str
    setting = Setting.STEP_HEIGHT


class Squeezed(Cause):
    by: str
    frame: int
    setting = Setting.IGNORE


class OtherFloor(Cause):
    goal: str
    floor: str
    setting = Setting.ROUTE


class OtherPlanet(Cause):
    goal: str
    planet: str
    setting = Setting.ROUTE


class NoWayThere(Cause):
    goal: str
    setting = Setting.USE_PATHFINDING


class MarkTooFar(Fixable):
    mark: str
    frame: int
    setting = Setting.SPEED


class TooSluggish(Fixable):
    mark: str
    frame: int
    setting = Setting.ACCELERATION


class MarkMissed(Cause):
    mark: str
    frame: int
    setting = Setting.ROUTE


class OffCurve(Cause):
    curve: str
    setting = Setting.TURN_RADIUS


class CannotFace(Cause):
    mark: str
    setting = Setting.TURN_RADIUS


class Stuck(Cause):
    goal: str
    setting = Setting.TURN_RADIUS


class JumpFails(Cause):
    mark: str
    setting = Setting.JUMP_HEIGHT


class JumpTooFlat(Fixable):
    mark: str
    setting = Setting.JUMP_HEIGHT


class JumpWithoutGravity(Cause):
    mark: str
    setting = Setting.ROUTE


class NothingToChase(Cause):
    setting = Setting.TARGET


class CellTaken(Fixable):
    holder: str
    setting = Setting.HIDE_BEFORE_START


class NoWay(Cause):
    target: str
    cells: int
    setting = Setting.IGNORE


class NoGround(Cause):
    pass
