"""What stops the work. Warnings, which do not, are in `causes`."""


class PlaybakeError(Exception):
    """Something that the user must fix first. Nothing has been changed."""
