"""The pods of one cluster that are pending, preempted, displaced or short, and who preempted whom."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter

from seatrial.kube.times import SECOND
from seatrial.results.ledger import NEVER, Ledger, Nomination, Preemption
from seatrial.results.pod_figures import last_message, pending_rows
from seatrial.results.reasons import gist
from seatrial.results.survey import Shortfall

STATES = ("pending", "preempted", "displaced", "short")
_NOMINATION_LAG = SECOND
"""How long after a victim's mark its preemptor's nomination may be seen."""


class PodStates:
    def __init__(self, ledger: Ledger, shortfalls: Callable[[], Sequence[Shortfall]], *, as_recorded: bool) -> None:
        """`shortfalls` gives this cluster's, and is called only if they are needed."""
        self.pods = ledger.pods
        self._ledger = ledger
        self._shortfalls = shortfalls
        self._as_recorded = as_recorded

    def rows(self, state: str) -> list[int]:
        """In order of arrival."""
        if state == "pending":
            return pending_rows(self.pods)
        if state == "preempted":
            return sorted({each.victim for each in self.preemptions})
        return sorted(self._ledger.displaced if state == "displaced" else self._short)

    def reason(self, row: int, state: str) -> str:
        if not self.pods.node[row] and state != "preempted":
            return gist(last_message(self.pods, row))
        return self._short[row] if state == "short" else ""

    def outcome(self, row: int) -> str:
        """As in pods.csv, but production's victims too are Preempted where the run shows what happened."""
        outcome = self.pods.outcome[row]
        return "Preempted" if self._as_recorded and outcome == "Deleted" and row in self.by_victim else outcome

    @cached_property
    def preemptions(self) -> list[Preemption]:
        """The run's own, or production's if it is as recorded. Each has its preemptor, if that can be told."""
        return [
            each._replace(preemptor=self._nominee(each)) if each.preemptor == NEVER else each
            for each in (self._ledger.recorded_preemptions if self._as_recorded else self._ledger.preemptions)
        ]

    @cached_property
    def by_victim(self) -> dict[int, list[Preemption]]:
        return self._by(attrgetter("victim"))

    @cached_property
    def by_preemptor(self) -> dict[int, list[Preemption]]:
        return self._by(attrgetter("preemptor"))

    def _by(self, row_of: Callable[[Preemption], int]) -> dict[int, list[Preemption]]:
        groups: dict[int, list[Preemption]] = {}
        for each in self.preemptions:
            groups.setdefault(row_of(each), []).append(each)
        return groups

    @cached_property
    def _short(self) -> dict[int, str]:
        return {row: each.reason for each in self._shortfalls() for row in each.rows}

    @cached_property
    def _nominations(self) -> defaultdict[str, list[Nomination]]:
        by_node = defaultdict(list)
        for each in self._ledger.nominations:
            by_node[each.node].append(each)
        return by_node

    def _nominee(self, preemption: Preemption) -> int:
        """kube-scheduler does not name the preemptor, but nominates it for the victim's node. NEVER if in doubt."""
        nominations, time = self._nominations[preemption.node], preemption.time
        after = bisect_right(nominations, time, key=lambda each: each.time)
        near = sorted(
            (abs(each.time - time), each.row)
            for each in nominations[max(after - 2, 0) : after + 2]
            if each.time <= time + _NOMINATION_LAG and self._was_waiting(each.row, time)
        )
        is_tied = len(near) > 1 and near[0][0] == near[1][0] and near[0][1] != near[1][1]
        return near[0][1] if near and time != NEVER and not is_tied else NEVER

    def _was_waiting(self, row: int, time: int) -> bool:
        ends = self.pods.scheduled[row], self.pods.finished[row]
        return self.pods.created[row] <= time and all(end == NEVER or end >= time for end in ends)
