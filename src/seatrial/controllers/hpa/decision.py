"""One reconcile of an autoscaler, up to the point where it would write, and what it remembers of earlier ones.

A real controller's syncs are a little over a period apart, so what is exactly one window old has left the window.
Mirrors pkg/controller/podautoscaler/horizontal.go.
"""

import math
from dataclasses import dataclass, field

from seatrial.controllers.hpa.loads import NEVER
from seatrial.controllers.hpa.proposals import Proposal, ScaleTargetState, propose
from seatrial.controllers.hpa.spec import DOWN_WINDOW, AutoscalerSpec, Behavior, ScalingPolicy, ScalingRules

SavedHistory = tuple[list[tuple[int, int]], list[tuple[int, int]]]
"""The proposals and the changes, each after its time, which counts from the moment of an export."""
ABLE, ACTIVE, LIMITED = "AbleToScale", "ScalingActive", "ScalingLimited"


class ScaleHistory:
    def __init__(self) -> None:
        self._proposals: dict[int, int] = {}
        """When each number of replicas was last proposed."""
        self._changes: list[tuple[int, int]] = []

    def saved(self, now: int) -> SavedHistory:
        proposals = [(time - now, replicas) for replicas, time in self._proposals.items()]
        return proposals, [(time - now, change) for time, change in self._changes]

    def restore(self, saved: SavedHistory, now: int) -> None:
        self._proposals = {replicas: now + time for time, replicas in saved[0]}
        self._changes = [(now + time, change) for time, change in saved[1]]

    def begin(self, now: int, replicas: int) -> None:
        if not self._proposals:
            self._proposals[replicas] = now

    def note_proposal(self, time: int, replicas: int) -> None:
        self._proposals[replicas] = time

    def note_change(self, now: int, behavior: Behavior | None, change: int) -> None:
        """The real controller overwrites a change too old for its own direction, though the other might count it."""
        if behavior is None:
            return
        oldest = now - max((each.period for each in behavior[change < 0].policies), default=0)
        spent = [at for at, (time, each) in enumerate(self._changes) if time <= oldest and each * change > 0]
        if spent:
            self._changes[spent[-1]] = now, change
        else:
            self._changes.append((now, change))

    def stabilized(self, now: int, behavior: Behavior | None, current: int, proposal: int) -> int:
        up, down = _windows(behavior)
        self._proposals = recent = {each: time for each, time in self._proposals.items() if time > now - max(up, down)}
        recent[proposal] = now
        highest = max([proposal, *(each for each, time in recent.items() if time > now - down)])
        if behavior is None:
            return highest
        lowest = min([proposal, *(each for each, time in recent.items() if time > now - up)])
        return min(max(current, lowest), highest)

    def limited(self, now: int, spec: AutoscalerSpec, current: int, wanted: int) -> tuple[int, str]:
        """The replicas, and the reason of the ScalingLimited condition."""
        least, most = spec.least, spec.most
        if spec.behavior is None:
            most = min(most, max(2 * current, 4))
        elif wanted > current:
            most = min(most, max(self._bound(now, spec.behavior.up, current, 1), current))
        elif wanted < current:
            least = max(least, min(self._bound(now, spec.behavior.down, current, -1), current))
        if wanted < least:
            return least, "ScaleDownLimit" if least > spec.least else "TooFewReplicas"
        if wanted > most:
            return most, "ScaleUpLimit" if most < spec.most else "TooManyReplicas"
        return wanted, "DesiredWithinRange"

    def next_expiry(self, now: int, behavior: Behavior | None) -> int:
        """When an earlier proposal or change next leaves a window or a policy's period."""
        ends = [time + window for time in self._proposals.values() if time < now for window in _windows(behavior)]
        periods = [each.period for rules in behavior or () for each in rules.policies]
        ends += [time + period for time, _ in self._changes for period in periods]
        # The first recommendation is as old as the first proposal, and is not renewed with it.
        if sum(time == now for time in self._proposals.values()) > 1:
            return now
        return min((end for end in ends if end > now), default=NEVER)

    def _bound(self, now: int, rules: ScalingRules, current: int, sign: int) -> int:
        if rules.select == "Disabled" or not rules.policies:
            return current
        bounds = [
            _allowed(
                policy, current - sum(change for time, change in self._changes if time > now - policy.period), sign
            )
            for policy in rules.policies
        ]
        return max(bounds) if (rules.select == "Max") == (sign > 0) else min(bounds)


def _windows(behavior: Behavior | None) -> tuple[int, int]:
    return (0, DOWN_WINDOW) if behavior is None else (behavior.up.window, behavior.down.window)


def _allowed(policy: ScalingPolicy, start: int, sign: int) -> int:
    if not policy.in_percent:
        return start + sign * policy.value
    return math.ceil(start * (1 + policy.value / 100)) if sign > 0 else int(start * (1 - policy.value / 100))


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
