"""The filter stage of one cycle: which nodes refuse a pod, and why."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from seatrial.scheduler.arrays import Mask
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.views import DryRunView, NodeView, has_other_nominees
from seatrial.scheduler.framework.interface import FilterStatus, FrameworkPlugin, Reason, UnschedulableError

if TYPE_CHECKING:
    from seatrial.scheduler.extenders.calls import ExtenderCalls

PluginStatuses = tuple[FrameworkPlugin, Sequence[FilterStatus]]


class Rejection(NamedTuple):
    """The nodes that are reported with one reason."""

    plugin: str
    reason: Reason
    nodes: Mask


class Filters:
    """A profile's pre-filter and filter plugins."""

    def __init__(
        self, cache: Cache, pre_filters: Sequence[FrameworkPlugin], filters: Sequence[FrameworkPlugin]
    ) -> None:
        self.cache = cache
        self.whole_cluster = NodeView(cache)
        self.pre_filters = pre_filters
        self.filters = filters
        self.stepwise = any(plugin.opaque for plugin in filters)
        # A filter whose pre-filter is switched off still needs its state.
        self.preparers = [*pre_filters, *(plugin for plugin in filters if plugin not in pre_filters)]


class Filtering:
    extenders: "ExtenderCalls | None" = None

    def __init__(self, filters: Filters, pod: PodInfo) -> None:
        self._filters = filters
        self.pod = pod
        self.states: dict[FrameworkPlugin, Any] = {}
        self.named: frozenset[str] | None = None
        """The only nodes to look at, if a pre-filter plugin named any."""
        self.narrowed_by: tuple[str, ...] = ()
        self.stopped_by: tuple[str, str] | None = None
        """The plugin and message of a pre-filter that refused the pod outright."""
        self._prepare()
        states = self.states
        self._active = [] if self.stopped_by else [(each, states[each]) for each in filters.filters if each in states]
        self._rulings = self._rule(filters.whole_cluster)
        if has_other_nominees(pod, filters.cache):
            self._rulings[:0] = self._rulings_with_nominees()

    def refused(self) -> Mask | None:
        """Per row; None if no node is refused."""
        return union(self._rulings)

    def try_out(self, trial: DryRunView) -> list[PluginStatuses]:
        """A node must pass both with its nominated pods and without them, since they may never come."""
        trial.with_nominees = trial.nominees is not None
        rulings = self._rule(trial)
        if trial.with_nominees:
            trial.with_nominees = False
            rulings += self._rule(trial)
        return rulings

    def was_prepared(self, plugin: FrameworkPlugin) -> bool:
        """Whether the plugin's pre-filter had its turn."""
        names = [each.name for each in self._filters.pre_filters]
        if plugin.name not in names:
            return False
        return self.stopped_by is None or self.stopped_by[0] in names[names.index(plugin.name) :]

    @cached_property
    def refusals(self) -> list[Rejection]:
        """Each refused node under the first plugin, or else extender, that refuses it."""
        refusals = self._by_plugins()
        return [*refusals, *self.extenders.refusals] if self.extenders else refusals

    def _by_plugins(self) -> list[Rejection]:
        nodes = self._filters.cache.nodes
        if self.stopped_by:
            return [Rejection(self.stopped_by[0], Reason(self.stopped_by[1], False), nodes.present)]
        if self.named is None:
            return attribute(self._rulings, nodes.present)
        asked = np.zeros(nodes.size, np.bool_)
        asked[[nodes.rows[name] for name in self.named if name in nodes.rows]] = True
        if self.pod.nominated_row != NOWHERE:
            asked[self.pod.nominated_row] = True
        unnamed = Reason(f"node(s) didn't satisfy plugin(s) [{' '.join(self.narrowed_by)}]", False)
        refusals = attribute(self._rulings, asked & nodes.present)
        left_out = nodes.present & ~asked
        return [*refusals, Rejection(self.narrowed_by[0], unnamed, left_out)] if left_out.any() else refusals

    @cached_property
    def curable(self) -> Mask:
        """The rows where preemption may help."""
        incurable = {plugin.name: plugin.incurable(state) for plugin, state in self._active}
        curable = np.zeros(self._filters.cache.nodes.size, np.bool_)
        for plugin, reason, nodes in self.refusals:
            if reason.curable:
                beyond_help = incurable.get(plugin)
                curable |= nodes if beyond_help is None else nodes > beyond_help
        return curable

    def _prepare(self) -> None:
        pod = self.pod
        try:
            for plugin in self._filters.preparers:
                state = plugin.pre_filter(pod)
                if state is not None:
                    self.states[plugin] = state
                    names = plugin.node_names(state)
                    if names is not None and plugin in self._filters.pre_filters:
                        self._narrow(plugin, names)
        except UnschedulableError as error:
            self.stopped_by = (plugin.name, str(error))

    def _narrow(self, plugin: FrameworkPlugin, names: frozenset[str]) -> None:
        if not names:
            raise UnschedulableError(plugin.no_names_message)
        self.narrowed_by = tuple(sorted((*self.narrowed_by, plugin.name)))
        self.named = names if self.named is None else self.named & names
        if not self.named:
            raise UnschedulableError(f"node(s) didn't satisfy plugin(s) [{' '.join(self.narrowed_by)}] simultaneously")

    def _rule(self, view: NodeView) -> list[PluginStatuses]:
        if not self._filters.stepwise:
            return [(plugin, plugin.filter(state, view)) for plugin, state in self._active]
        rulings: list[PluginStatuses] = []
        for plugin, state in self._active:
            rulings.append((plugin, plugin.filter_rest(state, view, union(rulings) if plugin.opaque else None)))
        return rulings

    def _rulings_with_nominees(self) -> list[PluginStatuses]:
        cache = self._filters.cache
        rows = np.fromiter(cache.nominees.on_row, np.intp)
        trial = DryRunView(cache, rows, self.pod)
        if trial.nominees is None:
            return []
        trial.with_nominees = True

        def on_all_rows(refused: Mask) -> Mask:
            mask = np.zeros(cache.nodes.size, np.bool_)
            mask[rows] = refused
            return mask

        return [(plugin, [(on_all_rows(mask), why) for mask, why in vetoes]) for plugin, vetoes in self._rule(trial)]


def union(rulings: Sequence[PluginStatuses]) -> Mask | None:
    refused = None
    for _, vetoes in rulings:
        for mask, _ in vetoes:
            refused = mask if refused is None else refused | mask
    return refused


def attribute(rulings: Sequence[PluginStatuses], among: Mask) -> list[Rejection]:
    refusals = []
    for plugin, vetoes in rulings:
        before_plugin = among
        for mask, reason in vetoes:
            nodes = mask & (before_plugin if plugin.reports_all_reasons else among)
            if np.count_nonzero(nodes):
                refusals.append(Rejection(plugin.name, reason, nodes))
                among = among > nodes
    return refusals


def count_reasons(refusals: Sequence[Rejection]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for refusal in refusals:
        counts[refusal.reason.text] += int(np.count_nonzero(refusal.nodes))
    return counts


def unavailable_message(node_count: int, reasons: Mapping[str, int]) -> str:
    """kube-scheduler's text. It sorts the counts as strings, so 10 comes before 9."""
    parts = sorted(f"{count} {reason}" for reason, count in reasons.items() if count and reason)
    return f"0/{node_count} nodes are available:" + (f" {', '.join(parts)}." if parts else "")
