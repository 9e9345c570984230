"""The replicas that each metric asks for. Floats are used in the controller's own order, since its rounding shows.

Mirrors pkg/controller/podautoscaler/replica_calculator.go.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.pod_sets import PodFacts, PodSet
from seatrial.controllers.hpa.spec import Metric, thousandths
from seatrial.controllers.hpa.usage import ClusterMetrics, MetricError, Sample
from seatrial.kube.objects import EMPTY
from seatrial.kube.pods import is_sidecar
from seatrial.kube.times import SECOND
from seatrial.kube.validation import INT32_MAX

TOLERANCE = 0.1
CPU_INITIALIZATION = 300 * SECOND
READINESS_DELAY = 30 * SECOND


@dataclass(slots=True)
class ScaleTargetState:
    """A workload as one reconcile sees it."""

    now: int
    replicas: int
    status_replicas: int
    parts: Sequence[tuple[ClusterMetrics, PodSet]]
    """Its pods in each cluster."""
    calibration: float = 1.0
    """Pods for each replica. It differs from 1 only on a hub."""
    until: int = NEVER
    """When what has been read may next change by time alone."""


@dataclass(slots=True)
class Proposal:
    """With the steps that led to it."""

    metric: Metric
    replicas: int = 0
    error: str = ""
    has_data: bool = False
    total: int = 0
    """The usage of the ready pods, or the value of an Object or External metric."""
    requested: int = 0
    measure: int = 0
    """What is compared with the target: a percentage, an average or the value."""
    ratio: float = 0.0
    ready: int = 0
    unready: int = 0
    missing: int = 0
    ignored: int = 0
    revised_ratio: float | None = None
    """Once pods without a usable sample have been given a cautious one."""
    counted: int = 0
    """The pods that the last ratio is multiplied by."""
    held_by: str = ""
    """Why the replicas stay: `tolerance` or `direction`."""


def propose(metric: Metric, target_state: ScaleTargetState) -> Proposal:
    proposal = Proposal(metric)
    try:
        if not metric.amount:
            raise MetricError("its target has no value that fits its type")
        if not any(source.available for source, _ in target_state.parts):
            raise MetricError("the metrics API is unavailable")
        (_from_value if metric.type in ("Object", "External") else _from_pods)(proposal, target_state)
    except MetricError as error:
        proposal.error = str(error)
    return proposal


def _from_pods(proposal: Proposal, target_state: ScaleTargetState) -> None:
    metric = proposal.metric
    ready, unready, missing = _grouped(proposal, target_state)
    if not proposal.has_data:
        raise MetricError(f"no metrics returned for {metric.name}")
    if not ready:
        raise MetricError("did not receive metrics for targeted pods (pods might be unready)")
    by_request = metric.goal == "Utilization"
    if by_request:
        for _, pod_set in target_state.parts:
            _work_out_requests(pod_set, metric)
    proposal.requested = _requested(ready, metric) if by_request else 0
    proposal.measure = _measure(proposal.total, proposal.requested, len(ready), by_request=by_request)
    proposal.ratio = ratio = proposal.measure / metric.amount
    if not missing and not (unready and ratio > 1):
        _settle(proposal, target_state, ratio, len(ready))
        return
    added, total = (missing + unready if ratio > 1 else missing if ratio < 1 else []), proposal.total
    if ratio < 1 and by_request:
        total += sum(_requested([pod], metric) * max(100, metric.amount) // 100 for pod in added)
    elif ratio < 1:
        total += metric.amount * len(added)
    count, requested = len(ready) + len(added), proposal.requested + (_requested(added, metric) if by_request else 0)
    proposal.revised_ratio = revised = _measure(total, requested, count, by_request=by_request) / metric.amount
    _settle(proposal, target_state, revised, count)
    step = proposal.replicas - target_state.replicas
    if not proposal.held_by and ((ratio - 1) * (revised - 1) < 0 or (revised - 1) * step < 0):
        proposal.replicas, proposal.held_by = target_state.replicas, "direction"


def _grouped(
    proposal: Proposal, target_state: ScaleTargetState
) -> tuple[list[PodFacts], list[PodFacts], list[PodFacts]]:
    metric = proposal.metric
    is_cpu = metric.is_resource and metric.name == "cpu"
    ready, unready, missing = [], [], []
    for source, pod_set in target_state.parts:
        samples, until = source.samples(pod_set, metric) if source.available else ([None] * len(pod_set.pods), NEVER)
        target_state.until = min(target_state.until, until)
        proposal.has_data = proposal.has_data or any(samples)
        for pod, sample in zip(pod_set.pods.values(), samples, strict=True):
            if pod.ignored:
                proposal.ignored += 1
            elif pod.pending or (sample and is_cpu and _is_warming_up(pod, sample, target_state)):
                unready.append(pod)
            elif sample is None:
                missing.append(pod)
            else:
                ready.append(pod)
                proposal.total += sample.value
    proposal.ready, proposal.unready, proposal.missing = len(ready), len(unready), len(missing)
    if not (ready or unready or missing or proposal.ignored):
        raise MetricError("no pods returned by selector while calculating replica count")
    return ready, unready, missing


def _is_warming_up(pod: PodFacts, sample: Sample, target_state: ScaleTargetState) -> bool:
    if pod.ready is None or pod.started is None:
        return True
    if pod.started + CPU_INITIALIZATION <= target_state.now:
        return pod.ready == "False" and pod.ready_since < pod.started + READINESS_DELAY
    if pod.ready == "False" or sample.since < pod.ready_since:
        target_state.until = target_state.now
        return True
    return False


def _work_out_requests(pod_set: PodSet, metric: Metric) -> None:
    """For every selected pod, since even an ignored one that lacks a request fails the metric."""
    question = metric.name, metric.container, metric.is_karmadas
    for pod in pod_set.pods.values():
        if question not in pod.requests:
            pod.requests[question] = request_of(pod, metric)


def request_of(pod: PodFacts, metric: Metric) -> int:
    spec, resource, container = pod.pod["spec"], metric.name, metric.container
    if metric.is_karmadas:  # It knows neither sidecars nor a request of the whole pod.
        spec = {"containers": spec.get("containers", ())}
    whole = spec.get("resources", EMPTY).get("requests", EMPTY)
    if resource in whole and not container:
        return thousandths(whole[resource]) + thousandths(spec.get("overhead", EMPTY).get(resource, 0))
    total = 0
    for each in (*spec.get("containers", ()), *filter(is_sidecar, spec.get("initContainers", ()))):
        if container in ("", each["name"]):
            request = each.get("resources", EMPTY).get("requests", EMPTY).get(resource)
            if request is None:
                name = pod.pod["metadata"]["name"]
                raise MetricError(f"missing request for {resource} in container {each['name']} of Pod {name}")
            total += thousandths(request)
    return total


def _requested(pods: list[PodFacts], metric: Metric) -> int:
    question = metric.name, metric.container, metric.is_karmadas
    return sum([pod.requests[question] for pod in pods])


def _measure(total: int, requested: int, count: int, *, by_request: bool) -> int:
    if not by_request:
        return total // count
    if not requested:
        raise MetricError("the pods with metrics request none of the resource")
    return min(100 * total // requested, INT32_MAX)


def _from_value(proposal: Proposal, target_state: ScaleTargetState) -> None:
    metric = proposal.metric
    for source, pod_set in target_state.parts:
        value, until = source.value(pod_set.target, metric) if source.available else (None, NEVER)
        target_state.until = min(target_state.until, until)
        if value is not None:
            proposal.total, proposal.has_data = proposal.total + value, True
    if not proposal.has_data:
        raise MetricError(f"no metrics returned for {metric.name}")
    value = proposal.measure = proposal.total
    if metric.goal == "Value":
        pods = [pod for _, pod_set in target_state.parts for pod in pod_set.pods.values()]
        proposal.ratio = value / metric.amount
        proposal.ready = sum(pod.works for pod in pods)
        _settle(proposal, target_state, proposal.ratio, proposal.ready)
        if not pods and not proposal.held_by:
            raise MetricError("no pods returned by selector while calculating replica count")
        return
    proposal.counted = count = target_state.status_replicas
    proposal.ratio = value / (float(metric.amount) * count) if count else math.inf
    proposal.measure = math.ceil(value / count) if count else value
    proposal.held_by = "tolerance" if _is_tolerated(proposal.ratio, metric) else ""
    wanted = count if proposal.held_by else _rounded_up(value / metric.amount / target_state.calibration)
    proposal.replicas = _rounded_up(wanted / target_state.calibration)  # Karmada does divide twice.


def _settle(proposal: Proposal, target_state: ScaleTargetState, ratio: float, count: int) -> None:
    proposal.counted = count
    if _is_tolerated(ratio, proposal.metric):
        proposal.replicas, proposal.held_by = target_state.replicas, "tolerance"
    else:
        proposal.replicas = _rounded_up(ratio * count / target_state.calibration)


def _is_tolerated(ratio: float, metric: Metric) -> bool:
    if metric.is_karmadas:  # In floats, this puts a ratio of 1.1 outside.
        return abs(1.0 - ratio) <= TOLERANCE
    return 1.0 - TOLERANCE <= ratio <= 1.0 + TOLERANCE


def _rounded_up(replicas: float) -> int:
    return min(math.ceil(replicas), INT32_MAX)
