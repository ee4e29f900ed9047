"""What can go wrong with a walker or a grid mover."""

from dataclasses import dataclass

from . import Cause, Fixable, Setting


class NoGoal(Cause):
    setting = Setting.TARGET


class EmptyRoute(Cause):
    setting = Setting.ROUTE


@dataclass(frozen=True)
class OffCenter(Cause):
    distance: float


class NoFloor(Cause):
    setting = Setting.PLANET


@dataclass(frozen=True)
class BarePlanet(NoFloor):
    planet: str


@dataclass(frozen=True)
class TooSteep(Fixable):
    obstacle: str
    setting = Setting.MAX_SLOPE


@dataclass(frozen=True)
class StepTooHigh(Fixable):
    obstacle: str
    setting = Setting.STEP_HEIGHT


@dataclass(frozen=True)
class Squeezed(Cause):
    by: str
    frame: int
    setting = Setting.IGNORE


@dataclass(frozen=True)
class OtherFloor(Cause):
    goal: str
    floor: str
    setting = Setting.ROUTE


@dataclass(frozen=True)
class OtherPlanet(Cause):
    goal: str
    planet: str
    setting = Setting.ROUTE


@dataclass(frozen=True)
class NoWayThere(Cause):
    goal: str
    setting = Setting.USE_PATHFINDING


@dataclass(frozen=True)
class MarkTooFar(Fixable):
    mark: str
    frame: int
    setting = Setting.SPEED


@dataclass(frozen=True)
class TooSluggish(Fixable):
    mark: str
    frame: int
    setting = Setting.ACCELERATION


@dataclass(frozen=True)
class MarkMissed(Cause):
    mark: str
    frame: int
    setting = Setting.ROUTE


@dataclass(frozen=True)
class OffCurve(Cause):
    curve: str
    setting = Setting.TURN_RADIUS


@dataclass(frozen=True)
class CannotFace(Cause):
    mark: str
    setting = Setting.TURN_RADIUS


@dataclass(frozen=True)
class Stuck(Cause):
    goal: str
    setting = Setting.TURN_RADIUS


@dataclass(frozen=True)
class JumpFails(Cause):
    mark: str
    setting = Setting.JUMP_HEIGHT


@dataclass(frozen=True)
class JumpTooFlat(Fixable):
    mark: str
    setting = Setting.JUMP_HEIGHT


@dataclass(frozen=True)
class JumpWithoutGravity(Cause):
    mark: str
    setting = Setting.ROUTE


class NothingToChase(Cause):
    setting = Setting.TARGET


@dataclass(frozen=True)
class CellTaken(Fixable):
    holder: str
    setting = Setting.HIDE_BEFORE_START


@dataclass(frozen=True)
class NoWay(Cause):
    target: str
    cells: int
    setting = Setting.IGNORE


class NoGround(Cause):
    pass
