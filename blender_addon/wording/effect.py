"""The words for `motion/causes/effect.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import effect as c


def _fault(cause: c.EffectFault) -> str:
    match cause:
        case c.EffectHoldsEmitter():
            return f"which holds {cause.emitter} itself: move that to another collection"
        case c.EffectKeepsClock():
            return f"in which {cause.part} follows the scene's clock and cannot restart: animate it with keys"
        case c.EffectBeginsLate():
            why = f"which restarts from an early key of {cause.early} and is gone before the rest begins"
            return f"{why}: move that key, or raise Effect Time"
    return "which is empty: put something in it, or use Add Effect"


def clause(cause: Cause, meters: float) -> str | None:
    match cause:
        case c.EffectFault():
            label = "Destroy Effect" if cause.is_destroy_effect else "Effect"
            return f"has the {label} {cause.effect}, {_fault(cause)}"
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
