"""What a cluster's metrics APIs would answer: from Loads, else PodMetrics, else KWOK's usage.

KWOK's is given by a ResourceUsage, a ClusterResourceUsage, or the annotations that its default one reads.
Mirrors pkg/controller/podautoscaler/metrics/client.go and KWOK's pkg/kwok/server/metrics_resource_usage.go.
"""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from seatrial.base.errors import InputError, LimitError
from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.pod_sets import PodFacts, PodSet, PodSets
from seatrial.controllers.hpa.spec import Metric, MetricTarget, thousandths
from seatrial.controllers.stages.bounds import Runaway
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, POD_METRICS, RESOURCE_USAGE
from seatrial.kube.objects import EMPTY, Obj, annotations_of
from seatrial.kube.pods import node_of
from seatrial.kube.quantity import LARGEST
from seatrial.kube.times import SECOND, parse_duration, parse_time
from seatrial.sim.ports import Clock, ClusterStore

ANNOTATION = "kwok.x-k8s.io/usage-"

_MOVING = re.compile(r"\b(?:Now|Rand|SinceSecond|node)\b")
_RESULTS_KEPT = 1 << 16
WINDOW = 15 * SECOND
"""What a simulated sample covers: the resolution that metrics-server is installed with."""
USAGE_KINDS = (POD_METRICS, RESOURCE_USAGE, CLUSTER_RESOURCE_USAGE)


class KwokUsage:
    def __init__(self, cluster: ClusterStore, clock: Clock, warnings: Warnings) -> None:
        self._cluster, self._clock, self._warnings = cluster, clock, warnings
        self._results: dict[tuple[str, str, str], tuple[Obj, int]] = {}
        self._complained: set[str] = set()
        self.until = NEVER
        """Lowered to the present by an answer that may change by itself."""

    def usage(self, key: str, pod: Obj, metric: Metric) -> int | None:
        """In thousandths. As in KWOK, each container uses the whole amount that applies to it."""
        total = None
        for container in pod["spec"].get("containers", ()):
            if metric.container in ("", container["name"]) and (rule := self._rule(key, pod, container, metric.name)):
                try:
                    total = (total or 0) + self._amount(rule, key, pod, container)
                except Runaway as error:
                    raise LimitError(f"in the KWOK usage of pod {key}, {error}") from None
                except InputError as error:
                    if key not in self._complained:
                        self._complained.add(key)
                        self._warnings.count("pods whose KWOK usage cannot be read have none", "pod", f"{key}: {error}")
                    return None
        return total

    def _rule(self, key: str, pod: Obj, container: Obj, resource: str) -> Obj | None:
        own = self._cluster.get(RESOURCE_USAGE, key)
        shared = (each for each in self._cluster.all(CLUSTER_RESOURCE_USAGE).values() if _selects(each, pod))
        for holder in [own] if own else shared:
            usages = holder["spec"].get("usages", ())
            named = [each for each in usages if container["name"] in each.get("containers", ())]
            for entry in named or [each for each in usages if not each.get("containers")]:
                rule: Obj | None = entry.get("usage", EMPTY).get(resource)
                return rule
        written = annotations_of(pod).get(ANNOTATION + resource)
        return None if written is None else {"value": written}

    def _amount(self, rule: Obj, key: str, pod: Obj, container: Obj) -> int:
        if "expression" not in rule or "value" in rule:
            return max(thousandths(rule.get("value", 0)), 0)
        expression = rule["expression"]
        question = expression, key, container["name"]
        if _MOVING.search(expression):
            self.until = self._clock.now
            return self._evaluate(expression, key, pod, container)
        if self._results.get(question, (None,))[0] is not pod:
            if len(self._results) > _RESULTS_KEPT:
                self._results.clear()
            self._results[question] = pod, self._evaluate(expression, key, pod, container)
        return self._results[question][1]

    def _evaluate(self, expression: str, key: str, pod: Obj, container: Obj) -> int:
        from seatrial.controllers.stages.cel_programs import evaluate_with
        from seatrial.controllers.stages.eval_context import Addresses, EvalContext

        now = self._clock.now
        variables = {"pod": pod, "node": self._cluster.get("Node", node_of(pod)) or {}, "container": container}
        used = {name: value for name, value in variables.items() if name in expression}
        value = evaluate_with(expression, used, EvalContext(now, now, Addresses(self._cluster), 0, f"{key} {now}", 0))
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            raise InputError(f"`{expression[:120]}` gives no quantity")
        return min(max(math.ceil(round(float(value) * 1000, 6)), 0), LARGEST)


def _selects(cluster_usage: Obj, pod: Obj) -> bool:
    selector, meta = cluster_usage["spec"].get("selector", EMPTY), pod["metadata"]
    wanted = ((selector.get("matchNamespaces"), meta["namespace"]), (selector.get("matchNames"), meta["name"]))
    return all(not names or name in names for names, name in wanted)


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
