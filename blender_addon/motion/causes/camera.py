"""Why a camera does not show what it should."""

from . import Cause, Setting


class NoSubject(Cause):
    setting = Setting.TARGET


class LensTooLong(Cause):
    """`lens` is the focal length that holds all subjects, in millimeters."""

    frame: float
    lens: float
    setting = Setting.FILL


class NoLensHolds(Cause):
    frame: float
    setting = Setting.SUBJECTS
