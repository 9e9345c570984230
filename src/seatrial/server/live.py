"""A run whose source is a live cluster, which is only read."""

from collections.abc import Iterable

from seatrial.cluster.api.client import ApiClient
from seatrial.cluster.api.connection import Connection
from seatrial.cluster.api.reflector import Change
from seatrial.notices import Notices
from seatrial.plan import Plan
from seatrial.server.run import Run
from seatrial.trace.event import Event
from seatrial.trace.timeline import Timeline
from seatrial.transfer.keeping import Keeping, sentences_on
from seatrial.transfer.live import LiveTimeline
from seatrial.transfer.storing import Detail


class LiveRun(Run):
    is_live = True

    def __init__(self, plan: Plan, connection: Connection, keeping: Keeping) -> None:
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
        self._source = _RedactedTimeline(self._client, self.notices, self._keeping)
        return self._source


class _RedactedTimeline(LiveTimeline):
    """Objects are served to whoever can reach the server, so they lose what a recording would."""

    def __init__(self, client: ApiClient, notices: Notices, keeping: Keeping) -> None:
        self._redactor = Detail.REDACTED.cutting(keeping)
        super().__init__(client, notices, redacted=Detail.REDACTED.value)
        for text in sentences_on(keeping.removed()):
            notices.say(text)

    def _events(self, changes: Iterable[Change]) -> list[Event]:
        return super()._events(Change(time, action, self._redactor(obj)) for time, action, obj in changes)
