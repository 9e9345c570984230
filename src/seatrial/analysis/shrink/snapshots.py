"""The simulated cluster at one moment, as a recording with no history. Pods are where that run put them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from seatrial.analysis.shrink.case import Case, CaseEvent, ObjectSpan
from seatrial.analysis.shrink.symptom import SymptomResult
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, annotations_of, edited, key_of, without_annotations
from seatrial.kube.pods import SOURCE_NAME, is_finished, node_of, nomination_of
from seatrial.kube.quantity import from_nanos
from seatrial.kube.resources import allocatable_of, requests_and_limits, requests_of
from seatrial.replay.pod_edits import unscheduled
from seatrial.replay.source_pods import without_finalizers

_UNITS = (("Gi", 1 << 30), ("Mi", 1 << 20), ("Ki", 1 << 10))


def snapshots(case: Case, seen: SymptomResult, *, guessing: bool = True) -> Iterator[Case]:
    """Guesses at what is enough, from the boldest to the whole state."""
    if seen.state is None or seen.time is None:
        return
    objects = [obj for obj in seen.state if not (kind_of(obj) == "Pod" and is_finished(obj))]
    for nodes in (*seen.likely_nodes, None) if guessing else (None,):
        for with_waiting in (False, True) if seen.key else (True,):
            chosen = (_as_source(obj, seen.key) for obj in objects if _is_kept(obj, seen.key, nodes, with_waiting))
            lines = [
                case.store.line(seen.time, "Add", ObjectSpan(kind_of(obj), key_of(obj), 0), obj, recorded=True)
                for obj in chosen
            ]
            yield replace(case, lines=tuple(lines), start=seen.time, until=None)


def _is_kept(obj: Obj, pod: str | None, nodes: Collection[str] | None, with_waiting: bool) -> bool:
    kind = kind_of(obj)
    if kind in ("Node", "CSINode"):
        return nodes is None or key_of(obj) in nodes
    if kind != "Pod" or key_of(obj) == pod:
        return True
    node = node_of(obj) or nomination_of(obj)
    return nodes is None or node in nodes if node else with_waiting


def _as_source(obj: Obj, pod: str | None) -> Obj:
    marks = [name for name in annotations_of(obj) if name.startswith("seatrial.io/") and name != SOURCE_NAME]
    obj = without_finalizers(without_annotations(obj, *marks))
    if (kind_of(obj), key_of(obj)) == ("Pod", pod) and "deletionTimestamp" not in obj["metadata"]:
        return unscheduled({"status": {}, **obj}, keep_nomination=True)
    return obj


def crowds(case: Case, fewest: int) -> Iterator[list[CaseEvent]]:
    """The pods of each node that has so many, the largest first. Only those with no history."""
    by_node: defaultdict[str, list[CaseEvent]] = defaultdict(list)
    changing = {line.span for line in case.lines if line.action != "Add"}
    for span, first in case.firsts.items():
        if first.node and span not in changing:
            by_node[first.node].append(first)
    for lines in by_node.values():
        if len(lines) >= fewest:
            requests = {line: requests_of(case.store.obj(line)) for line in lines}
            totals = _sum(requests.values())
            share = {
                line: sum(size / (totals[name] or 1) for name, size in each.items()) for line, each in requests.items()
            }
            yield sorted(lines, key=share.__getitem__, reverse=True)


def merged(case: Case, lines: list[CaseEvent]) -> Case:
    """The most important of these pods asks for what all of them did, and the others go."""
    pods = {line: case.store.obj(line) for line in lines}
    survivor = max(lines, key=lambda line: pods[line]["spec"].get("priority", 0))
    totals = _sum([requests_of(pod) for pod in pods.values()])
    requests = {name: _quantity(name, size) for name, size in totals.items() if size and name != "pods"}
    # A plugin may read limits. None may be below its request, and those of devices must equal it.
    limited = _sum([requests_and_limits(pod)[1] for pod in pods.values()])
    sizes = {name: max(from_nanos(name, size), totals.get(name, 0)) for name, size in limited.items()}
    limits = {name: _quantity(name, size) for name, size in sizes.items() if size}
    limits |= {name: size for name, size in requests.items() if "/" in name or name.startswith("hugepages-")}
    first = pods[survivor]["spec"]["containers"][0]
    container = {**first, "resources": {"requests": requests, **({"limits": limits} if limits else {})}}
    pod = edited(pods[survivor], "spec", containers=[container], initContainers=None, overhead=None, resources=None)
    pod = edited(pod, "status", containerStatuses=None, initContainerStatuses=None)
    kept = case.without({line.span for line in lines if line is not survivor})
    return kept.with_lines(case.store.rewritten(line, pod) if line == survivor else line for line in kept.lines)


def pod_limit(case: Case, node: ObjectSpan) -> int:
    return allocatable_of(case.store.obj(case.firsts[node])).get("pods", 0)


def without_slots(case: Case, node: ObjectSpan, pods: Sequence[CaseEvent]) -> Case | None:
    """These pods go, and the node's limit of pods falls by as many. None if it would then take no pod."""
    kept, lines = case.without({line.span for line in pods}), []
    for line in kept.lines:
        if line.span != node or line.action == "Delete":
            lines.append(line)
            continue
        obj = case.store.obj(line)
        if (limit := allocatable_of(obj).get("pods", 0) - len(pods)) < 1:
            return None
        offer = obj["status"].get("allocatable") or obj["status"]["capacity"]
        lines.append(case.store.rewritten(line, edited(obj, "status", allocatable={**offer, "pods": str(limit)})))
    return kept.with_lines(lines)


def _sum(amounts: Collection[dict[str, int]]) -> dict[str, int]:
    names = dict.fromkeys(name for each in amounts for name in each)
    return {name: sum(each.get(name, 0) for each in amounts) for name in names}


def _quantity(resource: str, size: int) -> str:
    if resource == "cpu":
        return f"{size}m"
    return next((f"{size // unit}{suffix}" for suffix, unit in _UNITS if not size % unit), str(size))
