"""Attempts as kube-scheduler-simulator's result annotations."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import msgspec

from seatrial.analysis.decisions import Entry
from seatrial.kube.objects import Obj, annotations_of, edited
from seatrial.kube.pods import node_of
from seatrial.server.cluster_changes import AttemptResult

PREFIX = "kube-scheduler-simulator.sigs.k8s.io/"
HISTORY = f"{PREFIX}result-history"
SELECTED_NODE = f"{PREFIX}selected-node"
TRIMMED = "seatrial.io/results-trimmed"
MAX_ANNOTATION_BYTES = 256 << 10
"""What an API server allows for all of an object's annotations together."""

_BYTES_FOR_NOTES = 2048
_BY_PLUGIN = {
    "prefilter-result-status": "prefilter_status",
    "prescore-result": "prescore",
    "reserve-result": "reserve",
    "permit-result": "permit",
    "permit-result-timeout": "permit_timeout",
    "prebind-result": "prebind",
    "bind-result": "bind",
}


def whole(attempts: Sequence[AttemptResult]) -> dict[str, str]:
    history = [_results(attempt.unpacked()) for attempt in attempts]
    return {**history[-1], HISTORY: _json(history)} if history else {}


def with_results(pod: Obj, attempts: Sequence[AttemptResult] | None) -> Obj:
    """None for a pod that the scheduler never tried, which keeps any results that it came with."""
    if attempts is None:
        return pod
    results, came_with = fitted(pod, attempts), annotations_of(pod)
    if HISTORY in came_with and all(came_with.get(name) == text for name, text in results.items() if name != HISTORY):
        return pod  # An imported pod that fails as it did before keeps its history.
    return edited(pod, "metadata", annotations={**own_annotations(pod), **results})


def own_annotations(obj: Obj) -> dict[str, str]:
    return {name: text for name, text in annotations_of(obj).items() if name != TRIMMED and not name.startswith(PREFIX)}


def fitted(pod: Obj, attempts: Sequence[AttemptResult]) -> dict[str, str]:
    """As much as the pod has room for: older attempts go first, and then the nodes that matter least."""
    budget = MAX_ANNOTATION_BYTES - _BYTES_FOR_NOTES - size_of(own_annotations(pod))
    if not attempts:
        return _bare(pod, "the plugins' results are left out")
    latest = attempts[-1].unpacked()
    ranked = _ranked(latest)
    shown = len(ranked)
    while size_of(annotations := _with_history([_results(latest, ranked[:shown], shown < len(ranked))])) > budget:
        if not shown:
            return _bare(pod, "the pod's own annotations leave no room for the plugins' results")
        shown = max(0, min(shown - 1, shown * budget // size_of(annotations)))
    history = [{name: text for name, text in annotations.items() if name != HISTORY}]
    for attempt in reversed(attempts[:-1]) if shown == len(ranked) else ():
        longer = [_results(attempt.unpacked()), *history]
        if size_of(fuller := _with_history(longer)) > budget:
            break
        history, annotations = longer, fuller
    if shown < len(ranked) or len(history) < len(attempts):
        what = f"{shown} of {len(ranked)} nodes and {len(history)} of {len(attempts)} attempts are shown"
        annotations[TRIMMED] = _note(pod, what)
    return annotations


def size_of(annotations: dict[str, str]) -> int:
    return sum(len(name.encode()) + len(text.encode()) for name, text in annotations.items())


def _bare(pod: Obj, why: str) -> dict[str, str]:
    return {SELECTED_NODE: node_of(pod) or "", TRIMMED: _note(pod, why)}


def _note(pod: Obj, what: str) -> str:
    return f"trimmed: {what}; see /api/v1/results/{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def _with_history(history: list[dict[str, str]]) -> dict[str, str]:
    return {**history[-1], HISTORY: _json(history)}


def _ranked(attempt: Entry) -> list[str]:
    """The chosen or nominated node, then the others by score, then those that were refused."""
    steps, answer = attempt["steps"], attempt["answer"]
    scores = steps["final_scores"]
    by_score = sorted(scores, key=lambda node: -sum(scores[node].values()))
    first = filter(None, (answer["node"], answer["nominated"]))
    return list(dict.fromkeys((*first, *by_score, *steps["filters"], *steps["postfilter"])))


def _results(attempt: Entry, nodes: Sequence[str] = (), trimmed: bool = False) -> dict[str, str]:
    steps = attempt["steps"]

    def by_node(step: str) -> Entry:
        rows = {node: steps[step][node] for node in nodes if node in steps[step]} if trimmed else steps[step]
        return {node: {plugin: str(value) for plugin, value in row.items()} for node, row in rows.items()}

    named = steps["prefilter_nodes"]
    values = {
        **{name: steps[step] for name, step in _BY_PLUGIN.items()},
        "prefilter-result": _shortened(named, len(nodes)) if trimmed else named,
        "filter-result": by_node("filters"),
        "postfilter-result": by_node("postfilter"),
        "score-result": by_node("raw_scores"),
        "finalscore-result": by_node("final_scores"),
    }
    if any(steps["extenders"].values()):
        for verb, answers in steps["extenders"].items():
            values[f"extender-{verb}-result"] = _shortened(answers, len(nodes)) if trimmed else answers
    results = {PREFIX + name: _json(value) for name, value in sorted(values.items())}
    return results | {SELECTED_NODE: attempt["answer"]["node"] or attempt["answer"].get("reserved") or ""}


def _shortened(value: Any, length: int) -> Any:
    """For answers whose lists and maps have an entry for each node."""
    if isinstance(value, list):
        return [_shortened(each, length) for each in value[:length]]
    if isinstance(value, dict):
        return {name: _shortened(each, length) for name, each in islice(value.items(), max(length, 8))}
    return value


def _json(value: Any) -> str:
    return msgspec.json.encode(value, order="sorted").decode()
