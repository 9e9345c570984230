"""Which nodes refuse a pod, and why. Mirrors the filter stages of pkg/scheduler/framework/runtime/framework.go."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from seatrial.kube.objects import Obj
from seatrial.scheduler.arrays import Ints, Mask, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.cache.views import DryRunView, NodeView, has_other_nominated_pods
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    FrameworkPlugin,
    PostFilterResult,
    Reason,
    UnschedulableError,
    overriding,
)

PluginStatuses = tuple[FrameworkPlugin, Sequence[FilterStatus]]


class Rejection(NamedTuple):
    """The nodes that are reported with one reason."""

    plugin: str
    reason: Reason
    nodes: Mask


class PreemptionCandidate(NamedTuple):
    """One node's victims, and how many of them a disruption budget protects."""

    victims: list[PodInfo]
    violations: int


class Extenders(Protocol):
    """The calls to the extenders in one cycle."""

    calls: list[tuple[str, str, Obj]]
    """Each one's extender, verb and answer. That of a failed call has `error`, and whether it was `ignored`."""
    rejections: list[Rejection]
    looks_at_nodes: bool

    def serving(self, verb: str) -> Sequence[FrameworkPlugin]: ...
    def filter(self, rows: Rows) -> Rows: ...
    def prioritize(self, rows: Rows) -> list[tuple[str, int, Ints]]: ...
    def preempt(self, candidates: dict[str, PreemptionCandidate]) -> dict[str, PreemptionCandidate]: ...
    def bind(self, row: int) -> None: ...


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
        self.preparers = overriding(dict.fromkeys((*pre_filters, *filters)), "pre_filter")


class Filtering:
    extenders: Extenders | None = None

    def __init__(self, filters: Filters, pod: PodInfo) -> None:
        self._filters = filters
        self.pod = pod
        self._nominated_row = pod.nominated_row
        self.states: dict[FrameworkPlugin, Any] = {}
        self.named: frozenset[str] | None = None
        """The only nodes to look at, if a pre-filter plugin named any."""
        self.narrowed_by: tuple[str, ...] = ()
        self.stopped_by: tuple[str, str] | None = None
        """The plugin and message of a pre-filter that refused the pod outright."""
        self._prepare()
        states = self.states
        self._active = [] if self.stopped_by else [(each, states[each]) for each in filters.filters if each in states]
        self._statuses = self._run_filters(filters.whole_cluster)
        if has_other_nominated_pods(pod, filters.cache):
            self._statuses[:0] = self._statuses_with_nominated()

    def refused(self) -> Mask | None:
        """Per row; None if no node is refused."""
        return union(self._statuses)

    def dry_run(self, dry_run: DryRunView) -> list[PluginStatuses]:
        """A node must pass both with its nominated pods and without them, since they may never come."""
        dry_run.with_nominated = dry_run.nominated_pods is not None
        by_plugin = self._run_filters(dry_run)
        if dry_run.with_nominated:
            dry_run.with_nominated = False
            by_plugin += self._run_filters(dry_run)
        return by_plugin

    def was_prepared(self, plugin: FrameworkPlugin) -> bool:
        """Whether the plugin's pre-filter had its turn."""
        names = [each.name for each in self._filters.pre_filters]
        if plugin.name not in names:
            return False
        return self.stopped_by is None or self.stopped_by[0] in names[names.index(plugin.name) :]

    @cached_property
    def rejections(self) -> list[Rejection]:
        """Each refused node under the first plugin, or else extender, that refuses it."""
        rejections = self._by_plugins()
        return [*rejections, *self.extenders.rejections] if self.extenders else rejections

    def _by_plugins(self) -> list[Rejection]:
        nodes = self._filters.cache.nodes
        if self.stopped_by:
            return [Rejection(self.stopped_by[0], Reason(self.stopped_by[1], False), nodes.present)]
        if self.named is None:
            return attribute(self._statuses, nodes.present)
        asked = np.zeros(nodes.size, np.bool_)
        asked[[nodes.rows[name] for name in self.named if name in nodes.rows]] = True
        if self._nominated_row != NOWHERE:
            asked[self._nominated_row] = True
        unnamed = Reason(f"node(s) didn't satisfy plugin(s) [{' '.join(self.narrowed_by)}]", False)
        rejections = attribute(self._statuses, asked & nodes.present)
        left_out = nodes.present & ~asked
        return [*rejections, Rejection(self.narrowed_by[0], unnamed, left_out)] if left_out.any() else rejections

    @cached_property
    def resolvable(self) -> Mask:
        """The rows where preemption may help."""
        unresolvable = {plugin.name: plugin.unresolvable(state) for plugin, state in self._active}
        resolvable = np.zeros(self._filters.cache.nodes.size, np.bool_)
        for plugin, reason, nodes in self.rejections:
            if reason.resolvable:
                beyond_help = unresolvable.get(plugin)
                resolvable |= nodes if beyond_help is None else nodes > beyond_help
        return resolvable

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

    def _run_filters(self, view: NodeView) -> list[PluginStatuses]:
        if not self._filters.stepwise:
            return [(plugin, plugin.filter(state, view)) for plugin, state in self._active]
        by_plugin: list[PluginStatuses] = []
        for plugin, state in self._active:
            by_plugin.append((plugin, plugin.filter_rest(state, view, union(by_plugin) if plugin.opaque else None)))
        return by_plugin

    def _statuses_with_nominated(self) -> list[PluginStatuses]:
        cache = self._filters.cache
        rows = np.fromiter(cache.nominated_pods.on_row, np.intp)
        dry_run = DryRunView(cache, rows, self.pod)
        if dry_run.nominated_pods is None:
            return []
        dry_run.with_nominated = True

        def on_all_rows(refused: Mask) -> Mask:
            mask = np.zeros(cache.nodes.size, np.bool_)
            mask[rows] = refused
            return mask

        return [
            (plugin, [(on_all_rows(mask), why) for mask, why in statuses])
            for plugin, statuses in self._run_filters(dry_run)
        ]


class PostFilterPlugin(FrameworkPlugin):
    def post_filter(self, pod: PodInfo, filtering: Filtering) -> PostFilterResult:
        """What can be done for a pod that fits nowhere."""
        raise NotImplementedError


def union(by_plugin: Sequence[PluginStatuses]) -> Mask | None:
    refused = None
    for _, statuses in by_plugin:
        for mask, _ in statuses:
            refused = mask if refused is None else refused | mask
    return refused


def attribute(by_plugin: Sequence[PluginStatuses], among: Mask) -> list[Rejection]:
    rejections = []
    for plugin, statuses in by_plugin:
        before_plugin = among
        for mask, reason in statuses:
            nodes = mask & (before_plugin if plugin.reports_all_reasons else among)
            if np.count_nonzero(nodes):
                rejections.append(Rejection(plugin.name, reason, nodes))
                among = among > nodes
    return rejections


def count_reasons(rejections: Sequence[Rejection]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for rejection in rejections:
        counts[rejection.reason.text] += int(np.count_nonzero(rejection.nodes))
    return counts


def unavailable_message(node_count: int, reasons: Mapping[str, int]) -> str:
    """kube-scheduler's text. It sorts the counts as strings, so 10 comes before 9."""
    parts = sorted(f"{count} {reason}" for reason, count in reasons.items() if count and reason)
    return f"0/{node_count} nodes are available:" + (f" {', '.join(parts)}." if parts else "")
