"""An autoscaler's status after a decision, as the real controller writes it.

Mirrors pkg/controller/podautoscaler/horizontal.go.
"""

from seatrial.controllers.hpa.decision import LIMITED, ScaleDecision
from seatrial.controllers.hpa.proposals import Proposal
from seatrial.controllers.hpa.spec import Metric
from seatrial.kube.defaults.autoscalers import METRIC_FIELDS
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import format_time

_MESSAGES = {
    "SucceededGetScale": "the HPA controller was able to get the target's current scale",
    "ReadyForNewScale": "recommended size matches current size",
    "ScaleUpStabilized": (
        "recent recommendations were lower than current one, applying the lowest recent recommendation"
    ),
    "ScaleDownStabilized": (
        "recent recommendations were higher than current one, applying the highest recent recommendation"
    ),
    "ScalingDisabled": "scaling is disabled since the replica count of the target is zero",
    "DesiredWithinRange": "the desired count is within the acceptable range",
    "TooFewReplicas": "the desired replica count is less than the minimum replica count",
    "TooManyReplicas": "the desired replica count is more than the maximum replica count",
    "ScaleUpLimit": "the desired replica count is increasing faster than the maximum scale rate",
    "ScaleDownLimit": "the desired replica count is decreasing faster than the maximum scale rate",
}
_SUFFIXES = ("m", "", "k", "M", "G", "T", "P", "E")
_BINARY_SUFFIXES = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")


def status_after(before: Obj, decision: ScaleDecision, now: int) -> Obj:
    conditions = {each["type"]: each for each in before.get("conditions", ())}
    for kind, reason in decision.reasons.items():
        old, holds, message = conditions.get(kind, EMPTY), _holds(kind, reason), _message(reason, decision)
        if old.get("reason") != reason or old.get("message") != message:
            since = old.get("lastTransitionTime") if old.get("status") == holds else None
            stamp = {"lastTransitionTime": since or format_time(now)}
            conditions[kind] = {"type": kind, "status": holds, **stamp, "reason": reason, "message": message}
    status = {"desiredReplicas": 0, **before, "conditions": list(conditions.values())}
    if decision.current is None:
        return status
    status["currentReplicas"] = decision.current
    keeps_metrics = decision.desired is None and any(each.metric.is_karmadas for each in decision.proposals)
    if not keeps_metrics:
        status["currentMetrics"] = [_metric_status(each) for each in decision.proposals]
    if decision.desired is not None:
        status["desiredReplicas"] = decision.desired
    if decision.rescales:
        status["lastScaleTime"] = format_time(now)
    for field in ("currentReplicas", "currentMetrics"):
        if not status.get(field):
            status.pop(field, None)
    return status


def _quantity(metric: Metric, amount: int) -> str:
    """Thousandths in their canonical spelling, which for whole bytes of memory is binary, except in Karmada."""
    place = 0
    is_binary = metric.is_resource and metric.name == "memory" and not metric.is_karmadas
    if is_binary and amount >= 1024_000 and amount % 1000 == 0:
        amount //= 1000
        while amount % 1024 == 0 and place < len(_BINARY_SUFFIXES) - 1:
            amount, place = amount // 1024, place + 1
        return f"{amount}{_BINARY_SUFFIXES[place]}"
    while amount and amount % 1000 == 0 and place < len(_SUFFIXES) - 1:
        amount, place = amount // 1000, place + 1
    return f"{amount}{_SUFFIXES[place]}" if amount else "0"


def _holds(kind: str, reason: str) -> str:
    if kind == LIMITED:
        return str(reason != "DesiredWithinRange")
    return str(not reason.startswith(("Failed", "Invalid", "Ambiguous", "ScalingDisabled")))


def _message(reason: str, decision: ScaleDecision) -> str:
    if reason in _MESSAGES:
        return _MESSAGES[reason]
    if reason == "SucceededRescale":
        return f"the HPA controller was able to update the target scale to {decision.desired}"
    if decision.winner and reason == "ValidMetricFound":
        return f"the HPA was able to successfully calculate a replica count from {_name(decision.winner.metric)}"
    if reason.endswith("Metric"):
        return f"the HPA was unable to compute the replica count: {decision.problem}"
    return decision.problem


def _name(metric: Metric) -> str:
    if not metric.is_resource:
        return f"{metric.described.kind if metric.described else metric.type.lower()} metric {metric.name}"
    if metric.goal != "Utilization":
        return f"{metric.name} resource"
    return f"{metric.name} {'container ' if metric.container else ''}resource utilization (percentage of request)"


def _metric_status(proposal: Proposal) -> Obj:
    metric = proposal.metric
    if proposal.error:
        return {"type": ""}
    current: Obj
    if metric.goal == "Utilization":
        average = _quantity(metric, proposal.total // proposal.ready)
        current = {"averageValue": average, "averageUtilization": proposal.measure}
    else:
        current = {"value" if metric.goal == "Value" else "averageValue": _quantity(metric, proposal.measure)}
    identity = {name: value for name, value in metric.source.items() if name != "target"}
    return {"type": metric.type, METRIC_FIELDS[metric.type]: {**identity, "current": current}}
