"""Fills the ledger's replica histories by watching autoscalers, and the workloads that they name."""

from array import array
from functools import partial

from seatrial.kube.kinds import CRON_FEDERATED_HPA, FEDERATED_HPA, HPA, SCALABLE
from seatrial.kube.objects import EMPTY, Obj, condition_of
from seatrial.results.ledger import Ledger, ReplicaRecord, ScaledWorkload
from seatrial.sim.ports import Clock, ClusterStore


class ReplicaObserver:
    def __init__(self, cluster: ClusterStore, clock: Clock, start: int, ledger: Ledger) -> None:
        self._cluster = cluster
        self._clock = clock
        self._start = start
        self._histories = ledger.replicas
        self._unscaled = ledger.unscaled
        self._outside_metrics = ledger.outside_metrics
        self._followed: dict[str, dict[str, ScaledWorkload]] = {}
        """By kind and key, the workloads that an autoscaler has named."""
        self._autoscalers: dict[str, dict[ScaledWorkload, dict[str, Obj]]] = {HPA: {}, FEDERATED_HPA: {}}
        cluster.watch(HPA, partial(self._on_autoscaler, HPA))

    def follow_hub(self, hub: ClusterStore) -> None:
        """Follow, too, the workloads that the hub scales, which have no HPA here."""
        hub.watch(FEDERATED_HPA, partial(self._on_autoscaler, FEDERATED_HPA))
        for kind in (HPA, CRON_FEDERATED_HPA):
            hub.watch(kind, self._on_template)

    def follow_unscaled(self) -> None:
        """Note the size of every workload, so that a plot can go back to before its autoscaler came."""
        for kind in SCALABLE:
            self._cluster.watch(kind, partial(self._on_unscaled, kind))

    def _on_unscaled(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        namespace, _, name = key.partition("/")
        workload, obj = ScaledWorkload(namespace, name, kind), new or old or EMPTY
        if workload in self._histories or (kind == "ReplicaSet" and obj["metadata"].get("ownerReferences")):
            return
        sizes, now = self._unscaled.setdefault(workload, array("q")), self._clock.now - self._start
        if sizes and sizes[-3] == now:
            del sizes[-3:]
        size = _sizes(new) if new else (0, 0)
        if tuple(sizes[-2:]) != size:
            sizes.extend((now, *size))

    def _on_autoscaler(self, kind: str, key: str, old: Obj | None, new: Obj | None) -> None:
        autoscalers = self._autoscalers[kind]
        before, after = _target(old), _target(new)
        if before and before != after:
            autoscalers[before].pop(key)
            self._note(before)
        if new and after:
            autoscalers.setdefault(after, {})[key] = new
            if old is None or old["spec"] is not new["spec"]:
                self._outside_metrics[after] = self._outside_metrics.get(after, frozenset()) | _outside_metrics(new)
            self._follow(after)

    def _on_template(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if workload := _target(new):
            self._follow(workload)

    def _follow(self, workload: ScaledWorkload) -> None:
        if workload.kind not in self._followed:
            self._followed[workload.kind] = {}
            self._cluster.watch(workload.kind, partial(self._on_workload, self._followed[workload.kind]))
        self._followed[workload.kind][workload.key] = workload
        self._note(workload)

    def _on_workload(self, followed: dict[str, ScaledWorkload], key: str, old: Obj | None, new: Obj | None) -> None:
        if key in followed:
            self._note(followed[key])

    def _note(self, workload: ScaledWorkload) -> None:
        """Only the state in which an instant settles is kept."""
        obj = self._cluster.get(workload.kind, workload.key)
        if obj is None and workload not in self._histories:
            return
        now = self._clock.now - self._start
        history = self._histories.setdefault(workload, [])
        if history and history[-1].time == now:
            history.pop()
        state = ReplicaRecord(now, 0, 0, 0, "Deleted") if obj is None else self._state(workload, obj, now, history)
        if not history or history[-1][1:] != state[1:]:
            history.append(state)

    def _state(self, workload: ScaledWorkload, obj: Obj, now: int, earlier: list[ReplicaRecord]) -> ReplicaRecord:
        own, central = (next(iter(each.get(workload, EMPTY).values()), EMPTY) for each in self._autoscalers.values())
        # An HPA's desiredReplicas is 0 until its metrics first work, so the workload is asked instead.
        desired, ready = _sizes(obj)
        current = own.get("status", EMPTY).get("currentReplicas") or (earlier[-1].desired if earlier else desired)
        return ReplicaRecord(now, current, desired, ready, _reason(own or central))


def _sizes(workload: Obj) -> tuple[int, int]:
    return workload.get("spec", EMPTY).get("replicas", 1), workload.get("status", EMPTY).get("readyReplicas", 0)


def _target(autoscaler: Obj | None) -> ScaledWorkload | None:
    spec = autoscaler.get("spec") if autoscaler else None
    reference = spec.get("scaleTargetRef") if isinstance(spec, dict) else None
    if autoscaler is None or not isinstance(reference, dict) or reference.get("kind") not in SCALABLE:
        return None
    return ScaledWorkload(
        autoscaler["metadata"].get("namespace", "default"), str(reference.get("name")), reference["kind"]
    )


def _outside_metrics(autoscaler: Obj) -> set[str]:
    sources = (each.get("external") or each.get("object") for each in autoscaler["spec"].get("metrics", ()))
    return {source.get("metric", EMPTY).get("name", "") for source in sources if source}


def _reason(autoscaler: Obj) -> str:
    """That of the condition that says most: a fault, then a limit, then what became of the proposal."""
    able, active, limited = (
        condition_of(autoscaler, name) or EMPTY for name in ("AbleToScale", "ScalingActive", "ScalingLimited")
    )
    chosen = able
    if able.get("status") != "False":
        if active.get("status") == "False":
            chosen = able if able.get("reason") == "SucceededRescale" else active
        elif limited.get("status") == "True":
            chosen = limited
    return str(chosen.get("reason", ""))
