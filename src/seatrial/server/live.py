"""A live cluster as the source of a run. It is only read."""

from collections.abc import Iterable

from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient
from seatrial.client.connection import Connection
from seatrial.client.reflector import WatchEvent
from seatrial.record.live import LiveTimeline
from seatrial.record.redaction.kept_keys import KeptKeys, sentences_on
from seatrial.record.storing import Detail
from seatrial.run.plan import Plan
from seatrial.sources.event import Event
from seatrial.sources.timeline import Timeline


class LiveSource:
    def __init__(self, connection: Connection, keeping: KeptKeys) -> None:
        self._keeping = keeping
        self._client = ApiClient(connection, read_only=True)
        self._timeline: LiveTimeline | None = None

    def open_timeline(self, plan: Plan, warnings: Warnings) -> Timeline:
        self._timeline = _RedactedTimeline(self._client, warnings, self._keeping)
        return self._timeline

    def catch_up(self) -> int:
        """Take in the cluster's news, and give the present moment."""
        assert self._timeline is not None
        self._timeline.receive(0)
        return self._timeline.now

    def close(self) -> None:
        if self._timeline:
            self._timeline.close()
        self._client.close()


class _RedactedTimeline(LiveTimeline):
    """Objects are served to whoever can reach the server, so they lose what a recording would."""

    def __init__(self, client: ApiClient, warnings: Warnings, keeping: KeptKeys) -> None:
        self._redactor = Detail.REDACTED.cutting(keeping)
        super().__init__(client, warnings, redacted=Detail.REDACTED.value)
        for text in sentences_on(keeping.removed()):
            warnings.add(text)

    def _events(self, changes: Iterable[WatchEvent]) -> list[Event]:
        return super()._events(WatchEvent(time, action, self._redactor(obj)) for time, action, obj in changes)
