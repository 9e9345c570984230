"""The report's list of pods by state, in which victims and preemptors link to each other."""

from collections import Counter
from collections.abc import Iterator, Mapping
from html import escape

from seatrial.base.warnings import counted
from seatrial.results.ledger_columns import NEVER, Preemption
from seatrial.results.pod_states import STATES, PodStates
from seatrial.results.report.markup import section
from seatrial.results.units import moment

LISTED = 250
_TOLD = 5
_PREEMPTOR = "preemptor"


def states_section(clusters: Mapping[str, PodStates]) -> str:
    totals: Counter[str] = Counter()
    listed: Counter[str] = Counter()
    lines = []
    for cluster, states in clusters.items():
        members = {state: states.rows(state) for state in STATES}
        members[_PREEMPTOR] = sorted(states.caused.keys() - {NEVER})
        shown = {row for state in STATES for row in members[state][: max(LISTED // len(clusters), 1)]}
        shown |= {each.preemptor for row in shown for each in states.suffered.get(row, ())[-_TOLD:]} - {NEVER}
        states_of: dict[int, list[str]] = {row: [] for row in sorted(shown)}
        for state, rows in members.items():
            totals[state] += len(rows)
            for row in shown.intersection(rows):
                listed[state] += 1
                states_of[row].append(state)
        table = _StateTable(cluster, states, shown)
        lines += [table.line(row, own) for row, own in states_of.items()]
    if not lines:
        return ""
    buttons = "".join(
        f'<button type="button" value="{state}" aria-pressed="false">{state} {total:,}</button>'
        for state, total in totals.items()
        if total
    )
    cut = ", ".join(
        f"{listed[state]:,} of {total:,} {state}" for state, total in totals.items() if listed[state] < total
    )
    return section(
        "Pods by state",
        "A pod can be in several states. The short ones are those that count against the verdict.",
        f'<div class="controls"><div id="states"><button type="button" value="" aria-pressed="true">all</button>'
        f'{buttons}</div><input id="find" type="search" aria-label="Find a pod" '
        'placeholder="Name, node or state"></div>'
        '<div class="scroll"><table id="pods"><thead><tr><th>Pod</th><th>State</th><th>What happened</th></tr></thead>'
        f'<tbody>{"".join(lines)}</tbody></table></div><p class="note" id="none" hidden>No listed pod matches.</p>'
        + (f'<p class="note">Only the first are listed: {cut}. The pods table has every pod.</p>' if cut else ""),
    )


class _StateTable:
    def __init__(self, cluster: str, states: PodStates, shown: set[int]) -> None:
        self._cluster = escape(cluster)
        self._states = states
        self._pods = states.pods
        self._shown = shown

    def line(self, row: int, states: list[str]) -> str:
        name = f"{self._cluster}: {self._name(row)}" if self._cluster else self._name(row)
        return (
            f'<tr id="{self._anchor(row)}"><td>{name}</td><td>{", ".join(states)}</td>'
            f"<td>{' '.join(self._sentences(row, states))}</td></tr>"
        )

    def _sentences(self, row: int, states: list[str]) -> Iterator[str]:
        suffered, caused = self._states.suffered.get(row, []), self._states.caused.get(row, [])
        if len(suffered) > _TOLD:
            yield f"Preempted {counted(len(suffered) - _TOLD, 'time')} before these."
        for each in suffered[-_TOLD:]:
            by = "" if each.preemptor == NEVER else f" by {self._link(each.preemptor)}"
            yield f"Preempted {_when_and_where(each)}{by}."
        told = [each for each in caused if each.victim in self._shown]
        for each in told:
            yield f"It preempted {self._link(each.victim)} {_when_and_where(each)}."
        if len(caused) > len(told):
            yield f"It preempted {counted(len(caused) - len(told), 'more pod')}."
        if "displaced" in states and self._pods.node[row]:
            yield f"Placed again on {escape(self._pods.node[row])}."
        if reason := self._states.reason(row, "short" if "short" in states else "pending"):
            yield f"{'Short' if self._pods.node[row] else 'Without a node'}: {escape(reason.rstrip('.'))}."

    def _name(self, row: int) -> str:
        return escape(f"{self._pods.namespace[row]}/{self._pods.name[row]}")

    def _anchor(self, row: int) -> str:
        return f"pod-{self._cluster}-{row}"

    def _link(self, row: int) -> str:
        return f'<a href="#{self._anchor(row)}">{self._name(row)}</a>' if row in self._shown else self._name(row)


def _when_and_where(preemption: Preemption) -> str:
    when = "before the run" if preemption.time == NEVER else f"at {moment(preemption.time)}"
    return f"{when} on {escape(preemption.node)}" if preemption.node else when
