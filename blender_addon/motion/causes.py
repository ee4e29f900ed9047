"""Why something goes wrong, as records. Only `wording` turns them into sentences.

A cause names the setting that mends it, and a `Fixable` one the value too. Equal causes are said once, so
their figures are rounded as they will be shown. Lengths are Blender units, and other objects go by name.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from statistics import mode
from typing import NamedTuple


class Setting(StrEnum):
    """The identifiers, in `object.playbake` or its behavior's group, that the code points at."""

    AIM_OFFSET = auto()
    AMMO = auto()
    APEX = auto()
    CLEARANCE = auto()
    DESTROY_EFFECT = auto()
    EFFECT = auto()
    FLIGHT_TIME = auto()
    FORCE = auto()
    FORESIGHT = auto()
    FOV = auto()
    FRAME_START = auto()
    HIDE_BEFORE_START = auto()
    HIT_FRAME = auto()
    IGNITION = auto()
    IGNORE = auto()
    JUMP = auto()
    LAUNCH = auto()
    LAUNCH_SPEED = auto()
    LIFETIME = auto()
    MAX_ACCELERATION = auto()
    MAX_SLOPE = auto()
    ON_HIT = auto()
    PLANET = auto()
    RANGE = auto()
    RECOIL = auto()
    ROUTE = auto()
    SCATTER = auto()
    SOUND = auto()
    SPEED = auto()
    STEER = auto()
    STEP_HEIGHT = auto()
    TARGET = auto()
    THROTTLE = auto()
    TRIGGER = auto()
    TURN_RADIUS = auto()
    USE_EFFECT_RESTART = auto()
    USE_HIGH_ARC = auto()
    USE_PATHFINDING = auto()
    VELOCITY = auto()
    YAW_MIN = auto()


@dataclass(frozen=True)
class Cause:
    @property
    def setting(self) -> Setting | None:
        return None


@dataclass(frozen=True)
class Fixable(Cause):
    value: float

    @property
    def severity(self) -> float:
        """Of causes that are alike, the value of the most severe mends them all."""
        return self.value


class Notice(NamedTuple):
    """A cause, and the object that it is about."""

    subject: str
    cause: Cause

    def remedy(self) -> "Notice":
        """The object and cause whose setting mends it. A turret may need a change to its ammo."""
        if isinstance(self.cause, AmmoFails) and isinstance(self.cause.why, Fixable):
            return Notice(self.cause.ammo, self.cause.why)
        return self


def commonest(causes: Sequence[Cause]) -> Cause:
    """Causes that differ only in the value that they need count as one."""
    kinds = [replace(cause, value=0) if isinstance(cause, Fixable) else cause for cause in causes]
    common = mode(kinds)
    return severest(cause for cause, kind in zip(causes, kinds, strict=True) if kind == common)


def severest(causes: Iterable[Cause]) -> Cause:
    return max(causes, key=lambda cause: cause.severity if isinstance(cause, Fixable) else 0)


# Any flight


@dataclass(frozen=True)
class TargetGone(Cause):
    target: str
    frame: int


@dataclass(frozen=True)
class TargetNotYetThere(Cause):
    target: str
    frame: int
    setting = Setting.FRAME_START


@dataclass(frozen=True)
class SceneEnds(Cause):
    frame: int


@dataclass(frozen=True)
class ThroughCarrier(Cause):
    carrier: str


@dataclass(frozen=True)
class AimedAside(Cause):
    obstacle: str
    """What it meets instead, if anything."""
    setting = Setting.AIM_OFFSET


class Scattered(Cause):
    setting = Setting.SCATTER


# Missiles


class FliesStraight(Cause):
    setting = Setting.TARGET


class TooLittleAcceleration(Fixable):
    setting = Setting.MAX_ACCELERATION


class WeaveCut(Fixable):
    setting = Setting.MAX_ACCELERATION


@dataclass(frozen=True)
class TurnTooSharp(Fixable):
    mark: str
    setting = Setting.MAX_ACCELERATION


