"""The HorizontalPodAutoscaler controller of one cluster. Mirrors pkg/controller/podautoscaler/horizontal.go."""

from typing import Protocol

from msgspec import Struct

from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.decision import SavedHistory, ScaleDecision, ScaleHistory, decide, without_target
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.proposals import ScaleTargetState, propose
from seatrial.controllers.hpa.spec import AutoscalerSpec, MetricTarget
from seatrial.controllers.hpa.syncs import AutoscalerState, Syncs
from seatrial.controllers.hpa.usage import ANNOTATION, USAGE_KINDS, ClusterMetrics
from seatrial.kube.kinds import HPA, POD_METRICS, SCALABLE
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.workloads import is_recorded
from seatrial.sim.ports import Clock, ClusterStore


class SavedAutoscalerState(Struct, rename="camel"):
    """Each field is that of `AutoscalerState`. Times count from the moment of an export."""

    is_recorded: bool
    first_seen: int
    history: SavedHistory
    has_acted: bool
    standing: int | None
    has_synced: bool
    last_change: int


class AutoscalerOrigins(Protocol):
    """What the sources say of each autoscaler, which its object does not show."""

    def is_recorded(self, key: str) -> bool:
        """Whether it came from a cluster, and was not written by hand."""

    def is_production_scaling(self, key: str) -> bool:
        """Whether a recording goes on, and so shows what production's own autoscaler did."""


