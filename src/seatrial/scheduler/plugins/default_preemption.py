"""Mirrors pkg/scheduler/framework/plugins/defaultpreemption/default_preemption.go, for many nodes at once."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from seatrial.base.draws import Draws
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.pods import is_preemption_victim
from seatrial.kube.selectors import Selector, label_selector, matches
from seatrial.scheduler.arrays import Ints, Mask, Rows, least
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.pod_matrix import NOT_STARTED, PodMatrix, start_of
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.cache.signature import PodSignature
from seatrial.scheduler.cache.views import DryRunView
from seatrial.scheduler.framework.filtering import (
    Extenders,
    Filtering,
    PluginStatuses,
    PostFilterPlugin,
    PreemptionCandidate,
    attribute,
    count_reasons,
    unavailable_message,
    union,
)
from seatrial.scheduler.framework.interface import ExtenderError, PostFilterResult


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
        """The nodes on which the pod fits after preemption."""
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


class DefaultPreemption(PostFilterPlugin):
    def __init__(self, cache: Cache, args: Obj) -> None:
        super().__init__(cache, args)
        self._percentage: int = args["minCandidateNodesPercentage"]
        self._absolute: int = args["minCandidateNodesAbsolute"]
        self._budgets = Budgets(cache)
        self._offsets = Draws(cache.seed, "preemption offset")
        self._ties = Draws(cache.seed, "preemption node")

    def post_filter(self, pod: PodInfo, filtering: Filtering) -> PostFilterResult:
        if not pod.signature.may_preempt:
            return PostFilterResult("preemption: not eligible due to preemptionPolicy=Never.")
        resolvable = filtering.resolvable
        if self._awaits_victims(pod, resolvable):
            return PostFilterResult("preemption: not eligible due to a terminating pod on the nominated node.")
        potential = resolvable.nonzero()[0]
        # Upstream visits these nodes in a random order.
        offset = self._offsets.below(len(potential), self.cache.draw_number(pod.arrival))
        rows = np.concatenate((potential[offset:], potential[:offset]))
        rows = rows[self.cache.pod_counts.matching(BelowPriority(pod.signature.priority)).counts.take(rows) > 0]
        wanted = min(max(len(potential) * self._percentage // 100, self._absolute, 1), len(potential))
        search = self._search(pod, filtering, rows, wanted) if len(rows) else None
        if search is not None and search.helps.any():
            if filtering.extenders and filtering.extenders.serving("preempt"):
                candidates = {
                    self.nodes.names[rows[position]]: PreemptionCandidate(
                        search.victims(position), search.violations(position)
                    )
                    for position in search.candidates(wanted).tolist()
                }
                return self._agreed(pod, candidates, filtering.extenders)
            best = search.cheapest(wanted)
            position = best.item(self._ties.below(len(best), self.cache.draw_number(pod.arrival)))
            return PostFilterResult(final=True, node=self.nodes.names[rows[position]], victims=search.victims(position))
        rejections = attribute(search.statuses_when_cleared, np.ones(len(rows), np.bool_)) if search else []
        reasons = count_reasons(rejections) + Counter(
            {
                "No preemption victims found for incoming pod": len(potential) - len(rows),
                "Preemption is not helpful for scheduling": len(self.nodes.order) - len(potential),
            }
        )
        message = f"preemption: {unavailable_message(len(self.nodes.order), reasons)}"
        return PostFilterResult(message, node="", unschedulable_plugins=[rejection.plugin for rejection in rejections])

    def _agreed(
        self, pod: PodInfo, candidates: dict[str, PreemptionCandidate], extenders: Extenders
    ) -> PostFilterResult:
        unschedulable_plugins = [extender.name for extender in extenders.serving("preempt")]
        try:
            candidates = extenders.preempt(candidates)
        except ExtenderError as error:
            return PostFilterResult(f"preemption: {error}", final=True, unschedulable_plugins=unschedulable_plugins)
        if not candidates:
            return PostFilterResult(
                "preemption: no candidate node for preemption", unschedulable_plugins=unschedulable_plugins
            )
        costs = {node: cost_of(candidate) for node, candidate in candidates.items()}
        least = min(costs.values())
        best = sorted(node for node, cost in costs.items() if cost == least)
        node = best[self._ties.below(len(best), self.cache.draw_number(pod.arrival))]
        return PostFilterResult(final=True, node=node, victims=candidates[node].victims)

    def _awaits_victims(self, pod: PodInfo, resolvable: Mask) -> bool:
        if pod.nominated_row == NOWHERE or not resolvable[pod.nominated_row]:
            return False
        return any(
            other.signature.terminating
            and other.signature.priority < pod.signature.priority
            and is_preemption_victim(other.obj)
            for other in self.cache.assigned_pods.on_row.get(pod.nominated_row, EMPTY).values()
        )

    def _search(self, pod: PodInfo, filtering: Filtering, rows: Rows, wanted: int) -> VictimSearch:
        """Try a longer and longer run of the rows, until it holds enough candidates."""
        length = 2 * wanted
        while True:
            search = VictimSearch(self.cache, self._budgets, pod, filtering, rows[:length])
            if length >= len(rows) or search.stop(wanted) is not None:
                return search
            length *= 4
