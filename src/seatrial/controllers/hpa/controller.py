"""The HorizontalPodAutoscaler controller of one cluster."""

from typing import Protocol

from msgspec import Struct

from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.decision import ScaleDecision, decide, without_target
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.history import SavedHistory, ScaleHistory
from seatrial.controllers.hpa.kwok_usage import ANNOTATION
from seatrial.controllers.hpa.proposals import ScaleTargetState, propose
from seatrial.controllers.hpa.spec import AutoscalerSpec, MetricTarget
from seatrial.controllers.hpa.syncs import AutoscalerState, Syncs
from seatrial.controllers.hpa.usage import USAGE_KINDS, ClusterMetrics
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
        demand.watch(self._rouse_dormant)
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
            for key, each in self.tracks.items()
        }

    def restore(self, tracks: dict[str, SavedAutoscalerState]) -> None:
        self._turn_taken = now = self.clock.now
        for key, saved in tracks.items():
            if track := self.tracks.get(key):
                track.first_seen = now + min(saved.first_seen, 0)
                track.history.restore(saved.history, now)
                track.status = self.cluster.all(HPA)[key].get("status") if saved.has_acted else None
                track.standing, track.has_synced, track.last_change = (
                    saved.standing,
                    saved.has_synced,
                    saved.last_change,
                )
                track.is_roused = False
                track.rouse()

    def settle(self) -> bool:
        if self._unclaimed:
            self._claim()
        return super().settle()

    def decide(self, track: AutoscalerState) -> ScaleDecision | None:
        if track.key not in self._listening:
            return None
        scene = scene_of(self.cluster, self.demand.metrics(self._name), track.spec.target, self.clock.now)
        if track.status is None and self._origins.is_recorded(track.key):
            has_data = scene and any(propose(metric, scene).has_data for metric in track.spec.metrics)
            if not (has_data or self._is_out_of_range(track)):
                return None
            self.announce(track)
        return reconciled(track.spec, scene, track.history)

    def is_owed_a_turn(self, track: AutoscalerState) -> bool:
        return track.key in self._listening and (not track.has_synced or self._is_out_of_range(track))

    def release(self, track: AutoscalerState) -> None:
        super().release(track)
        self._by_target.get(track.spec.target, {}).pop(track.key, None)
        if track.key in self._listening:
            self._listening.remove(track.key)
            self.demand.metrics(self._name).pod_sets.of(track.spec.target).autoscalers.discard(track.key)
            self._rouse_all()

    def _claim(self) -> None:
        """Begin to follow the pods of each new autoscaler, unless it is recorded and no usage is in sight."""
        keys, self._unclaimed, before = self._unclaimed, {}, len(self._listening)
        for track in (self.tracks[key] for key in keys if key in self.tracks):
            target, recorded = track.spec.target, self._origins.is_recorded(track.key)
            if track.key not in self._listening and (
                not recorded or self._may_have_usage(target) or self._is_out_of_range(track)
            ):
                self._listening.add(track.key)
                self.demand.listen(track.rouse, self._name, target)
                self.demand.metrics(self._name).pod_sets.of(target).autoscalers.add(track.key)
                if not recorded or self._seems_fed(track.spec):
                    self.announce(track)
            if self.is_owed_a_turn(track):
                track.is_roused = False  # Its timer may be one that does not keep a run going.
                track.rouse()
        if len(self._listening) != before:
            self._rouse_all()

    def _is_out_of_range(self, track: AutoscalerState) -> bool:
        """That needs no metric to put right. Where a recording goes on, production's own autoscaler does it."""
        spec = track.spec
        workload = self.cluster.get(*spec.target) if spec.target.kind in SCALABLE else None
        if workload is None or (is_recorded(workload) and self._origins.is_production_scaling(track.key)):
            return False
        replicas = workload["spec"].get("replicas", 1)
        return bool(replicas) and not spec.least <= replicas <= spec.most

    def _on_workload(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new and (old is None or old["spec"] is not new["spec"]):
            for name in self._by_target.get(MetricTarget(new["kind"], key), ()):
                if self._is_out_of_range(self.tracks[name]):
                    self._unclaimed[name] = None

    def _may_have_usage(self, target: MetricTarget) -> bool:
        if self.demand.loads or any(self.cluster.all(kind) for kind in USAGE_KINDS):
            return True
        return has_usage_annotation(self.cluster.get(*target) if target.kind in SCALABLE else None)

    def _seems_fed(self, spec: AutoscalerSpec) -> bool:
        pods = self.demand.metrics(self._name).pod_sets.of(spec.target).pods
        is_measured = any(self.cluster.get(POD_METRICS, key) for key in pods)
        return is_measured or any(self.demand.loads_for(spec.target, metric) for metric in spec.metrics)

    def _rouse_all(self) -> None:
        for key in sorted(self._listening):
            self.tracks[key].rouse()

    def _rouse_dormant(self) -> None:
        if len(self._listening) + len(self._unclaimed) < len(self.tracks):
            self._unclaimed |= {key: None for key in self.tracks if key not in self._listening}

    def _on_usage(self, key: str, old: Obj | None, new: Obj | None) -> None:
        self._rouse_dormant()

    def _on_autoscaler(self, key: str, old: Obj | None, new: Obj | None) -> None:
        super()._on_autoscaler(key, old, new)
        if new is not None:
            self._by_target.setdefault(self.tracks[key].spec.target, {})[key] = None
        if new is not None and key not in self._listening:
            self._unclaimed[key] = None


def scene_of(cluster: ClusterStore, metrics: ClusterMetrics, target: MetricTarget, now: int) -> ScaleTargetState | None:
    workload = cluster.get(*target) if target.kind in SCALABLE else None
    if workload is None:
        return None
    pod_set = metrics.pod_sets.of(target)
    counted = workload["status"].get("replicas", 0) if "status" in workload else len(pod_set.pods)
    return ScaleTargetState(now, workload["spec"].get("replicas", 1), counted, [(metrics, pod_set)])


def reconciled(spec: AutoscalerSpec, scene: ScaleTargetState | None, history: ScaleHistory) -> ScaleDecision:
    if scene is not None:
        metrics, pod_set = scene.parts[0]
        return decide(spec, scene, history, metrics.pod_sets.autoscalers_of(pod_set))
    if spec.target.kind in SCALABLE:
        return without_target(f"its target, {spec.target}, was not found")
    return without_target(f"its target, {spec.target}, is not one of {', '.join(SCALABLE)}")


def has_usage_annotation(workload: Obj | None) -> bool:
    template = (workload or EMPTY).get("spec", EMPTY).get("template", EMPTY)
    return any(name.startswith(ANNOTATION) for name in template.get("metadata", EMPTY).get("annotations", EMPTY))