class HorizontalController(Syncs):
    def __init__(
        self,
        cluster: ClusterStore,
        clock: Clock,
        warnings: Warnings,
        demand: LoadDemand,
        name: str,
        origins: AutoscalerOrigins,
    ) -> None:
        self._name, self._origins = name, origins
        self._unclaimed: dict[str, None] = {}
        self._listening: set[str] = set()
        self._by_target: dict[MetricTarget, dict[str, None]] = {}
        super().__init__(HPA, cluster, clock, warnings, demand)
        demand.watch(self._reconsider_idle)
        for kind in USAGE_KINDS:
            cluster.watch(kind, self._on_usage)
        for kind in SCALABLE:
            cluster.watch(kind, self._on_workload)

    def saved(self) -> dict[str, SavedAutoscalerState]:
        now = self.clock.now
        return {
            key: SavedAutoscalerState(
                self._origins.is_recorded(key),
                each.first_seen - now,
                each.history.saved(now),
                each.status is not None,
                each.standing,
                each.has_synced,
                each.last_change,
            )
            for key, each in self.states.items()
        }

    def restore(self, states: dict[str, SavedAutoscalerState]) -> None:
        self._turn_taken = now = self.clock.now
        for key, saved in states.items():
            if state := self.states.get(key):
                state.first_seen = now + min(saved.first_seen, 0)
                state.history.restore(saved.history, now)
                state.status = self.cluster.all(HPA)[key].get("status") if saved.has_acted else None
                state.standing = saved.standing
                state.has_synced = saved.has_synced
                state.last_change = saved.last_change
                state.is_queued = False
                state.enqueue()

    def settle(self) -> bool:
        if self._unclaimed:
            self._claim()
        return super().settle()

    def decide(self, state: AutoscalerState) -> ScaleDecision | None:
        if state.key not in self._listening:
            return None
        target_state = target_state_of(self.cluster, self.demand.metrics(self._name), state.spec.target, self.clock.now)
        if state.status is None and self._origins.is_recorded(state.key):
            has_data = target_state and any(propose(metric, target_state).has_data for metric in state.spec.metrics)
            if not (has_data or self._is_out_of_range(state)):
                return None
            self.announce(state)
        return reconciled(state.spec, target_state, state.history)

    def is_owed_a_turn(self, state: AutoscalerState) -> bool:
        return state.key in self._listening and (not state.has_synced or self._is_out_of_range(state))

    def release(self, state: AutoscalerState) -> None:
        super().release(state)
        self._by_target.get(state.spec.target, {}).pop(state.key, None)
        if state.key in self._listening:
            self._listening.remove(state.key)
            self.demand.metrics(self._name).pod_sets.of(state.spec.target).autoscalers.discard(state.key)
            self._enqueue_all()

    def _claim(self) -> None:
        """Begin to follow the pods of each new autoscaler, unless it is recorded and no usage is in sight."""
        keys, self._unclaimed, before = self._unclaimed, {}, len(self._listening)
        for state in (self.states[key] for key in keys if key in self.states):
            target, recorded = state.spec.target, self._origins.is_recorded(state.key)
            if state.key not in self._listening and (
                not recorded or self._may_have_usage(target) or self._is_out_of_range(state)
            ):
                self._listening.add(state.key)
                self.demand.listen(state.enqueue, self._name, target)
                self.demand.metrics(self._name).pod_sets.of(target).autoscalers.add(state.key)
                if not recorded or self._seems_fed(state.spec):
                    self.announce(state)
            if self.is_owed_a_turn(state):
                state.is_queued = False  # Its timer may be one that does not keep a run going.
                state.enqueue()
        if len(self._listening) != before:
            self._enqueue_all()

    def _is_out_of_range(self, state: AutoscalerState) -> bool:
        """That needs no metric to put right. Where a recording goes on, production's own autoscaler does it."""
        spec = state.spec
        workload = self.cluster.get(*spec.target) if spec.target.kind in SCALABLE else None
        if workload is None or (is_recorded(workload) and self._origins.is_production_scaling(state.key)):
            return False
        replicas = workload["spec"].get("replicas", 1)
        return bool(replicas) and not spec.least <= replicas <= spec.most

    def _on_workload(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and (old is None or old["spec"] is not new["spec"]):
            for name in self._by_target.get(MetricTarget(new["kind"], key), ()):
                if self._is_out_of_range(self.states[name]):
                    self._unclaimed[name] = None

    def _may_have_usage(self, target: MetricTarget) -> bool:
        if self.demand.loads or any(self.cluster.all(kind) for kind in USAGE_KINDS):
            return True
        return has_usage_annotation(self.cluster.get(*target) if target.kind in SCALABLE else None)

    def _seems_fed(self, spec: AutoscalerSpec) -> bool:
        pods = self.demand.metrics(self._name).pod_sets.of(spec.target).pods
        is_measured = any(self.cluster.get(POD_METRICS, key) for key in pods)
        return is_measured or any(self.demand.loads_for(spec.target, metric) for metric in spec.metrics)

    def _enqueue_all(self) -> None:
        for key in sorted(self._listening):
            self.states[key].enqueue()

    def _reconsider_idle(self) -> None:
        if len(self._listening) + len(self._unclaimed) < len(self.states):
            self._unclaimed |= {key: None for key in self.states if key not in self._listening}

    def _on_usage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._reconsider_idle()

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super()._on_autoscaler(key, old, new)
        if new is not None:
            self._by_target.setdefault(self.states[key].spec.target, {})[key] = None
        if new is not None and key not in self._listening:
            self._unclaimed[key] = None


def target_state_of(
    cluster: ClusterStore, metrics: ClusterMetrics, target: MetricTarget, now: int
) -> ScaleTargetState | None:
    workload = cluster.get(*target) if target.kind in SCALABLE else None
    if workload is None:
        return None
    pod_set = metrics.pod_sets.of(target)
    counted = workload["status"].get("replicas", 0) if "status" in workload else len(pod_set.pods)
    return ScaleTargetState(now, workload["spec"].get("replicas", 1), counted, [(metrics, pod_set)])


def reconciled(spec: AutoscalerSpec, target_state: ScaleTargetState | None, history: ScaleHistory) -> ScaleDecision:
    if target_state is not None:
        metrics, pod_set = target_state.parts[0]
        return decide(spec, target_state, history, metrics.pod_sets.autoscalers_of(pod_set))
    if spec.target.kind in SCALABLE:
        return without_target(f"its target, {spec.target}, was not found")
    return without_target(f"its target, {spec.target}, is not one of {', '.join(SCALABLE)}")


def has_usage_annotation(workload: Obj | None) -> bool:
    template = (workload or EMPTY).get("spec", EMPTY).get("template", EMPTY)
    return any(name.startswith(ANNOTATION) for name in template.get("metadata", EMPTY).get("annotations", EMPTY))
