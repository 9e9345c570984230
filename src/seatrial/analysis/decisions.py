"""A decision of the built-in scheduler, as an entry of `explain -o json` or as a trace of every step."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from seatrial.kube.times import go_duration
from seatrial.scheduler.arrays import Ints
from seatrial.scheduler.binding_cycle import SUCCESS
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.pod_info import NOWHERE
from seatrial.scheduler.framework.filtering import Filtering
from seatrial.scheduler.framework.runtime import Framework, ScheduleResult

Entry = dict[str, Any]
_NO_REASON = "left out, with no reason given"
_STEPS = (
    *("prefilter_status", "prefilter_nodes", "filters", "postfilter", "prescore", "raw_scores", "final_scores"),
    *("reserve", "permit", "permit_timeout", "prebind", "bind"),
)


def describe(decision: ScheduleResult, nodes: NodeArrays) -> Entry:
    """Must be called before the cluster changes again."""
    names = nodes.names
    feasible = [names[row] for row in decision.feasible.tolist()]
    filters = _filters(decision, nodes)
    return {
        "node": None if decision.row == NOWHERE else names[decision.row],
        "feasible": sorted(feasible),
        "best": sorted(names[row] for row in decision.best.tolist()),
        "filters": filters,
        "scores": _by_node(_final_scores(decision), feasible),
        "message": decision.message or None,
        **preemption_of(decision),
        "nodes": len(nodes.order),
        "unchecked": len(nodes.order) - len(feasible) - len(filters) if decision.filtering else 0,
        **extensions_of(decision, nodes),
    }


def extensions_of(decision: ScheduleResult, nodes: NodeArrays) -> Entry:
    """Only what there is: the extenders' answers, and the node of a pod that was chosen one but is not bound."""
    entry: Entry = {}
    if decision.extenders and decision.extenders.calls:
        calls = decision.extenders.calls
        entry["extenders"] = [{"extender": name, "verb": verb, **deepcopy(answer)} for name, verb, answer in calls]
    if decision.reserved != NOWHERE:
        entry["reserved"] = nodes.names[decision.reserved]
    return entry


def trace(decision: ScheduleResult, nodes: NodeArrays) -> Entry:
    """What each plugin said at each extension point. Must be called from the scheduler's listener.

    A status is `success`, empty for a plugin that skips the pod, or why the pod was refused.
    """
    steps: Entry = {step: {} for step in _STEPS}
    steps["extenders"] = {verb: {} for verb in ("filter", "prioritize", "preempt", "bind")}
    for name, verb, answer in decision.extenders.calls if decision.extenders else ():
        steps["extenders"][verb][name] = deepcopy(answer)
    profile, filtering = decision.profile, decision.filtering
    if profile is not None:
        steps |= _binding(
            decision, profile, by_extender=any("node" in each for each in steps["extenders"]["bind"].values())
        )
    if profile is None or filtering is None:
        return steps
    at = profile.config.plugins
    steps |= _pre_filters(profile, filtering)
    steps["filters"] = _verdicts(decision, profile, filtering, nodes)
    if not len(decision.feasible) and at["postFilter"] and not decision.is_error:
        steps["postfilter"] = {node: {} for node in steps["filters"]}
        if decision.post_filter.node:
            steps["postfilter"][decision.post_filter.node] = {decision.post_filter.plugin: "preemption victim"}
    if len(decision.feasible) > 1:
        feasible = [nodes.names[row] for row in decision.feasible.tolist()]
        scored = [name for name, _, _ in decision.scores if name in at["score"]]
        raw = ((name, profile.plugins[name].raw_score(filtering.pod, decision.feasible)) for name in scored)
        steps["prescore"] = {name: SUCCESS if name in scored else "" for name in at["preScore"]}
        steps["raw_scores"] = _by_node([(name, 0 if each is None else each) for name, each in raw], feasible)
        steps["final_scores"] = _by_node(_final_scores(decision)[: len(scored)], feasible)
    return steps


