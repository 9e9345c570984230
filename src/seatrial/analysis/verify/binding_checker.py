"""Grades each binding on the state before it, or on a state near it that the recording cannot rule out.

A binding that is moved stays moved, and those that it passes are graded again: all grades hold for one order of the
decisions. So each pod of a burst cannot have been the first.
"""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import numpy as np

from seatrial.analysis.verify.probe_cluster import Answer, ProbeCluster
from seatrial.analysis.verify.steps import BOUND, LAG, STALL, Binding, Grade, GradedBinding, RecordedChange, Step
from seatrial.kube.objects import labels_of
from seatrial.kube.pods import nomination_of, scheduler_of
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.node_tree import NodeTree
from seatrial.scheduler.config.types import SchedulerConfig
from seatrial.scheduler.framework.runtime import sample_size

_WHOLE_RUN = 0.9
"""Nodes are filtered in parallel, so a sample's far end is ragged; this share of it is an unbroken run."""
_LEAST_CHANCE = 0.001
_OVERTAKERS = 24
_OVERTAKEN = 8
_STEPS_NEAR = 2000
_STATES_ONE_BY_ONE = 8
_FIRST_CREDIT = 20_000
_CREDIT_PER_BINDING = 2
_CREDIT_PER_SUCCESS = 1000
"""In the units of `ProbeCluster.work`. Under a wrong configuration nearly all searches fail, so each must be cheap."""


