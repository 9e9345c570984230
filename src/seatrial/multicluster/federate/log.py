"""What the controller tells its user: each write, and warnings as they arise."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from seatrial.base.warnings import Warnings
from seatrial.kube.objects import Obj
from seatrial.kube.times import format_time
from seatrial.multicluster.federate.writes import ApiWrite
from seatrial.record.redaction.redactor import redacted

REPEAT_SECONDS = 600.0
"""A warning is not given again within this time."""
_MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Logger:
    write: Callable[[Obj], None]
    progress: Callable[[str], None]
    warning: Callable[[str], None]


class ControllerLog(Warnings):
    """A controller runs for weeks, so a notice is given at once and not counted for the end."""

    def __init__(self, logger: Logger, *, dry_run: bool) -> None:
        super().__init__()
        self.progress = logger.progress
        self._logger = logger
        self._dry_run = dry_run
        self._said: dict[str, float] = {}

    def add(self, text: str) -> None:
        now = time.monotonic()
        if now - self._said.get(text, -REPEAT_SECONDS) >= REPEAT_SECONDS:
            if len(self._said) >= _MOST_REMEMBERED:
                self._said.clear()
            self._said[text] = now
            self._logger.warning(text)

    def count(self, text: str, unit: str, example: str) -> None:
        self.add(f"{text} ({example})")

    def warn_now(self, text: str) -> None:
        self._logger.warning(text)

    def wrote(self, cluster: str, write: ApiWrite) -> None:
        """Environment values and command lines are left out, since logs are read more widely than Deployments."""
        namespace, _, name = write.key.rpartition("/")
        body = redacted({**write.resource.type_fields, "metadata": {}, **write.body})
        self._logger.write(
            {
                "time": format_time(time.time_ns()),
                "cluster": cluster,
                "verb": write.verb,
                **write.resource.type_fields,
                "namespace": namespace or None,
                "name": name,
                "subresource": write.subresource or None,
                "body": {field: value for field, value in body.items() if field in write.body} or None,
                "dryRun": self._dry_run,
            }
        )