@dataclass(frozen=True)
class RouteIntoTarget(Cause):
    frame: float
    mark: str
    setting = Setting.ROUTE


@dataclass(frozen=True)
class RouteBlocked(Cause):
    obstacle: str
    mark: str
    setting = Setting.ROUTE


class TooLittleRoom(Fixable):
    setting = Setting.CLEARANCE

    @property
    def severity(self) -> float:
        return -self.value


@dataclass(frozen=True)
class LaunchedIntoTarget(Cause):
    frame: float
    setting = Setting.LAUNCH_SPEED


@dataclass(frozen=True)
class IntoLauncher(Cause):
    obstacle: str
    setting = Setting.LAUNCH_SPEED


@dataclass(frozen=True)
class DropsOnto(Cause):
    obstacle: str
    setting = Setting.IGNITION


@dataclass(frozen=True)
class PursuitBlocked(Cause):
    obstacle: str
    setting = Setting.IGNORE


@dataclass(frozen=True)
class NeedsClearance(Cause):
    obstacle: str
    setting = Setting.CLEARANCE


@dataclass(frozen=True)
class NoWayRound(Cause):
    obstacle: str
    setting = Setting.MAX_ACCELERATION


@dataclass(frozen=True)
class NoForesight(Cause):
    timed: bool
    setting = Setting.FORESIGHT


class ShortForesight(Cause):
    setting = Setting.FORESIGHT


class PursuitExpires(Cause):
    setting = Setting.LIFETIME


class Outrun(Cause):
    setting = Setting.SPEED


# Throws


@dataclass(frozen=True)
class Orbit(Cause):
    speed: float
    period: float


class TooSlow(Fixable):
    setting = Setting.SPEED


@dataclass(frozen=True)
class Mistimed(Cause):
    by_frame: bool

    @property
    def setting(self) -> Setting:
        return Setting.HIT_FRAME if self.by_frame else Setting.FLIGHT_TIME


@dataclass(frozen=True)
class TouchesEarly(Mistimed):
    frame: float


class NotAimed(Cause):
    setting = Setting.LAUNCH


@dataclass(frozen=True)
class ArcBlocked(Cause):
    obstacle: str
    is_planet: bool
    setting = Setting.USE_HIGH_ARC


@dataclass(frozen=True)
class TimedArcBlocked(Mistimed):
    obstacle: str
    is_planet: bool


@dataclass(frozen=True)
class ShotAstray(Cause):
    obstacle: str
    """What is in its way, if anything."""


class ThrowExpires(Cause):
    setting = Setting.LIFETIME


class NoArcInTime(Mistimed):
    pass


class NoArc(Cause):
    setting = Setting.LAUNCH


@dataclass(frozen=True)
class ApexFails(Cause):
    obstacle: str
    is_ceiling: bool
    setting = Setting.APEX


class NoApexClears(ApexFails):
    pass


@dataclass(frozen=True)
class ApexBlocked(ApexFails, Fixable):
    pass


@dataclass(frozen=True)
class HandsOver(Cause):
    frame: int


@dataclass(frozen=True)
class NeighborFirst(Cause):
    obstacle: str
    setting = Setting.TARGET


class SolverIgnoresPlanet(Cause):
    setting = Setting.ON_HIT


class Hitch(Enum):
    """What keeps Blender's rigid body solver from showing a handover."""

    BAKED_CACHE = auto()
    WORLD_OFF = auto()
    OUT_OF_RANGE = auto()
    BEFORE_SCENE = auto()
    NOT_DYNAMIC = auto()
    NOT_RIGID = auto()
    FEW_SUBSTEPS = auto()


@dataclass(frozen=True)
class HandoverFails(Cause):
    hitch: Hitch
    detail: str = ""


@dataclass(frozen=True)
class LapFails(Cause):
    planet: str
    setting = Setting.FLIGHT_TIME


@dataclass(frozen=True)
class WrongLapTime(LapFails, Fixable):
    works: tuple[tuple[float, float], ...]
    """Ranges of its setting."""


class WrongLapFrame(WrongLapTime):
    setting = Setting.HIT_FRAME


