"""The cluster on which a scheduler is asked. Steps can be applied to it in any order, and taken back."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from seatrial.analysis.decisions import Entry
from seatrial.analysis.verify.steps import BOUND, Binding, Slot
from seatrial.base.errors import SeatrialError
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.pods import nomination_of
from seatrial.real.scheduler.attempts import Attempt
from seatrial.replay.source_pods import as_successor
from seatrial.run.cluster import SimulatedCluster
from seatrial.scheduler.arrays import Ints, Rows
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.framework.runtime import ScheduleResult
from seatrial.scheduler.plugins.registry import IN_TREE

_ABSOLUTE = ("NodeResourcesFit", "NodeResourcesBalancedAllocation", "ImageLocality")
_ABSENT = {"plugin": None, "reasons": ["there is no such node at that time"]}


class Answer(ABC):
    """What a scheduler makes of one pod on all nodes, from the built-in one or from the log of a real one.

    `feasible` are rows of the nodes. `finding` must be called before the cluster changes.
    """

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


class ProbeCluster:
    """A real scheduler is shown no waiting pod, so that it finds nothing to do but what it is asked."""

    def __init__(self, cluster: SimulatedCluster) -> None:
        self.scheduler = cluster.scheduler
        self.nodes = self.scheduler.cache.nodes
        self.is_real = cluster.external is not None
        self.work = 0
        """Questions asked, in fifths; a change to the cluster costs one fifth."""
        self._clock = cluster.clock
        self._external = cluster.external
        self._store = cluster.store
        self._holds_all = any(name not in IN_TREE for each in self.scheduler.profiles.values() for name in each.plugins)
        """Stock plugins take no notice of a waiting pod unless it is nominated. Others may, to count a gang."""
        self._waiting: dict[int, Obj] = {}
        self._placed: set[int] = set()
        self._unplaced: dict[int, Obj | None] = {}
        """For each pod whose binding is not applied, its latest version on a node, if a change has given one."""
        self._keys: dict[int, str] = {}

    def set(self, slot: Slot, obj: Obj | None) -> None:
        kind, key = slot
        self.work += 1
        if isinstance(key, str):
            self._write(kind, key, obj)
        elif kind == BOUND and key in self._unplaced:
            self._unplaced[key] = obj
        elif kind == BOUND:
            self._write_pod(key, obj)
        elif key not in self._placed:
            self._set_waiting(key, obj)

    def expect(self, binding: Binding) -> None:
        """Must come before any later change to the pod is applied."""
        self._unplaced[binding.number] = binding.bound

    def place(self, binding: Binding) -> None:
        self.work += 1
        self._waiting.pop(binding.number, None)
        self._placed.add(binding.number)
        self._write_pod(binding.number, self._unplaced.pop(binding.number))

    def unplace(self, binding: Binding) -> None:
        key = self._keys.get(binding.number)
        self._unplaced[binding.number] = None if key is None else self._store.get("Pod", key)
        self._placed.remove(binding.number)
        self._set_waiting(binding.number, binding.pod)

    def is_placed(self, number: int) -> bool:
        return number in self._placed

    def at(self, time: int) -> None:
        """For plugins that read the clock."""
        self._clock.move_to(time)

    def ask(self, number: int, pod: Obj) -> Answer:
        """About a pod without a node, on every node, whatever it is nominated to."""
        self.work += 5
        nominated = nomination_of(own := self._waiting.get(number, EMPTY))
        if nominated:
            self._write_pod(number, edited(own, "status", nominatedNodeName=None))
        decision = self.scheduler.ask(self._info(number, pod), everywhere=True, regardless=True)
        if nominated:
            self._write_pod(number, own)
        if decision.is_error and not self.is_real:
            raise SeatrialError(f"the scheduler could not answer for {key_of(pod)}: {decision.message}")
        answer = Decided(self.nodes, decision)
        if self._external is None:
            return answer
        fresh = edited({**pod, "status": {}}, "spec", schedulingGates=None)
        fresh = edited(fresh, "metadata", deletionTimestamp=None, deletionGracePeriodSeconds=None)
        attempt = self._external.ask(fresh)
        if attempt is None:
            raise SeatrialError(f"the scheduler logged no attempt at {key_of(pod)}, so its answers cannot be read")
        return Logged(self.nodes, attempt, answer)

    def ask_from(self, number: int, pod: Obj, start: int) -> Answer:
        """The built-in scheduler's answer on the sample of nodes that begins at this place in their order."""
        self.work += 5
        return Decided(self.nodes, self.scheduler.ask(self._info(number, pod), regardless=True, start=start))

    def _info(self, number: int, pod: Obj) -> PodInfo:
        return PodInfo(key_of(pod), pod, self.scheduler.signatures.of(pod), number)

    def _set_waiting(self, number: int, pod: Obj | None) -> None:
        self._waiting.pop(number, None)
        if pod and not self.is_real and (self._holds_all or nomination_of(pod)):
            self._waiting[number] = pod
        self._write_pod(number, self._waiting.get(number))

    def _write_pod(self, number: int, pod: Obj | None) -> None:
        key = self._keys.pop(number, None)
        if key is not None:
            self._store.delete("Pod", key, 0)
        if pod is None:
            return
        if self._store.get("Pod", key_of(pod)):  # Out of order, a pod can meet its successor of the same name.
            pod = edited(pod, "metadata", name=f"{pod['metadata']['name'][:240]}-{number}")
        self._keys[number] = key_of(pod)
        self._store.create(pod, stored=True)

    def _write(self, kind: str, key: str, obj: Obj | None) -> None:
        if obj is None:
            self._store.delete(kind, key)
        elif current := self._store.get(kind, key):
            self._store.update(current, as_successor(current, obj))
        else:
            self._store.create(obj, stored=True)
