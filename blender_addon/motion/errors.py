"""The exceptions that stop the work. Warnings, which do not, are in `causes`."""


class PlaybakeError(Exception):
    """Something that the user must fix first. Nothing has been changed."""


class Unread(Exception):
    """Asks for the objects `names` to be read in full, since a query has entered their bounding boxes."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(names)
        self.names = names
