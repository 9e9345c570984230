"""Errors whose text is meant for the user."""


class SeatrialError(Exception):
    """An operation failed. The command line prints the text and exits with status 1."""


class InputError(SeatrialError):
    """Bad input or usage. The text names the file, line or object, and the fix. Exit status 2."""
