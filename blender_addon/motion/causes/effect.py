"""What can go wrong with an effect."""

from dataclasses import dataclass

from . import Cause, Fixable, Setting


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
