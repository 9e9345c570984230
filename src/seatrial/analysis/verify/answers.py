"""What a scheduler makes of one pod on all nodes, from the built-in one or from the log of a real one."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from seatrial.analysis.decisions import Entry
from seatrial.real.scheduler.attempts import Attempt
from seatrial.scheduler.arrays import Ints, Rows
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.framework.runtime import ScheduleResult

_ABSOLUTE = ("NodeResourcesFit", "NodeResourcesBalancedAllocation", "ImageLocality")
_ABSENT = {"plugin": None, "reasons": ["there is no such node at that time"]}


class Answer(ABC):
    """`feasible` are rows of the nodes. `finding` must be called before the cluster changes."""

    may_differ_in_a_sample = False
    """Whether some scores are relative to the other nodes scored, and the scheduler can be asked about a sample."""

    def __init__(self, nodes: NodeArrays, feasible: Rows, best: Rows) -> None:
        self.feasible = feasible
        self.best = best
        self._nodes = nodes

    @property
    @abstractmethod
    def totals(self) -> Ints:
        """For each feasible node."""

    @property
    def candidates(self) -> Rows:
        """The nodes of which a sample is taken."""
        return self.feasible

    def finding(self, node: str) -> Entry:
        """Why that node is not among the best."""
        nodes = self._nodes
        row = nodes.rows.get(node, -1)
        best = sorted(nodes.names[each] for each in self.best.tolist())
        entry: Entry = {"best": best[:5], "feasible_nodes": len(self.feasible)}
        (found,) = (self.feasible == row).nonzero()
        if not len(found):
            return entry | (self._refusal(row) if row >= 0 and nodes.present[row] else _ABSENT)
        own, top = found.item(0), int((self.feasible == nodes.rows[best[0]]).argmax())
        ours, theirs = self._scores(own), self._scores(top)
        gaps = {name: theirs[name] - ours.get(name, 0) for name in theirs if theirs[name] != ours.get(name, 0)}
        return entry | {
            "plugin": max(gaps, key=gaps.__getitem__, default=None),
            "behind": int(self.totals[top] - self.totals[own]),
            "behind_by_plugin": dict(sorted(gaps.items(), key=lambda item: -item[1])),
            "score": int(self.totals[own]),
            "best_score": int(self.totals[top]),
            "better_nodes": int(np.count_nonzero(self.totals > self.totals[own])),
        }

    @abstractmethod
    def _scores(self, position: int) -> dict[str, int]: ...

    @abstractmethod
    def _refusal(self, row: int) -> Entry: ...


class Decided(Answer):
    def __init__(self, nodes: NodeArrays, decision: ScheduleResult) -> None:
        super().__init__(nodes, decision.feasible, decision.best)
        self._decision = decision
        self.may_differ_in_a_sample = any(
            name not in _ABSOLUTE and not isinstance(scores, int) for name, _, scores in decision.scores
        )

    @property
    def candidates(self) -> Rows:
        """Extenders filter only once the sample has been taken."""
        refusals = self._decision.extenders.rejections if self._decision.extenders else ()
        return np.concatenate([self.feasible, *(each.nodes.nonzero()[0] for each in refusals)])

    @cached_property
    def totals(self) -> Ints:
        totals = np.zeros(len(self.feasible), np.int64)
        for _, weight, scores in self._decision.scores:
            totals += weight * scores
        return totals

    def _scores(self, position: int) -> dict[str, int]:
        return {
            name: weight * int(scores if isinstance(scores, int) else scores[position])
            for name, weight, scores in self._decision.scores
        }

    def _refusal(self, row: int) -> Entry:
        decision = self._decision
        refusals = [each for each in decision.filtering.rejections if each.nodes[row]] if decision.filtering else []
        reasons = [each.reason.text for each in refusals] or [decision.message or "an extender refuses the node"]
        return {"plugin": refusals[0].plugin if refusals else None, "reasons": reasons}


class Logged(Answer):
    def __init__(self, nodes: NodeArrays, attempt: Attempt, built_in: Decided) -> None:
        """A log gives no reason for a single node, so the built-in scheduler's is taken if it refuses it too."""
        only = attempt.node or attempt.chosen
        totals = {name: total for name, total in attempt.totals.items() if name in nodes.rows}
        totals = totals or ({only: 0} if only and only in nodes.rows else {})
        rows = np.array([nodes.rows[name] for name in totals], np.intp)
        self._totals = np.array(list(totals.values()), np.int64)
        super().__init__(nodes, rows, rows[self._totals == max(totals.values(), default=0)])
        self._attempt = attempt
        self._built_in = built_in

    @property
    def totals(self) -> Ints:
        return self._totals

    def _scores(self, position: int) -> dict[str, int]:
        return self._attempt.scores.get(self._nodes.names[self.feasible[position]], {})

    def _refusal(self, row: int) -> Entry:
        if row not in self._built_in.feasible:
            return self._built_in._refusal(row)
        plugins = self._attempt.plugins
        reason = self._attempt.message or "the scheduler filters the node out, though the stock plugins do not"
        return {"plugin": plugins[0] if len(plugins) == 1 else None, "reasons": [reason]}
