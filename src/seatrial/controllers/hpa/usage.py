"""What a cluster's metrics APIs would answer: from Loads, else PodMetrics, else KWOK's usage.

Mirrors pkg/controller/podautoscaler/metrics/client.go.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.kwok_usage import KwokUsage
from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.pod_sets import PodFacts, PodSet, PodSets
from seatrial.controllers.hpa.spec import Metric, MetricTarget, thousandths
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, POD_METRICS, RESOURCE_USAGE
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import SECOND, parse_duration, parse_time
from seatrial.sim.ports import Clock, ClusterStore

WINDOW = 15 * SECOND
"""What a simulated sample covers: the resolution that metrics-server is installed with."""
USAGE_KINDS = (POD_METRICS, RESOURCE_USAGE, CLUSTER_RESOURCE_USAGE)


class MetricError(Exception):
    """A metric gives no proposal. The text goes into the autoscaler's condition."""


class Sample(NamedTuple):
    value: int
    since: int
    """The start of the window that it covers."""


class Demand(Protocol):
    """What one cluster's metrics need of the Loads that all clusters share."""

    clock: Clock
    warnings: Warnings
    down: set[str]
    metrics_down: set[str]

    def share(self, name: str, target: MetricTarget, metric: Metric, *, per_pod: bool) -> tuple[int | None, int]: ...

    def tell(self) -> None: ...


class ClusterMetrics:
    def __init__(self, demand: Demand, name: str, cluster: ClusterStore) -> None:
        self.pod_sets = PodSets(cluster)
        self._demand, self._name, self._cluster = demand, name, cluster
        self._kwok = KwokUsage(cluster, demand.clock, demand.warnings)
        for kind in USAGE_KINDS:
            cluster.watch(kind, self._on_usage)

    @property
    def available(self) -> bool:
        return self._name not in self._demand.metrics_down and self._name not in self._demand.down

    def samples(self, pod_set: PodSet, metric: Metric) -> tuple[Sequence[Sample | None], int]:
        """One for each of the set's pods, and until when they hold."""
        pods, since = pod_set.pods.values(), self._demand.clock.now - WINDOW
        share, until = self._demand.share(self._name, pod_set.target, metric, per_pod=True)
        if share is not None:
            busy, idle = Sample(-(-share // 10**6), since), Sample(0, since)
            return [busy if pod.serves else idle if pod.running else None for pod in pods], until
        if not metric.is_resource:
            return [None] * len(pods), NEVER
        self._kwok.until = NEVER
        return [self._own_sample(pod, metric, since) for pod in pods], self._kwok.until

    def value(self, target: MetricTarget, metric: Metric) -> tuple[int | None, int]:
        """Of an Object or External metric, and until when it holds."""
        share, until = self._demand.share(self._name, target, metric, per_pod=False)
        return None if share is None else -(-share // 10**6), until

    def _own_sample(self, pod: PodFacts, metric: Metric, since: int) -> Sample | None:
        if measured := self._cluster.get(POD_METRICS, pod.key):
            return _measured(measured, metric)
        value = self._kwok.usage(pod.key, pod.pod, metric) if pod.running else None
        return None if value is None else Sample(value, since)

    def _on_usage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._demand.tell()


def _measured(pod_metrics: Obj, metric: Metric) -> Sample | None:
    containers = [each for each in pod_metrics.get("containers", ()) if metric.container in ("", each["name"])]
    usages = [each.get("usage", EMPTY).get(metric.name) for each in containers]
    if not usages or None in usages:
        return None
    stamp = pod_metrics.get("timestamp")
    since = parse_time(stamp) - parse_duration(pod_metrics.get("window", "0")) if stamp else NEVER
    return Sample(sum(map(thousandths, usages)), since)
