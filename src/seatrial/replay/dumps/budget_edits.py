"""Tells that a dumped disruption budget was edited."""

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.workloads import scaled


def has_edited_budget(budget: Obj) -> bool:
    """Whether a dumped disruption budget asks for other than the healthy pods that its controller worked out."""
    spec, status = budget.get("spec", EMPTY), budget.get("status", EMPTY)
    expected = status.get("expectedPods", 0)
    if not expected or "observedGeneration" not in status:
        return False
    if "maxUnavailable" in spec:
        desired = max(expected - scaled(spec["maxUnavailable"], expected, round_up=True), 0)
    else:
        desired = scaled(spec.get("minAvailable", 0), expected, round_up=True)
    return bool(desired != status.get("desiredHealthy", 0))