def preemption_of(decision: ScheduleResult) -> Entry:
    victims = sorted(victim.key for victim in decision.post_filter.victims)
    return {"nominated": decision.post_filter.node or None, "victims": victims}


def _filters(decision: ScheduleResult, nodes: NodeArrays) -> dict[str, Entry]:
    if decision.filtering is None:
        return {}
    shown = nodes.present
    if len(decision.feasible) and decision.filtering.named is None:
        shown = np.zeros(nodes.size, np.bool_)
        shown[decision.looked_at] = True
    filters: dict[str, Entry] = {}
    for plugin, reason, refused in decision.filtering.rejections:
        for row in (refused & shown).nonzero()[0].tolist():
            filters.setdefault(nodes.names[row], {"plugin": plugin, "reasons": []})["reasons"].append(
                reason.text or _NO_REASON
            )
    return dict(sorted(filters.items()))


def _binding(decision: ScheduleResult, profile: Framework, *, by_extender: bool) -> Entry:
    at = profile.config.plugins
    steps: Entry = {}
    if decision.row != NOWHERE:
        steps = {point.lower(): dict.fromkeys(at[point], SUCCESS) for point in ("reserve", "preBind")}
        steps["bind"] = {} if by_extender else {at["bind"][0]: SUCCESS}
    steps |= {point: dict(statuses) for point, statuses in decision.statuses.items()}
    steps["permit_timeout"] = {name: go_duration(decision.waits.get(name, 0)) for name in steps.get("permit", ())}
    return steps


def _pre_filters(profile: Framework, filtering: Filtering) -> Entry:
    statuses, named = {}, {}
    for name in profile.config.plugins["preFilter"]:
        plugin = profile.plugins[name]
        if filtering.stopped_by and filtering.stopped_by[0] == name:
            statuses[name] = filtering.stopped_by[1]
            break
        statuses[name] = SUCCESS if _does_not_skip(name, profile, filtering) else ""
        if plugin in filtering.states and (names := plugin.node_names(filtering.states[plugin])) is not None:
            named[name] = sorted(names)
    return {"prefilter_status": statuses, "prefilter_nodes": named}


def _does_not_skip(name: str, profile: Framework, filtering: Filtering) -> bool:
    """Our NodeVolumeLimits also skips a pod whose claims no node limits, where kube-scheduler's passes it."""
    has_claims = name == "NodeVolumeLimits" and bool(filtering.pod.signature.claims)
    return has_claims or profile.plugins[name] in filtering.states


def _verdicts(
    decision: ScheduleResult, profile: Framework, filtering: Filtering, nodes: NodeArrays
) -> dict[str, dict[str, str]]:
    """For each node that was looked at, the filters up to the first that refused it."""
    at = profile.config.plugins
    run = [name for name in at["filter"] if name not in at["preFilter"] or _does_not_skip(name, profile, filtering)]
    refusals = _filters(decision, nodes)
    verdicts = {}
    for node in sorted(nodes.names[row] for row in decision.looked_at.tolist()):
        refusal = refusals.get(node)
        if refusal and refusal["plugin"] in run:
            passed = dict.fromkeys(run[: run.index(refusal["plugin"])], "passed")
            verdicts[node] = passed | {refusal["plugin"]: ", ".join(refusal["reasons"])}
        else:
            verdicts[node] = dict.fromkeys(run, "passed")
    return verdicts


def _final_scores(decision: ScheduleResult) -> list[tuple[str, Ints | int]]:
    return [(name, weight * scores) for name, weight, scores in decision.scores]


def _by_node(scores: Sequence[tuple[str, Ints | int]], feasible: list[str]) -> dict[str, dict[str, int]]:
    plugins = [name for name, _ in scores]
    columns = [np.broadcast_to(column, len(feasible)).tolist() for _, column in scores]
    by_node = zip(feasible, zip(*columns, strict=True), strict=False)
    return {node: dict(zip(plugins, row, strict=True)) for node, row in sorted(by_node)}
