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


class Unreached(Cause):
    """Why a walker does not get to its goal."""

    goal: str


class OtherFloor(Unreached):
    floor: str
    setting = Setting.ROUTE


class OtherPlanet(Unreached):
    planet: str
    setting = Setting.ROUTE


class NoWayThere(Unreached):
    setting = Setting.USE_PATHFINDING


class NoRoomToTurn(Unreached):
    setting = Setting.TURN_RADIUS


class Stopped(Unreached):
    """The level stops a walker, which `has_find_way` or not."""

    has_find_way: bool
    setting = Setting.USE_PATHFINDING


class Stuck(Stopped):
    obstacle: str


class StuckVehicle(Stuck):
    setting = Setting.TURN_RADIUS


class StopsAtBrink(Stopped):
    pass


class FallsOff(Stopped):
    floor: str
    frame: int


class Jammed(Unreached):
    setting = Setting.PERSONAL_SPACE


class HeldUp(Unreached):
    by: str
    setting = Setting.USE_SOLID


class WalksApart(Cause):
    setting = Setting.USE_SOLID


class StartsInside(Cause):
    other: str
    frame: int
    setting = Setting.USE_SOLID


class LateInTraffic(Cause):
    mark: str
    frame: int
    by: str
    setting = Setting.PRIORITY


class StillOnWay(Unreached):
    left: float
    setting = Setting.SPEED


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


class MarkTooSlow(Cause):
    """`slowest` is the mark with the lowest Speed on the way to the one that is missed."""

    mark: str
    frame: int
    slowest: str
    setting = Setting.ROUTE


class OffCurve(Cause):
    curve: str
    setting = Setting.TURN_RADIUS


class CannotFace(Cause):
    mark: str
    setting = Setting.TURN_RADIUS


class JumpFails(Unreached):
    setting = Setting.JUMP_HEIGHT


class JumpTooFlat(Fixable):
    mark: str
    setting = Setting.JUMP_HEIGHT


class JumpWithoutGravity(Unreached):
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


class Cornered(Cause):
    threat: str
    setting = Setting.FLEE_DISTANCE


class FallsBehind(Fixable):
    leader: str
    setting = Setting.SPEED
