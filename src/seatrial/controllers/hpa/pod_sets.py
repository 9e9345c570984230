"""The pods of each autoscaled workload in one cluster, kept current by watching."""

from collections.abc import Callable, Iterator
from functools import partial

from seatrial.controllers.hpa.spec import MetricTarget
from seatrial.kube.defaults.workloads import selector_of
from seatrial.kube.kinds import SCALABLE
from seatrial.kube.objects import EMPTY, Obj, condition_of, labels_of
from seatrial.kube.selectors import Selector, matches
from seatrial.kube.times import parse_time
from seatrial.sim.ports import ClusterStore

Listener = Callable[[], None]
_Place = tuple[str, str | None]
"""A namespace, and the value of one label."""


class PodFacts:
    __slots__ = (
        "ignored",
        "key",
        "pending",
        "pod",
        "ready",
        "ready_since",
        "requests",
        "running",
        "serves",
        "started",
        "works",
    )

    def __init__(self, key: str, pod: Obj) -> None:
        status, condition = pod.get("status", EMPTY), condition_of(pod, "Ready")
        phase, terminating = status.get("phase", "Pending"), "deletionTimestamp" in pod["metadata"]
        self.key, self.pod = key, pod
        self.ignored = terminating or phase == "Failed"
        self.pending = phase == "Pending"
        self.running = phase == "Running"
        self.ready: str | None = None if condition is None else condition.get("status", "")
        self.ready_since = _time(condition or EMPTY, "lastTransitionTime") or 0
        self.started = _time(status, "startTime")
        # Only a hand-written pod or Stage leaves Running without the condition, and its author means a working pod.
        self.works = self.running and self.ready in ("True", None)
        self.serves = self.works and not terminating
        self.requests: dict[tuple[str, str, bool], int] = {}
        """Those worked out so far, by resource, container and whether Karmada asks."""


def _time(section: Obj, field: str) -> int | None:
    return parse_time(section[field]) if field in section else None


class PodSet:
    """The pods that one workload selects. It outlasts the workload, and is empty without it."""

    def __init__(self, target: MetricTarget) -> None:
        self.target = target
        self.selector: Selector | None = None
        self.pods: dict[str, PodFacts] = {}
        self.serving = 0
        self.autoscalers: set[str] = set()
        self.on_change: dict[Listener, None] = {}
        self.on_serving: dict[Listener, None] = {}
        """Told only when `serving` changes."""

    def note(self, key: str, pod: Obj | None) -> None:
        before, serving = self.pods.get(key), self.serving
        if pod is not None and self.selector is not None and self._selects(self.selector, before, pod):
            facts = self.pods[key] = PodFacts(key, pod)
            self.serving += facts.serves
        elif before is None:
            return
        else:
            del self.pods[key]
        self.serving -= before is not None and before.serves
        self.tell(serving=serving != self.serving)

    def tell(self, *, serving: bool) -> None:
        for listener in self.on_change:
            listener()
        for listener in self.on_serving if serving else ():
            listener()

    @staticmethod
    def _selects(selector: Selector, before: PodFacts | None, pod: Obj) -> bool:
        labels = labels_of(pod)
        return (before is not None and labels_of(before.pod) is labels) or matches(selector, labels)


class _LabelBucket:
    def __init__(self) -> None:
        self.pods: dict[str, None] = {}
        self.pod_sets: dict[PodSet, None] = {}


class PodSets:
    """Pods are indexed by one label of each selector, so a change is offered only to the sets that may want it."""

    def __init__(self, cluster: ClusterStore) -> None:
        self._cluster = cluster
        self._pod_sets: dict[MetricTarget, PodSet] = {}
        self._buckets: dict[str, dict[_Place, _LabelBucket]] = {}
        cluster.watch("Pod", self._on_pod)
        for kind in SCALABLE:
            cluster.watch(kind, partial(self._on_workload, kind))

    def of(self, target: MetricTarget) -> PodSet:
        pod_set = self._pod_sets.get(target)
        if pod_set is None:
            pod_set = self._pod_sets[target] = PodSet(target)
            self._select(pod_set, self._cluster.get(*target) if target.kind in SCALABLE else None)
        return pod_set

    def autoscalers_of(self, pod_set: PodSet) -> set[str]:
        """All that select any of the set's pods."""
        found = set(pod_set.autoscalers) if pod_set.pods else set()
        for key, facts in pod_set.pods.items() if len(self._pod_sets) > 1 else ():
            for bucket in self._buckets_of(facts.pod):
                for other in bucket.pod_sets:
                    if other is not pod_set and key in other.pods:
                        found |= other.autoscalers
        return found

    def _on_workload(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        pod_set = self._pod_sets.get(MetricTarget(kind, key))
        if pod_set is None:
            return
        reselects = old is None or new is None or old["spec"].get("selector") != new["spec"].get("selector")
        if reselects:
            self._select(pod_set, new)
        pod_set.tell(serving=reselects)

    def _select(self, pod_set: PodSet, workload: Obj | None) -> None:
        if pod_set.selector is not None:
            del self._home(pod_set, pod_set.selector).pod_sets[pod_set]
        pod_set.pods, pod_set.serving = {}, 0
        pod_set.selector = None if workload is None else selector_of(workload)
        if pod_set.selector is not None:
            bucket, pods = self._home(pod_set, pod_set.selector), self._cluster.all("Pod")
            bucket.pod_sets[pod_set] = None
            for key in bucket.pods:
                pod_set.note(key, pods.get(key))

    def _home(self, pod_set: PodSet, selector: Selector) -> _LabelBucket:
        """No pod has the empty label, so that one gathers a whole namespace."""
        exact = ((each.key, each.values[0]) for each in selector if each.operator == "In" and len(each.values) == 1)
        label, value = next(exact, ("", None))
        if label not in self._buckets:
            self._buckets[label] = {}
            for key, pod in self._cluster.all("Pod").items():
                self._bucket(label, _place(pod, label)).pods[key] = None
        return self._bucket(label, (pod_set.target.key.partition("/")[0], value))

    def _bucket(self, label: str, place: _Place) -> _LabelBucket:
        buckets = self._buckets[label]
        return buckets.get(place) or buckets.setdefault(place, _LabelBucket())

    def _buckets_of(self, pod: Obj) -> Iterator[_LabelBucket]:
        return (self._bucket(label, _place(pod, label)) for label in self._buckets)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        for label in self._buckets:
            place = None if new is None else _place(new, label)
            if old is not None and (former := _place(old, label)) != place:
                bucket = self._bucket(label, former)
                bucket.pods.pop(key, None)
                for pod_set in bucket.pod_sets:
                    pod_set.note(key, None)
            if place is not None:
                bucket = self._bucket(label, place)
                bucket.pods[key] = None
                for pod_set in bucket.pod_sets:
                    pod_set.note(key, new)


def _place(pod: Obj, label: str) -> _Place:
    meta = pod["metadata"]
    return meta["namespace"], meta.get("labels", EMPTY).get(label)
