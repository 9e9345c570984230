"""One reconcile of an autoscaler, up to the point where it would write.

Mirrors pkg/controller/podautoscaler/horizontal.go.
"""

from dataclasses import dataclass, field

from seatrial.controllers.hpa.history import ScaleHistory
from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.proposals import Proposal, ScaleTargetState, propose
from seatrial.controllers.hpa.spec import AutoscalerSpec

ABLE, ACTIVE, LIMITED = "AbleToScale", "ScalingActive", "ScalingLimited"


@dataclass(slots=True)
class ScaleDecision:
    current: int | None
    """None if the target could not be read."""
    desired: int | None = None
    """None if it stopped without an answer."""
    reasons: dict[str, str] = field(default_factory=dict)
    """For each condition that it set."""
    problem: str = ""
    """Why it stopped."""
    proposals: list[Proposal] = field(default_factory=list)
    winner: Proposal | None = None
    stabilized: int | None = None
    until: int = NEVER
    """When time alone may next lead to another decision."""

    @property
    def rescales(self) -> bool:
        return self.desired not in (None, self.current)


def without_target(problem: str, reason: str = "FailedGetScale") -> ScaleDecision:
    return ScaleDecision(None, reasons={ABLE: reason}, problem=problem)


def decide(
    spec: AutoscalerSpec, target_state: ScaleTargetState, history: ScaleHistory, rivals: set[str] | None = None
) -> ScaleDecision:
    """`rivals` are the autoscalers that select any of the pods, this one included."""
    current = target_state.replicas
    decision = ScaleDecision(current, reasons={ABLE: "SucceededGetScale"})
    history.begin(target_state.now, current)
    if current == 0:
        decision.desired, decision.reasons[ACTIVE] = 0, "ScalingDisabled"
    elif not spec.least <= current <= spec.most:
        decision.desired = spec.most if current > spec.most else spec.least
    elif not target_state.parts[0][1].selector:
        decision.reasons[ACTIVE], decision.problem = "InvalidSelector", "the HPA target's scale is missing a selector"
    elif rivals and len(rivals) > 1:
        decision.reasons[ACTIVE] = "AmbiguousSelector"
        decision.problem = f"its pods are controlled by multiple HPAs: {', '.join(sorted(rivals))}"
    else:
        _follow_metrics(decision, spec, target_state, history)
    if decision.rescales:
        decision.reasons[ABLE] = "SucceededRescale"
    return decision


def _follow_metrics(
    decision: ScaleDecision, spec: AutoscalerSpec, target_state: ScaleTargetState, history: ScaleHistory
) -> None:
    now, current = target_state.now, target_state.replicas
    decision.proposals = [propose(metric, target_state) for metric in spec.metrics]
    decision.until = target_state.until
    winner = failed = None
    for each in decision.proposals:
        if each.error:
            failed = failed or each
        elif winner is None or each.replicas > winner.replicas:
            winner = each
    if failed and (winner is None or winner.replicas < current):
        decision.reasons[ACTIVE], decision.problem = f"FailedGet{failed.metric.type}Metric", failed.error
        return
    assert winner is not None
    decision.winner, decision.reasons[ACTIVE] = winner, "ValidMetricFound"
    decision.stabilized = wanted = history.stabilized(now, spec.behavior, current, winner.replicas)
    if wanted == winner.replicas:
        decision.reasons[ABLE] = "ReadyForNewScale"
    else:
        rising = spec.behavior is not None and winner.replicas >= current
        decision.reasons[ABLE] = "ScaleUpStabilized" if rising else "ScaleDownStabilized"
    decision.desired, decision.reasons[LIMITED] = history.limited(now, spec, current, wanted)
    if not decision.desired == wanted == winner.replicas:
        decision.until = min(decision.until, history.next_expiry(now, spec.behavior))
