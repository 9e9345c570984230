"""The Loads of a simulation, and how its clusters share them."""

from functools import partial
from typing import TYPE_CHECKING

from seatrial.base.warnings import IfNothingComes, Unknown, Warnings
from seatrial.controllers.hpa.loads import NEVER, Load, LoadSeries
from seatrial.controllers.hpa.spec import Metric, MetricTarget
from seatrial.kube.kinds import LOAD, SCALABLE
from seatrial.kube.objects import Obj, annotated, annotations_of
from seatrial.kube.quantity import NANO
from seatrial.kube.workloads import RECURRING
from seatrial.sim.ports import Clock, ClusterStore

if TYPE_CHECKING:
    from seatrial.controllers.hpa.pod_sets import Listener
    from seatrial.controllers.hpa.usage import ClusterMetrics

_NO_TARGET = "Loads had no effect, as their target never existed; check spec.target, spec.cluster and the namespace"
_NOT_READ = IfNothingComes("Loads had no effect, as only autoscalers read them and there was none")


class LoadDemand:
    """One for all clusters. It watches no pods until an autoscaler asks for metrics."""

    def __init__(self, clock: Clock, warnings: Warnings) -> None:
        self.clock = clock
        self.warnings = warnings
        self.start = clock.now
        """What the times of a Load count from."""
        self.down: set[str] = set()
        self.metrics_down: set[str] = set()
        self._clusters: dict[str, ClusterStore] = {}
        self._metrics: dict[str, ClusterMetrics] = {}
        self._sources = 0
        self._loads: dict[tuple[int, str], Load] = {}
        self._distinct: list[Load] | None = []
        self._chosen: dict[tuple[object, ...], list[Load]] = {}
        self._unmet: dict[MetricTarget, list[Load]] = {}
        self._watches_workloads = False
        self._has_reader = False
        self._listeners: dict[Listener, None] = {}
        self._held: dict[MetricTarget, tuple[int, dict[str, int]]] = {}

    def count_from(self, time: int) -> None:
        """The times of a Load count from the earliest start of any cluster's sources."""
        self.start = min(self.start, time)

    def attach(self, name: str, cluster: ClusterStore) -> None:
        """The cluster's ready pods share the load, and the Loads in it are read."""
        self._clusters[name] = cluster
        if self._watches_workloads:
            self._watch_workloads(name)
        self.read_loads(cluster)

    def read_loads(self, cluster: ClusterStore) -> None:
        self._sources += 1
        cluster.watch(LOAD, partial(self._on_load, self._sources))
        for key, obj in cluster.all(LOAD).items():
            self._on_load(self._sources, key, None, obj)

    def metrics(self, name: str) -> "ClusterMetrics":
        if name not in self._metrics:
            from seatrial.controllers.hpa.usage import ClusterMetrics

            self._metrics[name] = ClusterMetrics(self, name, self._clusters[name])
        return self._metrics[name]

    def set_down(self, name: str, down: bool) -> None:
        """The pods of a cluster that is down take no load, which moves to the others, and it serves no metrics."""
        self.down = self.down | {name} if down else self.down - {name}
        self.tell()

    def set_metrics_down(self, name: str, down: bool) -> None:
        self.metrics_down = self.metrics_down | {name} if down else self.metrics_down - {name}
        self.tell()

    def series(self) -> list[LoadSeries]:
        found = []
        for load in self.loads:
            kind, key = load.target or ("", load.key)
            identity = load.namespace, kind, key.rpartition("/")[2], load.cluster or ""
            for metric, steps in load.steps.items():
                found.append(LoadSeries(*identity, metric, steps.times, [each / NANO for each in steps.values]))
        return found

    @property
    def loads(self) -> list[Load]:
        """A Load that is among the sources of several clusters counts once."""
        if self._distinct is None:
            by_key: dict[str, list[Load]] = {}
            for load in self._loads.values():
                namesakes = by_key.setdefault(load.key, [])
                if all(load.spec != other.spec for other in namesakes):
                    namesakes.append(load)
            self._distinct = [load for namesakes in by_key.values() for load in namesakes]
        return self._distinct

    def listen(self, listener: "Listener", name: str, target: MetricTarget) -> None:
        """Tell an autoscaler of whatever, apart from time, may change the target's metrics in that cluster."""
        self._listeners[listener] = None
        for other in self._clusters:
            pod_set = self.metrics(other).pod_sets.of(target)
            (pod_set.on_change if other == name else pod_set.on_serving)[listener] = None

    def ignore(self, listener: "Listener", target: MetricTarget) -> None:
        if listener in self._listeners:
            del self._listeners[listener]
            for name in self._clusters:
                pod_set = self.metrics(name).pod_sets.of(target)
                pod_set.on_change.pop(listener, None)
                pod_set.on_serving.pop(listener, None)

    def note_reader(self) -> None:
        self._has_reader = True
        self.warnings.withdraw(_NOT_READ)

    def watch(self, listener: "Listener") -> None:
        """Only of changes to Loads, to usage objects and to what is down."""
        self._listeners[listener] = None

    def tell(self) -> None:
        for listener in self._listeners:
            listener()

    def loads_for(self, target: MetricTarget, metric: Metric) -> list[Load]:
        """An Object metric may come from a Load on the object it describes, and an External one from any Load."""
        question = target, metric.type, metric.name, metric.container, metric.selector, metric.described
        if question not in self._chosen:
            namespace = target.key.partition("/")[0]
            named = [each for each in self.loads if metric.name in each.steps and each.namespace == namespace]
            fitting = [
                each
                for each in named
                if each.fits(metric.selector) and (not metric.container or each.container in ("", metric.container))
            ]
            own = [each for each in fitting if each.target == target]
            if metric.type == "Object":
                own = [each for each in fitting if each.target == metric.described] or own
            self._chosen[question] = own or (fitting if metric.type == "External" else [])
        return self._chosen[question]

    def share(self, name: str, target: MetricTarget, metric: Metric, *, per_pod: bool) -> tuple[int | None, int]:
        """What reaches the cluster, or each of its ready pods, in billionths; and until when that holds."""
        loads, now = self.loads_for(target, metric), self.clock.now
        if not loads:
            return None, NEVER
        total, until = None, NEVER
        when, serving = self._held.get(target, (None, {}))
        if when == now:
            serving, until = {**serving, name: self.metrics(name).pod_sets.of(target).serving}, now
        else:
            serving = self._serving(target)
        for load in loads:
            if load.cluster == name:
                pods, clusters = serving[name], 1
            elif load.cluster is None or load.cluster in self.down:
                pods, clusters = sum(serving.values()), len(serving)
            else:
                continue
            value, next_step = load.steps[metric.name].at(now)
            part = value * (1 if per_pod else serving[name]) // pods if pods else value // clusters
            total, until = (total or 0) + part, min(until, next_step)
        # A cluster that other clusters' Loads pass by is idle.
        return (0 if total is None and any(each.cluster in self._clusters for each in loads) else total), until

    def hold(self, target: MetricTarget) -> None:
        """Call it before scaling, so that autoscalers which sync at one instant see the shares from before that."""
        if len(self._clusters) > 1 and self._held.get(target, (None,))[0] != self.clock.now:
            self._held[target] = self.clock.now, self._serving(target)

    def is_used_up(self) -> bool:
        return all(load.end < self.clock.now for load in self.loads)

    def mark_recurring(self, target: MetricTarget) -> None:
        """From now on, the starts and ends of the target's present pods do not keep a run going."""
        for name, cluster in self._clusters.items():
            for facts in list(self.metrics(name).pod_sets.of(target).pods.values()):
                if RECURRING not in annotations_of(facts.pod):
                    cluster.update(facts.pod, annotated(facts.pod, {RECURRING: "true"}))

    def wake(self, key: str) -> None:
        """The timer at a Load's last point only keeps the run going until then."""

    def settle(self) -> bool:
        return False

    def _serving(self, target: MetricTarget) -> dict[str, int]:
        return {
            name: self.metrics(name).pod_sets.of(target).serving for name in self._clusters if name not in self.down
        }

    def _on_load(self, source: int, key: str, old: Obj | None, new: Obj | None) -> None:
        timer = f"{source} {key}"
        self._distinct, self._chosen = None, {}
        if new is None:
            self._loads.pop((source, key), None)
            self.clock.cancel_timer(self, timer)
        else:
            load = self._loads[source, key] = Load(new, self.start)
            self.clock.set_timer(self, timer, load.end)
            self._await_target(load)
            if not self._has_reader:
                self.warnings.add_provisional(_NOT_READ, "Load", key)
        self.tell()

    def _await_target(self, load: Load) -> None:
        target = load.target
        if target is None or target.kind not in SCALABLE:
            return
        if not any(load.cluster in (None, name) and each.get(*target) for name, each in self._clusters.items()):
            self._unmet.setdefault(target, []).append(load)
            self.warnings.add_provisional(Unknown(_NO_TARGET), "Load", _aim(load))
            if not self._watches_workloads:
                self._watches_workloads = True
                for name in self._clusters:
                    self._watch_workloads(name)

    def _watch_workloads(self, name: str) -> None:
        for kind in SCALABLE:
            self._clusters[name].watch(kind, partial(self._on_workload, name, kind))
            for key, workload in self._clusters[name].all(kind).items():
                self._on_workload(name, kind, key, None, workload)

    def _on_workload(self, name: str, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        for load in self._unmet.get(MetricTarget(kind, key), ()) if old is None else ():
            if load.cluster in (None, name):
                self.warnings.withdraw(_NO_TARGET, _aim(load))


def _aim(load: Load) -> str:
    return f"{load.key} for {load.target}{f' in cluster {load.cluster}' if load.cluster else ''}"
