"""What each HPA among some sources decides at one moment, as a controller that has just started would."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from seatrial.base.errors import InputError
from seatrial.base.limits import REPLICAS
from seatrial.base.warnings import IfReplayed, Note, Warnings
from seatrial.controllers.hpa.controller import has_usage_annotation, reconciled, target_state_of
from seatrial.controllers.hpa.decision import ScaleDecision, ScaleHistory
from seatrial.controllers.hpa.demand import LoadDemand
from seatrial.controllers.hpa.spec import AutoscalerSpec, parse_spec
from seatrial.kube.kinds import CLUSTER_RESOURCE_USAGE, FEDERATED_HPA, HPA, POD_METRICS, SCALABLE, apply_rank, kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.times import SECOND, Moment, format_time, parse_time, resolve_moment
from seatrial.kube.workloads import pod_template_of
from seatrial.replay.caveats import note_autoscaler
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from seatrial.sources.event import Event, is_edit
from seatrial.sources.state import state_at
from seatrial.sources.timeline import Source, Timeline

_LONG_AGO = 3600 * SECOND


@dataclass(frozen=True)
class HpaAnswer:
    key: str
    spec: AutoscalerSpec
    decision: ScaleDecision

    def as_json(self) -> Obj:
        decision = self.decision
        return {
            "hpa": self.key,
            "currentReplicas": decision.current or 0,
            "desiredReplicas": (decision.current or 0) if decision.desired is None else decision.desired,
            "conditions": decision.reasons,
            "target": str(self.spec.target),
            "metrics": [
                {"type": each.metric.type, "name": each.metric.name}
                | ({"error": each.error} if each.error else {"replicas": each.replicas})
                for each in decision.proposals
            ],
            "problem": decision.problem or None,
        }


def first_decisions(
    sources: Sequence[Source], at: Moment | None, warnings: Warnings, namespace: str = "default"
) -> tuple[int, list[HpaAnswer]]:
    """The moment, by default that of the last input event or PodMetrics, and a verdict for each HPA."""
    demand, cluster = _state(sources, at, warnings, namespace)
    clock = demand.clock
    if not cluster.all(HPA):
        hint = "give it with its workload and pods, as `kubectl get hpa,deploy,pods,podmetrics -A -o yaml` does"
        if cluster.all(FEDERATED_HPA):
            hint = "a FederatedHPA needs its members, so run it with `seatrial replay ... --member NAME=SOURCE`"
        raise InputError(f"the sources hold no HorizontalPodAutoscaler{' at that moment' * (at is not None)}; {hint}")
    demand.note_reader()
    demand.attach("", cluster)
    metrics, specs = demand.metrics(""), {key: parse_spec(each) for key, each in cluster.all(HPA).items()}
    for key, spec in specs.items():
        pod_set, workload = metrics.pod_sets.of(spec.target), cluster.get(*spec.target)
        pod_set.autoscalers.add(key)
        is_made_up = has_usage_annotation(workload) or cluster.all(CLUSTER_RESOURCE_USAGE)
        is_fed = is_made_up or any(demand.loads_for(spec.target, metric) for metric in spec.metrics)
        template = pod_template_of(workload) if workload and spec.target.kind in SCALABLE else None
        if workload and template and is_fed and not pod_set.pods:
            text = Note("the sources hold no pods of these, so each is taken to have all its replicas ready")
            warnings.count(text, "workload", str(spec.target))
            _assume_pods(cluster, workload, template, clock.now)
    return clock.now, [
        HpaAnswer(
            key, spec, reconciled(spec, target_state_of(cluster, metrics, spec.target, clock.now), ScaleHistory())
        )
        for key, spec in specs.items()
    ]


def _state(
    sources: Sequence[Source], at: Moment | None, warnings: Warnings, namespace: str
) -> tuple[LoadDemand, MemoryStore]:
    """No controller runs. A moment before the start, as a dump allows, gives the opening state."""
    warnings.mute(IfReplayed, True)
    timeline = _TimedTimeline(sources, warnings, at, namespace)
    moment = None if at is None else resolve_moment(at, timeline.start)
    adds = state_at(timeline, 2**63 if moment is None else max(moment, timeline.start), warnings)
    clock = VirtualClock(timeline.start)
    cluster, demand = MemoryStore(clock), LoadDemand(clock, warnings)
    for event in sorted(_last_versions(adds), key=lambda each: apply_rank(kind_of(each.obj))):
        is_recorded = "uid" in event.obj["metadata"]
        try:
            cluster.create(event.obj, stored=is_recorded)
        except InputError as error:
            raise InputError(f"{event.where_is(error.field)}: {error}") from None
        if kind_of(event.obj) == HPA and not is_recorded:
            note_autoscaler(warnings, key_of(event.obj), event.obj)
    stamps = {each["timestamp"] for each in cluster.all(POD_METRICS).values() if "timestamp" in each}
    clock.move_to(max([timeline.reached, *map(parse_time, stamps)]) if moment is None else moment)
    return demand, cluster


def _last_versions(state: list[Event]) -> list[Event]:
    """An edit takes the place of the recorded version. As in a run, it may leave the replicas out to keep them."""
    last: dict[tuple[str, str], Event] = {}
    for event in sorted(state, key=is_edit):
        identity = kind_of(event.obj), key_of(event.obj)
        if event.action == "Delete":
            last.pop(identity, None)
        elif identity[0] in SCALABLE and identity in last and "replicas" not in event.obj["spec"]:
            replicas = last[identity].obj["spec"].get("replicas")
            last[identity] = replace(event, obj=edited(event.obj, "spec", replicas=replicas))
        else:
            last[identity] = event
    return list(last.values())


class _TimedTimeline(Timeline):
    _last: int | None = None

    @property
    def reached(self) -> int:
        return self.start if self._last is None else self._last

    def take(self) -> list[Event]:
        self._last = self.next_time()
        return super().take()


def _assume_pods(cluster: MemoryStore, workload: Obj, template: Obj, now: int) -> None:
    meta, replicas, since = workload["metadata"], workload["spec"].get("replicas", 1), format_time(now - _LONG_AGO)
    if replicas > REPLICAS.most:
        raise REPLICAS.refusal(f"{workload['kind']} {key_of(workload)} has more than {REPLICAS} replicas")
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
    status = {"phase": "Running", "startTime": since, "conditions": [ready]}
    for number in range(replicas):
        identity = {"namespace": meta["namespace"], "name": f"{meta['name']}-{workload['kind'].lower()}-{number}"}
        metadata = template.get("metadata", EMPTY) | identity
        cluster.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"], "status": status}
        )
