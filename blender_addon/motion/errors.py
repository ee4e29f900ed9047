"""What stops the work. Warnings, which do not, are in `causes`."""


class PlaybakeError(Exception):
    """Something that the user must fix first. Nothing has been changed."""


class Unread(Exception):
    """Something has come near the objects `names`, of which only outlines were read. It is no error."""

    def __init__(self, names: set[str]) -> None:
        super().__init__(names)
        self.names = names
