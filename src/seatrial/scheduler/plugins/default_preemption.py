from collections import Counter

import numpy as np

from seatrial.draws import Draws
from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.pods import is_preemption_victim
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.queries import BelowPriority
from seatrial.scheduler.framework.filtering import (
    Extenders,
    Filtering,
    PostFilterPlugin,
    PreemptionCandidate,
    attribute,
    count_reasons,
    unavailable_message,
)
from seatrial.scheduler.framework.interface import ExtenderError, PostFilterResult
from seatrial.scheduler.plugins.victims import Budgets, VictimSearch, cost_of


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
