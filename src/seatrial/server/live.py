"""A run whose source is a live cluster, which is only read."""

from collections.abc import Iterable

from seatrial.base.warnings import Warnings
from seatrial.client.client import ApiClient
from seatrial.client.connection import Connection
from seatrial.client.reflector import WatchEvent
from seatrial.record.live import LiveTimeline
from seatrial.record.redaction.kept_keys import KeptKeys, sentences_on
from seatrial.record.storing import Detail
from seatrial.run.plan import Plan
from seatrial.server.run import EditedRun
from seatrial.sources.event import Event
from seatrial.sources.timeline import Timeline


class LiveRun(EditedRun):
    is_live = True

    def __init__(self, plan: Plan, connection: Connection, keeping: KeptKeys) -> None:
        self._keeping = keeping
        self._client = ApiClient(connection, read_only=True)
        try:
            super().__init__(plan)
        except BaseException:
            self._client.close()
            raise

    def close(self) -> None:
        self._source.close()
        self._client.close()
        super().close()

    def moment_after(self, seconds: float) -> int:
        self._source.receive(0)
        return self._source.now

    def open_timeline(self) -> Timeline:
        self._source = _RedactedTimeline(self._client, self.warnings, self._keeping)
        return self._source


class _RedactedTimeline(LiveTimeline):
    """Objects are served to whoever can reach the server, so they lose what a recording would."""

    def __init__(self, client: ApiClient, warnings: Warnings, keeping: KeptKeys) -> None:
        self._redactor = Detail.REDACTED.cutting(keeping)
        super().__init__(client, warnings, redacted=Detail.REDACTED.value)
        for text in sentences_on(keeping.removed()):
            warnings.add(text)

    def _events(self, changes: Iterable[WatchEvent]) -> list[Event]:
        return super()._events(WatchEvent(time, action, self._redactor(obj)) for time, action, obj in changes)
