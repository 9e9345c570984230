"""The warnings of several clusters, each with the names of those that it is about."""

from seatrial.base.warnings import Conditional, Warnings
from seatrial.sources.readings import NOTE


class FleetWarnings(Warnings):
    """What is said to this one itself is about the whole run."""

    def __init__(self) -> None:
        super().__init__()
        self._clusters: dict[str, Warnings] = {}

    def of(self, cluster: str) -> Warnings:
        return self._clusters.setdefault(cluster, Warnings())

    def mute(self, kind: type[Conditional], muted: bool) -> None:
        super().mute(kind, muted)
        for warnings in self._clusters.values():
            warnings.mute(kind, muted)

    def texts(self, only: type[str] | None = None) -> list[str]:
        clusters: dict[str, list[str]] = {}
        for name, warnings in self._clusters.items():
            for text in warnings.texts(only):
                clusters.setdefault(text, []).append(name)
        return super().texts(only) + [_named(text, ", ".join(names)) for text, names in clusters.items()]


def _named(text: str, names: str) -> str:
    return f"{NOTE}{names}: {text.removeprefix(NOTE)}" if text.startswith(NOTE) else f"{names}: {text}"
