"""The warnings of several clusters, each with the names of those that it is about."""

from seatrial.notices import Conditional, Notices
from seatrial.trace.readings import NOTE


class FleetNotices(Notices):
    """What is said to this one itself is about the whole run."""

    def __init__(self) -> None:
        super().__init__()
        self._clusters: dict[str, Notices] = {}

    def of(self, cluster: str) -> Notices:
        return self._clusters.setdefault(cluster, Notices())

    def mute(self, kind: type[Conditional], muted: bool) -> None:
        super().mute(kind, muted)
        for notices in self._clusters.values():
            notices.mute(kind, muted)

    def texts(self, only: type[str] | None = None) -> list[str]:
        clusters: dict[str, list[str]] = {}
        for name, notices in self._clusters.items():
            for text in notices.texts(only):
                clusters.setdefault(text, []).append(name)
        return super().texts(only) + [_named(text, ", ".join(names)) for text, names in clusters.items()]


def _named(text: str, names: str) -> str:
    return f"{NOTE}{names}: {text.removeprefix(NOTE)}" if text.startswith(NOTE) else f"{names}: {text}"
