"""What a decision thought of each node, kept small until the source's choice is known."""

from collections.abc import Sequence

import numpy as np

from seatrial.scheduler.framework.runtime import ScheduleResult

_UNCHECKED, _TIE, _LOWER, _FIRST_REFUSAL = range(4)


class NodeRanking:
    def __init__(self, decision: ScheduleResult, node_names: Sequence[str], size: int) -> None:
        """`node_names` is by row, and must not change afterwards."""
        assert decision.filtering is not None
        refusals = decision.filtering.rejections
        self._node_names = node_names
        self._refusals = [f"{refusal.plugin}: {refusal.reason.text}" for refusal in refusals]
        self._codes = np.zeros(size, np.min_scalar_type(_FIRST_REFUSAL + len(refusals)))
        for position in reversed(range(len(refusals))):
            self._codes[refusals[position].nodes] = _FIRST_REFUSAL + position
        self._codes[decision.feasible] = _LOWER
        self._codes[decision.best] = _TIE

    def of(self, node: str) -> tuple[str, str]:
        """Why that node was not chosen, as a word and as a sentence."""
        code = self._codes.item(self._node_names.index(node)) if node in self._node_names else None
        if code is None:
            return "unchecked", "the source's node was not there when the pod was placed here"
        if code == _UNCHECKED:
            return "unchecked", "the search here ended before it came to the source's node"
        if code == _TIE:
            return "tie", "both nodes have the top score here"
        if code == _LOWER:
            return "lower_score", "the source's node scores lower here"
        return "filtered", f"the source's node is refused here by {self._refusals[code - _FIRST_REFUSAL]}"
