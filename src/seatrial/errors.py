"""Errors whose text is meant for the user."""


class SeatrialError(Exception):
    """An operation failed. The command line prints the text and exits with status 1."""


class InputError(SeatrialError):
    """Bad input or usage. The text names the file, line or object, and the fix. Exit status 2."""


class LimitError(InputError):
    """Input is past a stated limit. Unlike damage, that is never passed over."""


class PluginError(SeatrialError):
    """A scheduler plugin raised an exception, or returned what it may not.

    `pod` is `namespace/name`, or None if no pod was involved. `time` is in nanoseconds since the Unix epoch.
    """

    def __init__(self, text: str, plugin: str = "", pod: str | None = None, time: int = 0) -> None:
        super().__init__(text)
        self.plugin = plugin
        self.pod = pod
        self.time = time
