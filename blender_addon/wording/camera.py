"""The words for `motion/causes/camera.py`. `clause` returns `None` for any other cause."""

from ..motion.causes import Cause
from ..motion.causes import camera as c


def clause(cause: Cause, _meters: float) -> str | None:
    match cause:
        case c.NoSubject():
            return "has nothing to film: choose a Target, or some Subjects"
        case c.LensTooLong():
            advice = f"raise Fill, or use a lens of {cause.lens:g} mm"
            return f"cannot hold all its subjects on frame {cause.frame:g}: {advice}"
        case c.NoLensHolds():
            advice = "move it back, or take some out of its Subjects"
            return f"has subjects that no lens can hold on frame {cause.frame:g}: {advice}"
    return None
