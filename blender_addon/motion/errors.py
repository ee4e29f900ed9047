"""The exceptions that stop the work. Warnings, which do not, are in `causes`."""

from .causes import Cause


class PlaybakeError(Exception):
    """Something that the user must fix first. Nothing has been changed."""


class Unfit(Exception):
    """A rig cannot do what it is asked to. That is a warning, and the rest of the work goes on."""

    def __init__(self, cause: Cause) -> None:
        self.cause = cause


class Unread(Exception):
    """Asks for the objects `names` to be read in full, since a query has entered their bounding boxes."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(names)
        self.names = names
