"""What the metrics in members' HPA statuses say: the replicas that they call for, and their mean."""

from collections.abc import Iterator, Sequence

from seatrial.kube.defaults.autoscalers import METRIC_FIELDS
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.quantity import nanos

_FIGURES = ("averageUtilization", "averageValue", "value")
_MILLI = 10**6


def replicas_called_for(hpa: Obj) -> int | None:
    """What the HPA would ask for with no maximum, as nearly as its status tells. None if it shows no metric."""
    pods = hpa.get("status", EMPTY).get("currentReplicas", 0)
    readings = {_identity(kind, part): part["current"] for kind, part in _readings(hpa)}
    counts = []
    for metric in hpa["spec"].get("metrics", ()):
        part = metric.get(METRIC_FIELDS.get(metric.get("type"), ""), EMPTY)
        current, target = readings.get(_identity(metric.get("type"), part), EMPTY), part.get("target", EMPTY)
        for figure in _FIGURES:
            if figure in current and figure in target and (goal := nanos(target[figure])) > 0:
                counts.append(-(-pods * nanos(current[figure]) // goal))
                break
    return max(counts, default=None)


def mean_metrics(hpas: Sequence[tuple[Obj, int]]) -> list[Obj]:
    """Each metric over the HPAs that report it, weighted by the number of pods given with each."""
    gathered: dict[str, tuple[str, Obj, list[tuple[Obj, int]]]] = {}
    for hpa, pods in hpas:
        for kind, part in _readings(hpa):
            gathered.setdefault(_identity(kind, part), (kind, part, []))[2].append((part["current"], pods))
    return [
        {"type": kind, METRIC_FIELDS[kind]: {**part, "current": _mean(readings)}}
        for kind, part, readings in gathered.values()
        if any(pods for _, pods in readings)
    ]


def _readings(hpa: Obj) -> Iterator[tuple[str, Obj]]:
    """A metric that failed has an empty entry."""
    for metric in hpa.get("status", EMPTY).get("currentMetrics") or ():
        part = metric.get(METRIC_FIELDS.get(metric.get("type"), ""))
        if part and part.get("current"):
            yield metric["type"], part


def _identity(kind: str, part: Obj) -> str:
    if "metric" not in part:
        return f"{kind} {part.get('name')} {part.get('container')}"
    described = part.get("describedObject", EMPTY)
    selector = part["metric"].get("selector") or None
    return f"{kind} {part['metric'].get('name')} {selector} {described.get('kind')} {described.get('name')}"


def _mean(readings: list[tuple[Obj, int]]) -> Obj:
    mean: Obj = {}
    for figure in _FIGURES:
        total = count = 0
        for current, pods in readings:
            if figure in current:
                total += nanos(current[figure]) * pods
                count += pods
        if count:
            millis = total // count // _MILLI
            if figure == "averageUtilization":
                mean[figure] = millis // 1000
            else:
                mean[figure] = f"{millis}m" if millis % 1000 else str(millis // 1000)
    return mean
