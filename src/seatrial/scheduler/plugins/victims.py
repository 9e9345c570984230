"""Whom a pod would have to evict from each of many nodes, found for all of them at once."""

from collections.abc import Iterator

import numpy as np

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.selectors import Selector, label_selector, matches
from seatrial.scheduler.arrays import Ints, Mask, Rows, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.pod_matrix import NOT_STARTED, PodMatrix, start_of
from seatrial.scheduler.cache.signature import PodSignature
from seatrial.scheduler.cache.views import DryRunView
from seatrial.scheduler.framework.filtering import Filtering, PluginStatuses, PreemptionCandidate, union


def cost_of(candidate: PreemptionCandidate) -> tuple[int, ...]:
    """The costs that `VictimSearch.cheapest` compares, for one candidate."""
    victims, violations = candidate
    priorities = [victim.signature.priority for victim in victims]
    started = min(start_of(victim) for victim in victims if victim.signature.priority == max(priorities))
    return violations, priorities[0], sum(priorities) + len(priorities) * 2**31, len(priorities), -started


class Budgets:
    """The disruption budgets, by the pods that they cover."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._selectors: dict[str, dict[str, Selector]] = {}
        cache.watches.add("PodDisruptionBudget", self._on_budget)

    def overdrawn(self, table: PodMatrix, rows: Rows, evicted: Mask) -> Mask | None:
        """The cells whose eviction, after those before them on their node, would exceed a budget."""
        if not self._selectors:
            return None
        pods, index = table.representatives(rows)
        covered: dict[str, list[int]] = {}
        for position, pod in enumerate(pods):
            for key in self._covering(pod.signature) if pod else ():
                covered.setdefault(key, []).append(position)
        overdrawn = np.zeros_like(evicted)
        for key, positions in covered.items():
            status = self._cache.cluster.all("PodDisruptionBudget")[key].get("status", EMPTY)
            charged = np.isin(index, positions) & evicted
            if counted_already := status.get("disruptedPods"):
                cells = table.pods.take(rows, axis=0)[charged]
                charged[charged] = [pod.obj["metadata"]["name"] not in counted_already for pod in cells]
            overdrawn |= charged & (charged.cumsum(axis=1) > status.get("disruptionsAllowed", 0))
        return overdrawn

    def _covering(self, signature: PodSignature) -> Iterator[str]:
        for key, selector in self._selectors.get(signature.namespace, EMPTY).items():
            if selector and signature.labels and matches(selector, signature.labels):
                yield key

    def _on_budget(self, key: str, old: Obj | None, new: Obj | None) -> None:
        in_namespace = self._selectors.setdefault(key.partition("/")[0], {})
        if new is None:
            del in_namespace[key]
        else:
            in_namespace[key] = label_selector(new.get("spec", EMPTY).get("selector"))


class VictimSearch:
    """On each node: remove every pod of lower priority, then put back all that can stay, most important first."""

    def __init__(self, cache: Cache, budgets: Budgets, pod: PodInfo, filtering: Filtering, rows: Rows) -> None:
        table = self._table = cache.assigned_pods
        table.refresh(rows, cache.nodes.size)
        self._rows = rows
        self._priority = table.priority.take(rows, axis=0)
        self._evicted: Mask = (self._priority < pod.signature.priority) & (table.signature.take(rows, axis=0) != 0)
        self._filtering = filtering
        self._dry_run = DryRunView(cache, rows, pod, self._evicted)
        self.statuses_when_cleared = filtering.dry_run(self._dry_run)
        self.helps = ~self._refused(self.statuses_when_cleared)
        """The nodes on which preemption makes room."""
        self._violations: Ints = np.zeros(len(rows), np.int64)
        if self.helps.any():
            self._reprieve_all(budgets.overdrawn(table, rows, self._evicted))

    def stop(self, wanted: int) -> int | None:
        """After how many nodes upstream has enough candidates, one of them within every budget."""
        candidates = self.helps.nonzero()[0]
        within_budget = (self._violations.take(candidates) == 0).nonzero()[0]
        if len(candidates) < wanted or not len(within_budget):
            return None
        return candidates.item(max(wanted - 1, within_budget.item(0))) + 1

    def candidates(self, wanted: int) -> Rows:
        """The positions of the nodes that upstream would choose from."""
        found = self.helps[: self.stop(wanted)].nonzero()[0]
        return found[:wanted] if self._violations.take(found).all() else found

    def violations(self, position: int) -> int:
        return self._violations.item(position)

    def cheapest(self, wanted: int) -> Rows:
        """The positions of the candidates that tie for the least harm."""
        best = self.candidates(wanted)
        # Each row is in order of importance, so its first victim has the highest priority and started earliest.
        first = self._evicted.argmax(axis=1)
        counts = np.count_nonzero(self._evicted, axis=1)
        costs = (
            self._violations,
            self._priority[np.arange(len(first)), first],
            np.einsum("ij,ij->i", self._priority, self._evicted) + counts * 2**31,
            counts,
            NOT_STARTED - self._table.start[self._rows, first],
        )
        for cost in costs:
            among_best = cost.take(best)
            best = best[among_best == least(among_best)]
        return best

    def victims(self, position: int) -> list[PodInfo]:
        victims: list[PodInfo] = self._table.pods[self._rows[position]][self._evicted[position]].tolist()
        return victims

    def _reprieve_all(self, overdrawn: Mask | None) -> None:
        evictable = self._evicted & self.helps[:, None]
        if overdrawn is not None:
            self._reprieve(evictable & overdrawn)
            self._violations = np.count_nonzero(self._evicted & overdrawn, axis=1)
            evictable &= ~overdrawn
        self._reprieve(evictable)
        self.helps &= self._evicted.any(axis=1)

    def _reprieve(self, cells: Mask) -> None:
        for column in np.flatnonzero(cells.any(axis=0)).tolist():
            returning = cells[:, column]
            self._dry_run.evict(column, returning, False)
            self._dry_run.evict(column, returning & self._refused(self._filtering.dry_run(self._dry_run)), True)

    def _refused(self, statuses: list[PluginStatuses]) -> Mask:
        refused = union(statuses)
        return np.zeros(len(self._rows), np.bool_) if refused is None else refused
