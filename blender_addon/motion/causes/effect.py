"""What can go wrong with an effect."""

from . import Cause, Fixable, Setting


class EffectFault(Cause):
    effect: str
    is_destroy_effect: bool

    @property
    def setting(self) -> Setting:
        return Setting.DESTROY_EFFECT if self.is_destroy_effect else Setting.EFFECT


class EffectEmpty(EffectFault):
    pass


class EffectHoldsEmitter(EffectFault):
    emitter: str


class EffectKeepsClock(EffectFault):
    part: str


class EffectBeginsLate(EffectFault):
    early: str
    """The part whose key is much earlier than the rest."""


class EffectMissesEvent(Fixable):
    effect: str
    first: int
    last: int
    frame: int
    setting = Setting.USE_EFFECT_RESTART


class EmitsOn(Cause):
    """An object that has vanished goes on emitting particles."""

    emitter: str
    frame: int
