"""The first decision in which two runs differ, and what each side thought of the two nodes."""

from collections import Counter
from itertools import zip_longest
from typing import Any, NamedTuple

from seatrial.analysis.decisions import Entry
from seatrial.base.warnings import counted
from seatrial.kube.objects import Obj, annotations_of
from seatrial.kube.pods import SOURCE_NAME, node_of, nomination_of
from seatrial.run.engine import Engine

Pod = tuple[str, int]
"""A name, and how many pods had it before."""
_NAMED = 5


class NodeChoice(NamedTuple):
    time: int
    node: str
    binds: bool
    """Otherwise the pod preempts others there."""


Decisions = dict[Pod, list[tuple[int, NodeChoice]]]
"""Each pod's choices, and with each how many the run had made before it."""


class DecisionListener:
    """Notes every binding and nomination of a run, whichever scheduler makes it."""

    def __init__(self, engine: Engine) -> None:
        self.decisions: Decisions = {}
        self._engine = engine
        self._pods: list[Pod] = []
        self._names: Counter[str] = Counter()
        self._count = 0
        engine.cluster.store.watch("Pod", self._on_pod)

    def _on_pod(self, key: str, old: Obj | None, new: Obj | None) -> None:
        if new is None or (old is not None and node_of(old)):
            return
        number = self._engine.cluster.arrivals.number(key)
        if number == len(self._pods):
            meta = new["metadata"]
            name = f"{meta['namespace']}/{annotations_of(new).get(SOURCE_NAME, meta['name'])}"
            self._pods.append((name, self._names[name]))
            self._names[name] += 1
        nominated = nomination_of(new)
        if node := node_of(new) or (old is not None and nominated != nomination_of(old) and nominated):
            choice = NodeChoice(self._engine.clock.now, node, bool(node_of(new)))
            self.decisions.setdefault(self._pods[number], []).append((self._count, choice))
            self._count += 1


def first_difference(
    first: Decisions, second: Decisions, *, timed: bool
) -> tuple[Pod, int, list[NodeChoice | None]] | None:
    """The pod, the time, and what each side chose for it then; None for a side that left it waiting.

    Unless `timed`, only the nodes count: a recorded decision is always a moment later than a simulated one.
    """
    found = []
    for pod in first.keys() | second.keys():
        sides = ([each for each in run.get(pod, ()) if timed or each[1].binds] for run in (first, second))
        for pair in zip_longest(*sides, fillvalue=(0, None)):
            a, b = choices = [choice for _, choice in pair]
            if not (a and b and a.node == b.node and (a == b or not timed)):
                time, rank = min((choice.time, rank) for rank, choice in pair if choice)
                then = [choice if choice and (choice.time == time or not timed) else None for choice in choices]
                found.append((time, rank, pod, then))
                break
    if not found:
        return None
    time, _, pod, choices = min(found, key=lambda each: each[:3])
    return pod, time, choices


def view_of(entry: Entry | None, choice: NodeChoice | None, nodes: list[str]) -> dict[str, Any]:
    """One side's `explain` entry, cut down to the nodes that either side chose."""
    entry = entry or {"best": [], "feasible": [], "scores": {}, "filters": {}, "message": None, "victims": []}
    by_node = {node: _node_result(entry, node) for node in nodes}
    return {
        "node": choice.node if choice and choice.binds else None,
        "nominated": choice.node if choice and not choice.binds else None,
        "victims": entry["victims"] if choice and not choice.binds else [],
        "message": entry["message"],
        "best": entry["best"][:_NAMED],
        "tied": len(entry["best"]),
        "nodes": by_node,
        "why": _why(entry, choice, by_node),
    }


def _node_result(entry: Entry, node: str) -> dict[str, Any]:
    scores = entry["scores"].get(node)
    return {
        "best": node in entry["best"],
        "feasible": node in entry["feasible"],
        "total": None if scores is None else sum(scores.values()),
        "scores": scores or {},
        "filter": entry["filters"].get(node),
    }


def _why(entry: Entry, choice: NodeChoice | None, by_node: dict[str, Any]) -> str:
    if "pod" not in entry:
        return "has no such pod at that time."
    if choice is None:
        return f"leaves it waiting: {entry['message'] or 'its scheduler does not try it then.'}"
    if not choice.binds:
        victims = ", ".join(entry["victims"][:_NAMED]) or "other pods"
        return f"finds no room, and preempts {victims} on {choice.node}."
    own, lead = by_node[choice.node], f"puts it on {choice.node}"
    rival, other = next(((node, each) for node, each in by_node.items() if node != choice.node), (None, None))
    if other is None:
        return f"{lead}, which has room for it then."
    if other["filter"]:
        by = f" by {other['filter']['plugin']}" if other["filter"]["plugin"] else ""
        return f"{lead}; {rival} is refused{by}: {'; '.join(other['filter']['reasons'])}."
    if not other["feasible"]:
        return f"{lead}; {rival} is not among {'the nodes that it looked at' if entry['unchecked'] else 'its nodes'}."
    if other["best"] and own["best"]:
        return f"{lead}, by a draw among {len(entry['best']):,} tied nodes that include {rival}."
    if own["total"] is None or other["total"] is None:
        return f"{lead}."
    gaps = {name: score - other["scores"].get(name, 0) for name, score in own["scores"].items()}
    plugins = ", ".join(f"{name} {gap:+}" for name, gap in sorted(gaps.items(), key=lambda each: -each[1]) if gap)
    ahead = own["total"] - other["total"]
    return f"{lead}, {counted(abs(ahead), 'point')} {'ahead of' if ahead >= 0 else 'behind'} {rival}: {plugins}."
