"""What a user is told: errors that stop the work, and warnings that do not."""

from typing import Self


class PlaybakeError(Exception):
    """Something that the user must fix first. Nothing has been changed."""


class Notice(str):
    """A warning's sentence, which knows the object it is about and the setting that mends it."""

    object: str
    setting: str

    def __new__(cls, text: str, object: str = "", setting: str = "") -> Self:
        notice = super().__new__(cls, text)
        notice.object, notice.setting = object, setting
        return notice
