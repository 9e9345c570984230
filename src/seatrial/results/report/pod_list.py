"""The report's list of pods by state, in which victims and preemptors link to each other."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from seatrial.base.warnings import counted
from seatrial.results.ledger_columns import NEVER, Preemption
from seatrial.results.pod_states import STATES, PodStates
from seatrial.results.units import moment

LISTED = 250
_PREEMPTIONS_TOLD = 5

_Phrase = tuple[str, str]
"""A text, and the anchor that it links to, if any."""


class PodList(NamedTuple):
    rows: list[tuple[str, str, str, list[_Phrase]]]
    """Each listed pod's anchor, name and states, and what happened to it."""
    totals: dict[str, int]
    """By state, the number of pods, listed or not."""
    cut: str
    """Says of which states only some pods are listed."""


def pod_list(clusters: Mapping[str, PodStates]) -> PodList:
    totals: Counter[str] = Counter()
    listed: Counter[str] = Counter()
    rows = []
    for cluster, states in clusters.items():
        members = {state: states.rows(state) for state in STATES}
        members["preemptor"] = sorted(states.by_preemptor.keys() - {NEVER})
        shown = {row for state in STATES for row in members[state][: max(LISTED // len(clusters), 1)]}
        shown |= {each.preemptor for row in shown for each in states.by_victim.get(row, ())[-_PREEMPTIONS_TOLD:]}
        anchors = {row: f"pod-{cluster}-{row}" for row in sorted(shown - {NEVER})}
        states_of: dict[int, list[str]] = {row: [] for row in anchors}
        for state, in_state in members.items():
            totals[state] += len(in_state)
            for row in shown.intersection(in_state):
                listed[state] += 1
                states_of[row].append(state)
        for row, own in states_of.items():
            name = f"{cluster}: {states.pods.key(row)}" if cluster else states.pods.key(row)
            rows.append((anchors[row], name, ", ".join(own), list(_history(states, row, own, anchors))))
    cut = (f"{listed[state]:,} of {total:,} {state}" for state, total in totals.items() if listed[state] < total)
    return PodList(rows, +totals, ", ".join(cut))


def _history(states: PodStates, row: int, own: list[str], anchors: dict[int, str]) -> Iterator[_Phrase]:
    pods, suffered, caused = states.pods, states.by_victim.get(row, []), states.by_preemptor.get(row, [])
    if earlier := suffered[:-_PREEMPTIONS_TOLD]:
        yield f"Preempted {counted(len(earlier), 'time')} before these. ", ""
    for each in suffered[-_PREEMPTIONS_TOLD:]:
        if each.preemptor == NEVER:
            yield f"Preempted {_when_and_where(each)}. ", ""
        else:
            yield f"Preempted {_when_and_where(each)} by ", ""
            yield pods.key(each.preemptor), anchors.get(each.preemptor, "")
            yield ". ", ""
    told = [each for each in caused if each.victim in anchors]
    for each in told:
        yield "It preempted ", ""
        yield pods.key(each.victim), anchors[each.victim]
        yield f" {_when_and_where(each)}. ", ""
    if len(caused) > len(told):
        yield f"It preempted {counted(len(caused) - len(told), 'more pod')}. ", ""
    if "displaced" in own and pods.node[row]:
        yield f"Placed again on {pods.node[row]}. ", ""
    if reason := states.reason(row, "short" if "short" in own else "pending"):
        yield f"{'Short' if pods.node[row] else 'Without a node'}: {reason.rstrip('.')}.", ""


def _when_and_where(preemption: Preemption) -> str:
    when = "before the run" if preemption.time == NEVER else f"at {moment(preemption.time)}"
    return f"{when} on {preemption.node}" if preemption.node else when