class Sampling:
    """Above 100 nodes a scheduler scores only the first so many that fit, from wherever its last search ended."""

    def __init__(self, probe: ProbeCluster, config: SchedulerConfig) -> None:
        self._probe = probe
        self._percentages = {profile.name: profile.percentage_of_nodes_to_score for profile in config.profiles}
        self._by_age: tuple[int, Rows] | None = None

    def explains(self, binding: Binding, row: int, answer: Answer, *, may_ask: bool) -> bool:
        """Whether the node, which fits, can have been the best of a sample."""
        nodes = self._probe.nodes
        size = sample_size(len(nodes.order), self._percentages[scheduler_of(binding.pod)])
        candidates = answer.candidates
        fitting = len(candidates)
        if fitting <= size:
            return False
        fits, better = np.zeros(nodes.size, np.bool_), np.zeros(nodes.size, np.bool_)
        fits[candidates] = True
        better[answer.feasible] = answer.totals > answer.totals[(answer.feasible == row).argmax()]
        # Production's order of the nodes is not recorded. It may be the listed one, that of their age, or neither.
        if _chance_of_missing(int(np.count_nonzero(better)), fitting, size) >= _LEAST_CHANCE:
            return True
        listed, needed = nodes.order.starting_at(0), size * _WHOLE_RUN
        if _run_around(row, listed, fits, better) >= needed:
            return True
        if _run_around(row, self._rows_by_age(), fits, better) >= needed:
            return True
        return may_ask and answer.may_differ_in_a_sample and self._wins_when_rescored(binding, row, listed, fits, size)

    def _wins_when_rescored(self, binding: Binding, row: int, order: Rows, fits: Mask, size: int) -> bool:
        places = fits.take(order).nonzero()[0]
        own = int((order.take(places) == row).argmax())
        starts = (places.item(own - before) for before in (0, size // 2, size - 1))
        return any(row in self._probe.ask_from(binding.number, binding.pod, start).best for start in starts)

    def _rows_by_age(self) -> Rows:
        nodes = self._probe.nodes
        if self._by_age is None or self._by_age[0] != nodes.version:
            order = NodeTree()
            present = (
                (node["metadata"]["creationTimestamp"], row, node) for row, node in enumerate(nodes.objects) if node
            )
            for _, row, node in sorted(present):
                order.set(row, labels_of(node))
            self._by_age = nodes.version, order.starting_at(0)
        return self._by_age[1]


def _run_around(row: int, order: Rows, fits: Mask, better: Mask) -> int:
    """How many fitting nodes in a row, with this one among them, have none that is better."""
    fitting = order[fits.take(order)]
    distances = (better.take(fitting).nonzero()[0] - (fitting == row).argmax()) % len(fitting)
    return int(distances.min() + len(fitting) - distances.max() - 1)


def _chance_of_missing(better: int, fitting: int, size: int) -> float:
    """That a random sample, which holds the node, holds none of the better ones."""
    if fitting - better < size:
        return 0
    log = math.lgamma
    return math.exp(log(fitting - better) - log(fitting - better - size + 1) + log(fitting - size + 1) - log(fitting))


class BindingChecker:
    def __init__(self, probe: ProbeCluster, sampling: Sampling, ahead: deque[Step]) -> None:
        self.done: deque[Step] = deque()
        """The steps applied, as far back as one may be taken back."""
        self.unsearched: set[Binding] = set()
        self._probe = probe
        self._sampling = sampling
        self._ahead = ahead
        self._matters_at = -1
        credit = _FIRST_CREDIT // 10 if probe.is_real else _FIRST_CREDIT
        self._credit = {Grade.LOWER: credit, Grade.INFEASIBLE: credit}

    def apply(self, change: RecordedChange) -> None:
        self._probe.set(change.slot, change.new)
        self.done.append(change)
        if change.matters:
            self._matters_at = max(self._matters_at, change.time)

    def settle(self, landed: list[Step], queued: list[Step]) -> None:
        """Apply some steps, in the order in which their bindings landed or that in which their pods were queued."""
        if queued == landed:
            self._play(landed, reorder=True)
        elif self._play_better(landed, queued) is queued:
            for step, other in zip(queued, landed, strict=True):
                if step is not other and isinstance(step, Binding) and step.verdict and not step.verdict.allowance:
                    step.verdict = step.verdict._replace(allowance="reordered")

    def _play_better(self, landed: list[Step], queued: list[Step]) -> list[Step]:
        faults, mark = [], len(self.done)
        for order in (queued, landed):
            self._play(order, reorder=False)
            grades = [step.verdict.grade for step in order if isinstance(step, Binding) and step.verdict]
            if not any(grades) or (self._credit[Grade.LOWER] <= 0 and Grade.INFEASIBLE not in grades):
                return order
            faults.append((grades.count(Grade.INFEASIBLE), grades.count(Grade.LOWER)))
            self._take_back_to(mark)
        order = queued if faults[0] < faults[1] else landed
        self._play(order, reorder=True)
        return order

    def _play(self, steps: list[Step], *, reorder: bool) -> None:
        self._ahead.extendleft(reversed(steps))
        for _ in steps:
            step = self._ahead.popleft()
            if isinstance(step, RecordedChange):
                self.apply(step)
            elif step.verdict is None and step.bound is not None:
                self._check(step, reorder=reorder)

    def _check(self, binding: Binding, *, reorder: bool) -> None:
        before, verdict = self._probe.work, self._grade(binding)
        self.unsearched.discard(binding)
        for kind in self._credit:
            self._credit[kind] += _CREDIT_PER_BINDING
        if grade := verdict.grade:
            if self._credit[grade] <= 0:
                self.unsearched.add(binding)
            else:
                verdict = self._search(binding, verdict, reorder=reorder)
                self._credit[grade] += before - self._probe.work + _CREDIT_PER_SUCCESS * (verdict.grade < grade)
        if binding.verdict is None:
            self._place(binding, verdict)

    def _search(self, binding: Binding, verdict: GradedBinding, *, reorder: bool) -> GradedBinding:
        verdict = self._seen_early(binding, self._not_yet_seen(binding, verdict))
        for goal in (Grade.BEST, Grade.LOWER) if reorder else ():
            if verdict.grade > goal and (self._decide_later(binding, goal) or self._decide_sooner(binding, goal)):
                assert binding.verdict is not None
                return binding.verdict
        return verdict

    def _grade(self, binding: Binding, allowance: str = "") -> GradedBinding:
        answer, row = self._probe.ask(binding.number, binding.pod), self._probe.nodes.rows.get(binding.node, -1)
        choice = len(answer.best) < len(answer.feasible)
        if row in answer.best:
            return GradedBinding(Grade.BEST, allowance, choice)
        if row not in answer.feasible:
            return GradedBinding(Grade.INFEASIBLE, allowance, choice, answer.finding(binding.node))
        if nomination_of(binding.pod) == binding.node:
            return GradedBinding(Grade.BEST, allowance or "nominated", False)
        if self._sampling.explains(binding, row, answer, may_ask=self._credit[Grade.LOWER] > 0):
            return GradedBinding(Grade.BEST, allowance or "sampled", choice)
        return GradedBinding(Grade.LOWER, allowance, choice, answer.finding(binding.node))

    def _not_yet_seen(self, binding: Binding, verdict: GradedBinding) -> GradedBinding:
        """The scheduler decided before the latest changes, or its cache was behind them."""
        if self._matters_at < binding.earliest:
            return verdict
        recent = takewhile(lambda step: step.time >= binding.earliest - LAG, reversed(self.done))
        changes = [
            step
            for step in islice(recent, 10 * _STEPS_NEAR)
            if isinstance(step, RecordedChange)
            and step.matters
            and step.time >= binding.earliest
            and not _is_own(step, binding)
        ]
        since_ready = sum(change.time >= binding.ready for change in changes)
        return self._on_other_states(binding, verdict, changes, backwards=True, also_after=since_ready)

    def _seen_early(self, binding: Binding, verdict: GradedBinding) -> GradedBinding:
        """Each kind reaches the recorder on its own connection, and a nomination holds before it is written."""
        changes = [
            step
            for step in self._until(binding.time + LAG)
            if isinstance(step, RecordedChange)
            and step.matters
            and step.slot[0] != BOUND
            and not _is_own(step, binding)
        ]
        return self._on_other_states(binding, verdict, changes, backwards=False)

    def _on_other_states(
        self,
        binding: Binding,
        verdict: GradedBinding,
        changes: Sequence[RecordedChange],
        *,
        backwards: bool,
        also_after: int = 0,
    ) -> GradedBinding:
        count = 0
        while verdict.grade and count < len(changes):
            change = changes[count]
            self._probe.set(change.slot, change.old if backwards else change.new)
            count += 1
            if count <= _STATES_ONE_BY_ONE or count.bit_count() == 1 or count in (also_after, len(changes)):
                other = self._grade(binding, "stale")
                verdict = other if other.grade < verdict.grade else verdict
        for change in reversed(changes[:count]):
            self._probe.set(change.slot, change.new if backwards else change.old)
        return verdict

    def _decide_later(self, binding: Binding, goal: Grade) -> bool:
        """Let bindings that landed after this one come before it, as long as each reaches the goal too."""
        mark = len(self.done)
        soon = (step for step in self._until(binding.time + STALL) if isinstance(step, Binding))
        others = (
            each for each in soon if each.bound is not None and each.verdict is None and each.may_precede(binding)
        )
        for other in sorted(islice(others, _OVERTAKERS), key=lambda other: (-other.priority, other.number)):
            if (theirs := self._grade(other)).grade <= goal:
                self._place(other, theirs)
                if (own := self._grade(binding, "reordered")).grade <= goal:
                    self._place(binding, own)
                    return True
        self._take_back_to(mark)
        return False

    def _decide_sooner(self, binding: Binding, goal: Grade) -> bool:
        """Put it before the latest bindings, if none of them is the worse for it."""
        recent = takewhile(lambda step: step.time >= binding.time - STALL, islice(reversed(self.done), _STEPS_NEAR))
        others = takewhile(binding.may_precede, (step for step in recent if isinstance(step, Binding)))
        passed: list[tuple[Binding, GradedBinding]] = []
        for other in islice(others, _OVERTAKEN):
            assert other.verdict is not None
            passed.insert(0, (other, other.verdict))
            self._probe.unplace(other)
            if (own := self._grade(binding, "reordered")).grade <= goal and self._holds_before(binding, passed, goal):
                binding.verdict = own
                self.done.append(binding)
                return True
        for other, _ in passed:
            self._probe.place(other)
        return False

    def _holds_before(self, binding: Binding, passed: list[tuple[Binding, GradedBinding]], goal: Grade) -> bool:
        """If so all are placed, with their new verdicts; if not, none is."""
        self._probe.place(binding)
        verdicts: list[GradedBinding] = []
        for other, before in passed:
            verdict = self._grade(other, before.allowance)
            if verdict.grade > max(before.grade, goal):
                for placed, _ in passed[: len(verdicts)]:
                    self._probe.unplace(placed)
                self._probe.unplace(binding)
                return False
            verdicts.append(verdict)
            self._probe.place(other)
        for (other, _), verdict in zip(passed, verdicts, strict=True):
            other.verdict = verdict
        return True

    def _until(self, time: int) -> Iterator[Step]:
        return takewhile(lambda step: step.time <= time, islice(self._ahead, _STEPS_NEAR))

    def _place(self, binding: Binding, verdict: GradedBinding) -> None:
        binding.verdict = verdict
        self._probe.place(binding)
        self.done.append(binding)

    def _take_back_to(self, length: int) -> None:
        while len(self.done) > length:
            step = self.done.pop()
            if isinstance(step, RecordedChange):
                self._probe.set(step.slot, step.old)
            else:
                step.verdict = None
                self._probe.unplace(step)


def _is_own(change: RecordedChange, binding: Binding) -> bool:
    return change.slot[1] == binding.number
