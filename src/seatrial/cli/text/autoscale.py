"""The arithmetic of each HPA's decision, for a terminal."""

import math

from seatrial.analysis.autoscale import HpaAnswer
from seatrial.base.warnings import counted
from seatrial.cli.terminal import Page
from seatrial.controllers.hpa.decision import ACTIVE, LIMITED
from seatrial.controllers.hpa.proposals import Proposal
from seatrial.controllers.hpa.spec import DOWN_WINDOW, Metric
from seatrial.kube.times import format_duration, format_time

_BYTES = (("Gi", 2**30), ("Mi", 2**20), ("Ki", 2**10))
_STEP = "    "


def print_verdicts(moment: int, verdicts: list[HpaAnswer]) -> None:
    page = Page()
    page.line(f"The first reconcile of a controller that starts at {format_time(moment)}", dim=True)
    for verdict in verdicts:
        decision, spec = verdict.decision, verdict.spec
        page.heading(f"{verdict.key}: {_outcome(verdict)}")
        page.note(f"{spec.target}, {spec.least} to {spec.most} replicas", "  ")
        for proposal in decision.proposals:
            page.text(_title(proposal.metric), "  ")
            for step in _steps(proposal):
                page.text(step, _STEP)
        for line in _afterwards(verdict):
            page.text(line, "  ")
        page.note(", ".join(f"{kind}: {reason}" for kind, reason in decision.reasons.items()), "  ")
    page.print()


def _outcome(verdict: HpaAnswer) -> str:
    current, desired = verdict.decision.current, verdict.decision.desired
    if current is None:
        return "cannot scale"
    if desired is None or desired == current:
        return f"{'cannot decide, so it ' * (desired is None)}stays at {counted(current, 'replica')}"
    return f"scales {'up' if desired > current else 'down'} from {current:,} to {counted(desired, 'replica')}"


def _title(metric: Metric) -> str:
    subject = f"container {metric.container}" if metric.container else metric.described
    where = f" of {subject}" if subject else ""
    goal = f"{metric.amount}% of requests" if metric.goal == "Utilization" else _amount(metric, metric.amount)
    return f"{metric.type} {metric.name}{where}, target {goal}{' a pod' * (metric.goal == 'AverageValue')}"


def _steps(proposal: Proposal) -> list[str]:
    metric = proposal.metric
    if proposal.error:
        hint = " (give a Load, or for cpu and memory PodMetrics)" * proposal.error.startswith("no metrics")
        return [*_census(proposal), f"fails: {proposal.error}{hint}"]
    total, goal, measure = (_amount(metric, each) for each in (proposal.total, metric.amount, proposal.measure))
    ratio = _number(proposal.ratio)
    if metric.goal == "Utilization":
        steps = [f"{total} used / {_amount(metric, proposal.requested)} requested = {proposal.measure}%"]
        steps.append(f"{proposal.measure}% / {metric.amount}% = ratio {ratio}")
    elif metric.type not in ("Object", "External"):
        steps = [f"{total} / {counted(proposal.ready, 'pod')} = {measure} a pod", f"{measure} / {goal} = ratio {ratio}"]
    elif metric.goal == "Value":
        steps = [f"{total} / {goal} = ratio {ratio}"]
    else:
        steps = [f"{total} / ({goal} x {counted(proposal.counted, 'pod')}) = ratio {ratio}"]
        if not proposal.held_by:
            return [*steps, f"{total} / {goal}, rounded up: proposes {proposal.replicas:,}"]
    if proposal.revised_ratio is not None:
        ratio = _number(proposal.revised_ratio)
        steps.append(f"with {_assumption(proposal)}: ratio {ratio}")
    return [*_census(proposal), *steps, f"{_conclusion(proposal, ratio)}: proposes {proposal.replicas:,}"]


def _census(proposal: Proposal) -> list[str]:
    others = {
        "unready": proposal.unready,
        "with no sample": proposal.missing,
        "terminating or failed": proposal.ignored,
    }
    parts = [f"{count:,} {what}" for what, count in others.items() if count]
    return [f"{counted(proposal.ready, 'pod')} measured; left out: {', '.join(parts)}"] if parts else []


def _assumption(proposal: Proposal) -> str:
    added, metric = counted(proposal.counted - proposal.ready, "more pod"), proposal.metric
    if proposal.ratio >= 1:
        return f"{added} taken as idle"
    return f"{added} taken to use {f'{max(metric.amount, 100)}%' if metric.goal == 'Utilization' else 'the target'}"


def _conclusion(proposal: Proposal, ratio: str) -> str:
    if proposal.held_by == "tolerance":
        return "within the tolerance, 0.9 to 1.1"
    if proposal.held_by:
        return "that would scale against the measured direction"
    exact = (proposal.ratio if proposal.revised_ratio is None else proposal.revised_ratio) * proposal.counted
    # A float's last digit can add a replica, and would be lost in a shorter spelling.
    product = repr(exact) if math.ceil(round(exact, 4)) != proposal.replicas else _number(exact)
    return f"{ratio} x {counted(proposal.counted, 'pod')} = {product}, rounded up"


def _afterwards(verdict: HpaAnswer) -> list[str]:
    decision, spec = verdict.decision, verdict.spec
    if decision.desired is None:
        if any(not each.error for each in decision.proposals):
            return ["It does not scale down while a metric fails."]
        return [] if decision.proposals else [decision.problem]
    if decision.winner is None:
        if decision.reasons.get(ACTIVE) == "ScalingDisabled":
            return ["An HPA leaves a workload with 0 replicas alone."]
        return ["The replicas are outside the range, so it goes to the nearer end without reading metrics."]
    proposed, lines = decision.winner.replicas, []
    if len(decision.proposals) > 1:
        lines.append(f"The largest proposal is {proposed:,}.")
    if decision.stabilized != proposed:
        rising = proposed > (decision.current or 0)
        window = spec.behavior[not rising].window if spec.behavior else DOWN_WINDOW
        lines.append(
            f"A new controller counts the present {decision.current:,} as a recommendation, which holds for the "
            f"scale-{'up' if rising else 'down'} window of {format_duration(window)}."
        )
    up = "The scale-up policies allow" if spec.behavior else "One step may double, or go to 4, so it takes"
    limits = {
        "ScaleUpLimit": up,
        "ScaleDownLimit": "The scale-down policies allow",
        "TooManyReplicas": "maxReplicas allows",
        "TooFewReplicas": "minReplicas allows",
    }
    if limit := limits.get(decision.reasons[LIMITED]):
        lines.append(f"{limit} {decision.desired:,}.")
    return lines


def _amount(metric: Metric, thousandths: int) -> str:
    if metric.is_resource and metric.name == "cpu":
        return f"{thousandths}m"
    suffix, size = next((each for each in _BYTES if metric.is_resource and thousandths >= 1000 * each[1]), ("", 1))
    return _number(thousandths / 1000 / size) + suffix


def _number(value: float) -> str:
    return f"{value:.4f}".rstrip("0").rstrip(".")
