"""The words for `motion/causes/effect.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause, Setting
from ..motion.causes import effect as c


def clause(cause: Cause, meters: float) -> str | None:
    label = "Destroy Effect" if cause.setting is Setting.DESTROY_EFFECT else "Effect"
    match cause:
        case c.EffectEmpty():
            return f"has the {label} {cause.effect}, which is empty: put something in it, or use Add Effect"
        case c.EffectHoldsEmitter():
            return (
                f"has the {label} {cause.effect}, which holds {cause.emitter} itself: "
                "move that to another collection"
            )
        case c.EffectKeepsClock():
            return (
                f"has the {label} {cause.effect}, in which {cause.part} follows the scene's clock "
                "and cannot restart: animate it with keys"
            )
        case c.EffectBeginsLate():
            return (
                f"has the {label} {cause.effect}, which restarts from an early key of {cause.early} and "
                "is gone before the rest begins: move that key, or raise Effect Time"
            )
        case c.EffectMissesEvent():
            return (
                f"shows {cause.effect} on frame {cause.frame}, but that plays from frame {cause.first} "
                f"to {cause.last}: turn on Restart"
            )
        case c.EmitsOn():
            return (
                f"vanishes, but {cause.emitter} goes on emitting there: "
                f"set the End of its particles to {cause.frame}"
            )
    return None
