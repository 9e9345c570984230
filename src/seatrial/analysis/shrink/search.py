"""Delta debugging in stages: time, history, objects, events, fields. `best` always shows the symptom."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from seatrial.analysis.shrink import fields
from seatrial.analysis.shrink.case import Case, CaseEvent, ObjectSpan
from seatrial.analysis.shrink.runs import ReusedScheduler, Runs
from seatrial.analysis.shrink.snapshots import crowds, merged, pod_limit, snapshots, without_slots
from seatrial.analysis.shrink.symptom import Simulated, Symptom, SymptomResult

Unit = TypeVar("Unit")
Report = Callable[[str, int, Case], None]
"""Told the stage, the runs so far and the best case, after each run."""
REHEARSAL_RUNS = 2000
_FEW_NODES = 16
_SMALL_ENOUGH = 10
_KEPT_APART = 2
"""A node's largest pods are merged with its others only if the result is not small enough without that."""


class OutOfRunsError(Exception):
    pass


class Search:
    def __init__(
        self, case: Case, symptom: Symptom, first: SymptomResult, runs: Runs, limit: int, report: Report
    ) -> None:
        self.best = case
        self.first = first
        self.seen = first
        """What the run of `best` showed."""
        self.merged: dict[ObjectSpan, int] = {}
        """Pods that stand for several, and for how many."""
        self.pod_limits: dict[ObjectSpan, int] = {}
        """What the limit of pods was, for nodes where it may have been lowered."""
        self._symptom = symptom
        self._runs = runs
        self._limit = limit
        self._report = report
        self._stage = ""
        self._is_snapshot = False
        self._one_by_one = False
        """After the first round nearly everything is needed, so halving would only add runs."""
        self._failed: set[bytes] = set()

    def run(self) -> None:
        if self.first.may_be_outdated:
            self._ask_afresh()
        if not (self._take_snapshot() or (self._loosen() and self._take_snapshot())):
            self._cut_time()
            self._collapse_history()
        self.first.state = None
        if self._runs.plan.backend and self._symptom.is_about_placement and (self._rehearse() or self._ask()):
            return
        self._reduce_all()

    def _reduce_all(self) -> None:
        self._merge_crowds()
        while True:
            before = self.best.identity
            self._drop_objects()
            if self._has_history():
                self._drop_events()
                self._collapse_small_history()
            self._merge_crowds()
            self._drop_fields()
            for apart in (1, 0):
                if len(self.best.firsts) > _SMALL_ENOUGH:
                    self._merge_crowds(apart)
            if self.best.identity == before:
                return
            self._one_by_one = True

    def attempt(self, case: Case | None) -> bool:
        """Make it the best, if it shows the symptom for the same reason."""
        if case is None or not case.lines or (identity := case.identity) in self._failed:
            return False
        if identity == self.best.identity:
            return True
        seen = self._run(case)
        if self.first.is_repeated_by(seen):
            self.best, self.seen = case, seen
        else:
            self._failed.add(identity)
        self._report(self._stage, self._runs.count, self.best)
        return self.best is case

    def _run(self, case: Case, *, with_state: bool = False) -> SymptomResult:
        if self._runs.count >= self._limit:
            raise OutOfRunsError
        return self._runs.of_case(self._symptom, case, with_state=with_state)

    def _reduce(self, units: Sequence[Unit], without: Callable[[Sequence[Unit]], Case | None]) -> None:
        """Take out all the units, or else each half in turn, and so on."""
        parts = [[unit] for unit in units] if self._one_by_one else [units] if units else []
        while parts:
            part = parts.pop()
            if not self.attempt(without(part)) and len(part) > 1:
                parts += [part[: len(part) // 2], part[len(part) // 2 :]]

    def _subject(self) -> str | None:
        """The key of the symptom's pod in the best case."""
        return self.first.key if self._is_snapshot else self.first.pod

    def _has_history(self) -> bool:
        return any(line.time > self.best.start or line.action != "Add" for line in self.best.lines)

    def _ask_afresh(self) -> None:
        """A scheduler that is given the present state tells the present reasons."""
        whole = next(snapshots(self.best, self.first, guessing=False))
        if not (seen := self._run(whole, with_state=True)).missing:
            self.best, self.first, self.seen = whole, seen, seen

    def _take_snapshot(self) -> bool:
        """Removing pods moves every later random draw. In a snapshot the other pods are bound, and draw nothing."""
        self._stage = "snapshot"
        self._is_snapshot = any(map(self.attempt, snapshots(self.best, self.first)))
        return self._is_snapshot

    def _loosen(self) -> bool:
        """Ask less of a candidate, if even the unchanged case would not pass."""
        loose = self.first.loosened()
        if loose is self.first or self.first.is_repeated_by(self._run(self.best)):
            return False
        self.first = loose
        self._failed.clear()
        return True

    def _cut_time(self) -> None:
        self._stage = "time"
        if self.first.time is not None:
            self.attempt(self.best.cut_after(self.first.time))
        else:
            times = sorted({line.time for line in self.best.lines})
            low, high = 0, len(times) - 1
            while low < high:
                middle = (low + high) // 2
                low, high = (low, middle) if self.attempt(self.best.cut_after(times[middle])) else (middle + 1, high)
        self.attempt(replace(self.best, until=None))

    def _collapse_history(self) -> None:
        """Open with the recorded state at the end, or else just before the pod came."""
        self._stage = "history"
        case = self.best
        came = [first.time - 1 for span, first in case.firsts.items() if span[:2] == ("Pod", self.first.pod)]
        for time in (case.lines[-1].time, *came[-1:]):
            if time > case.start and self.attempt(case.opening_at(time)):
                return

    def _collapse_small_history(self) -> None:
        self._collapse_history()
        if self._has_history():
            self._stage = "history"
            self.attempt(replace(self.best, start=self.best.lines[0].time))
        self.attempt(replace(self.best, until=None))

    def _rehearse(self) -> bool:
        """Shrink with the built-in scheduler, whose runs cost nothing, and ask the real one only about the result."""
        plan = replace(self._runs.plan, backend=None, skip_unknown_plugins=True)
        runs = Runs(plan, self._runs.folder)
        first = runs.of_case(self._symptom, self.best, with_state=True)
        if first.time is None:
            return False
        rehearsal = Search(self.best, self._symptom, first, runs, REHEARSAL_RUNS, lambda *_: None)
        try:
            rehearsal.run()
        except OutOfRunsError:
            return False
        return self._confirm(rehearsal)

    def _ask(self) -> bool:
        """Shrink with one real scheduler that is kept running, and make a fresh run only of the result."""
        if not (self._is_snapshot and self.first.key):
            return False
        with closing(ReusedScheduler(self._runs, self.first.key, {span.kind for span in self.best.firsts})) as reused:
            if not self.first.is_repeated_by(reused.of_case(self._symptom, self.best)):
                return False

            def report(stage: str, _: int, best: Case) -> None:
                self._report(f"rehearsal of {stage}", self._runs.count, best)

            rehearsal = Search(self.best, self._symptom, self.first, reused, REHEARSAL_RUNS, report)
            rehearsal._is_snapshot = True
            try:
                rehearsal._reduce_all()
            except OutOfRunsError:
                return False
        return self._confirm(rehearsal)

    def _confirm(self, rehearsal: "Search") -> bool:
        self._stage = "rehearsal"
        if not self.attempt(rehearsal.best):
            return False
        self.merged, self.pod_limits = rehearsal.merged, rehearsal.pod_limits
        return True

    def _merge_crowds(self, apart: int = _KEPT_APART) -> None:
        """A node that is full of small pods needs nearly all of them, which tells no more than their sum."""
        nodes = sum(span.kind == "Node" for span in self.best.firsts)
        if not self._symptom.is_about_placement or nodes > _FEW_NODES:
            return
        self._stage = "objects"
        for crowd in list(crowds(self.best, apart + 2)):
            small = crowd[apart:]
            if not self.attempt(self.best.without({line.span for line in small})):
                count = sum(self.merged.get(line.span, 1) for line in small)
                if self.attempt(merged(self.best, small)):
                    self.merged |= {line.span: count for line in small}
                else:
                    self._lower_pod_limit(crowd, crowd[max(apart, 1) :])

    def _lower_pod_limit(self, crowd: list[CaseEvent], spare: list[CaseEvent]) -> None:
        """A node that has all the pods it may take is as full with fewer of both."""
        node = next((span for span in self.best.firsts if span[:2] == ("Node", crowd[0].node)), None)
        if node and len(crowd) >= (limit := pod_limit(self.best, node)):
            self.pod_limits.setdefault(node, limit)
            self._reduce(spare, lambda part: without_slots(self.best, node, part))

    def _drop_objects(self) -> None:
        self._stage = "objects"
        self._drop_groups(lambda line: line.span.kind if line.span.kind in ("Node", "Pod") else "")
        self._drop_groups(lambda line: line.span.kind)
        self._drop_groups(lambda line: line.span if line.span.kind == "Node" else None)
        self._merge_crowds()
        self._drop_groups(lambda line: (line.span.kind, line.owner) if line.owner else None)
        self._drop_groups(lambda line: line.span)
        if not isinstance(self._symptom, Simulated):  # The user's check may do without the node of a bound pod.
            nodes = [span for span in self.best.firsts if span.kind == "Node"]
            self._reduce(nodes, lambda part: self.best.without(set(part), with_pods=False))

    def _drop_groups(self, group_of: Callable[[CaseEvent], object]) -> None:
        groups: dict[object, list[ObjectSpan]] = {}
        for span, first in sorted(self.best.firsts.items(), key=lambda each: each[0].kind):
            is_named = span[:2] in (("Pod", self._subject()), ("Node", self.first.node))
            if not is_named and (group := group_of(first)) is not None:
                groups.setdefault(group, []).append(span)
        self._reduce(list(groups.values()), lambda part: self.best.without({span for each in part for span in each}))

    def _drop_events(self) -> None:
        self._stage = "events"

        def without(part: Sequence[CaseEvent]) -> Case:
            gone = set(part)
            return self.best.with_lines(line for line in self.best.lines if line not in gone)

        self._reduce([line for line in self.best.lines if line is not self.best.firsts[line.span]], without)
        # Without its Add, an object begins as its first Update shows it.
        updated = {line.span for line in self.best.lines if line.action == "Update"}
        self._reduce([first for span, first in self.best.firsts.items() if span in updated], without)

    def _drop_fields(self) -> None:
        self._stage = "fields"
        pod = self._subject() if self._symptom.is_about_placement else None
        self.attempt(fields.without_unread(self.best))
        self.attempt(fields.without_fields(self.best, fields.seldom_matter(fields.removable(self.best, pod))))
        self._reduce(fields.removable(self.best, pod), lambda part: fields.without_fields(self.best, part))