@dataclass(frozen=True)
class LapOutlastsScene(LapFails):
    frame: int


@dataclass(frozen=True)
class LapTooLow(LapFails):
    buried: bool


@dataclass(frozen=True)
class LapHigherLater(LapTooLow, Fixable):
    setting = Setting.FRAME_START


@dataclass(frozen=True)
class LapRetimedLater(LapHigherLater):
    then: Cause
    """What it is told on that frame."""


# Turrets


class NothingToWatch(Cause):
    setting = Setting.TARGET


class Loss(Enum):
    DESTROYED = auto()
    VANISHED = auto()
    OUT_OF_RANGE = auto()
    OUT_OF_VIEW = auto()


@dataclass(frozen=True)
class Lost(Cause):
    how: Loss


@dataclass(frozen=True)
class LostBehind(Cause):
    obstacle: str


@dataclass(frozen=True)
class NeverSeen(Cause):
    target: str


class NeverThere(NeverSeen):
    setting = Setting.FRAME_START


@dataclass(frozen=True)
class NeverInRange(NeverSeen, Fixable):
    setting = Setting.RANGE


class NeverInView(NeverSeen):
    setting = Setting.FOV


class NeverWithinLimits(NeverSeen):
    setting = Setting.YAW_MIN


@dataclass(frozen=True)
class AlwaysHidden(NeverSeen):
    obstacle: str
    setting = Setting.IGNORE


@dataclass(frozen=True)
class AmmoFails(Cause):
    ammo: str
    why: Cause
    setting = Setting.AMMO


class HoldsFire(AmmoFails):
    pass


class AllShotsMiss(AmmoFails):
    pass


@dataclass(frozen=True)
class AmmoTooSlow(Fixable):
    target: str
    setting = Setting.SPEED


class GunOffArc(Cause):
    pass


class GunOffLead(Cause):
    pass


class CannotRecoil(Cause):
    setting = Setting.RECOIL


class ShotWouldBounce(Cause):
    pass


# Walkers and grid movers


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


# The file


class Rival(Enum):
    """What else moves an object that is baked."""

    CONSTRAINT = auto()
    ANIMATED_CONSTRAINT = auto()
    BONE_LIMIT = auto()
    RIGID_BODY = auto()
    DRIVER = auto()
    BLENDING = auto()
    SOLO_TRACK = auto()
    NLA_OFF = auto()
    ACTIVE_CLIP = auto()
    TRACK = auto()


@dataclass(frozen=True)
class Contested(Cause):
    rival: Rival
    name: str = ""


@dataclass(frozen=True)
class TargetSeenUnbaked(Cause):
    target: str
    leader: str
    setting = Setting.TARGET


@dataclass(frozen=True)
class VanishesWithParent(Cause):
    parent: str


@dataclass(frozen=True)
class MissingSound(Cause):
    sound: str
    file: str
    setting = Setting.SOUND


class AnimatedGravity(Cause):
    pass


class BlockedDrivers(Cause):
    pass


@dataclass(frozen=True)
class AlsoBaked(Cause):
    names: tuple[str, ...]


# Effects


@dataclass(frozen=True)
class EffectFault(Cause):
    effect: str
    is_destroy_effect: bool

    @property
    def setting(self) -> Setting:
        return Setting.DESTROY_EFFECT if self.is_destroy_effect else Setting.EFFECT


class EffectEmpty(EffectFault):
    pass


@dataclass(frozen=True)
class EffectHoldsEmitter(EffectFault):
    emitter: str


@dataclass(frozen=True)
class EffectKeepsClock(EffectFault):
    part: str


@dataclass(frozen=True)
class EffectBeginsLate(EffectFault):
    early: str


@dataclass(frozen=True)
class EffectMissesEvent(Fixable):
    effect: str
    first: int
    last: int
    frame: int
    setting = Setting.USE_EFFECT_RESTART


@dataclass(frozen=True)
class EmitsOn(Cause):
    """Particles go on coming from what has vanished."""

    emitter: str
    frame: int
