"""The warnings of several clusters, each with the names of those that it is about."""

from collections.abc import Iterator

from seatrial.base.warnings import Conditional, Marks, Warnings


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

    def outdate(self, kind: type[str]) -> None:
        super().outdate(kind)
        for warnings in self._clusters.values():
            warnings.outdate(kind)

    def standing(self) -> Iterator[tuple[str, Marks]]:
        yield from super().standing()
        clusters: dict[tuple[str, Marks], list[str]] = {}
        for name, warnings in self._clusters.items():
            for warning in warnings.standing():
                clusters.setdefault(warning, []).append(name)
        for (text, marks), names in clusters.items():
            yield f"{', '.join(names)}: {text}", marks
