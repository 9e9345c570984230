"""The scheduling cycle, which chooses a node and changes nothing. Mirrors pkg/scheduler/schedule_one.go."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress

import numpy as np

from seatrial.base.draws import Draws
from seatrial.kube.objects import EMPTY
from seatrial.scheduler.arrays import Ints, Mask, Rows, greatest
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import NOWHERE, PodInfo
from seatrial.scheduler.framework.filtering import (
    Extenders,
    Filtering,
    Filters,
    PostFilterPlugin,
    count_reasons,
    unavailable_message,
)
from seatrial.scheduler.framework.interface import ExtenderError, FrameworkPlugin, PostFilterResult, overriding
from seatrial.scheduler.framework.profile import ProfileConfig

_NO_ROWS: Rows = np.zeros(0, np.intp)
_FEWEST_TO_FIND = 100


class ScheduleResult:
    filtering: Filtering | None = None
    """None if the pod was not even tried."""
    profile: "Framework | None" = None
    row = NOWHERE
    looked_at = _NO_ROWS
    feasible = _NO_ROWS
    best = _NO_ROWS
    scores: Sequence[tuple[str, int, Ints | int]] = ()
    """Each plugin's name, weight and scores of the feasible nodes."""
    advance = 0
    """How far the start of the next search moves."""
    message = ""
    unschedulable_plugins: Collection[str] = ()
    """The plugins that refused the pod, whose events may therefore help it."""
    post_filter = PostFilterResult()
    is_error = False
    """An extender failed, so the pod is tried again after its backoff."""
    extenders: Extenders | None = None
    reserved = NOWHERE
    """The chosen row of a pod that was then refused there, or waits there for a permit. `row` is NOWHERE."""
    statuses: Mapping[str, dict[str, str]] = EMPTY
    """What each plugin said at `reserve` and `permit`, if the profile `may_withhold` a node."""
    waits: Mapping[str, int] = EMPTY
    """The timeout of each plugin for whose permit the pod waits."""
    resumed = False
    """It is the end of such a wait, and no cycle of its own."""
    states: Mapping[FrameworkPlugin, object] = {}
    """For `pre_bind`, if it is resumed."""


class Framework:
    """One profile's plugins at their extension points. Those that do nothing at a point are not called there."""

    def __init__(
        self,
        config: ProfileConfig,
        cache: Cache,
        plugins: Mapping[str, FrameworkPlugin],
        call_extenders: Callable[[PodInfo], Extenders] | None = None,
    ) -> None:
        """The extenders are among the `plugins`, since the queue asks them as it asks a plugin."""
        self.config = config
        self.plugins = plugins
        self.call_extenders = call_extenders
        self.opaque = any(plugin.opaque for plugin in plugins.values())
        at = {point: [plugins[name] for name in enabled] for point, enabled in config.plugins.items()}
        self.queue_sort = at["queueSort"][0]
        self.reserve_plugins = at["reserve"]
        self.permit_plugins = at["permit"]
        self.may_withhold = bool(call_extenders or at["permit"] or overriding(at["reserve"], "reserve", "unreserve"))
        """Whether anything can keep a pod from the node that was chosen for it."""
        self.pre_binders = overriding(at["preBind"], "pre_bind")
        self.binders = overriding(at["bind"][:1], "bind")
        self.post_binders = at["postBind"]
        self._pre_enqueuers = overriding(at["preEnqueue"], "pre_enqueue")
        self._filters = Filters(cache, at["preFilter"], at["filter"])
        self._post_filters = [plugin for plugin in at["postFilter"] if isinstance(plugin, PostFilterPlugin)]
        self._scorers = [(plugin, config.weights[plugin.name]) for plugin in at["score"]]
        self._may_skip = frozenset(at["preScore"])
        self._percentage = config.percentage_of_nodes_to_score
        self._nodes = cache.nodes
        self._draw_number = cache.draw_number
        self._ties = Draws(cache.seed, "node")

    def held_back(self, pod: PodInfo) -> str | None:
        """Why the pod may not enter the queue."""
        for plugin in self._pre_enqueuers:
            if message := plugin.pre_enqueue(pod):
                return message
        return None

    def schedule_pod(self, pod: PodInfo, start: int | None, *, filter_only: bool = False) -> ScheduleResult:
        """Search from position `start` until enough nodes fit, or, with None, look at every node."""
        result = ScheduleResult()
        if not len(self._nodes.order):
            result.message = "no nodes available to schedule pods"
            result.post_filter = PostFilterResult(node="")
            return result
        result.profile = self
        filtering = result.filtering = Filtering(self._filters, pod)
        if self.call_extenders:
            result.extenders = filtering.extenders = self.call_extenders(pod)
        if filtering.stopped_by is None:
            try:
                self._search(result, filtering, pod, start)
            except ExtenderError as error:
                result.feasible, result.post_filter, result.is_error = _NO_ROWS, PostFilterResult(node=""), True
                result.message, result.unschedulable_plugins = str(error), (error.extender,)
                return result
        if filter_only:
            return result
        if not len(result.feasible):
            self._diagnose(result, filtering, pod)
            return result
        best = result.best = self._rank(result, pod) if len(result.feasible) > 1 else result.feasible
        result.row = best.item(self._ties.below(len(best), self._draw_number(pod.arrival)) if len(best) > 1 else 0)
        return result

    def pre_bind(self, pod: PodInfo, result: ScheduleResult) -> None:
        states = result.filtering.states if result.filtering else result.states
        for plugin in self.pre_binders:
            if plugin in states:
                plugin.pre_bind(states[plugin], pod, result.row)

    def waits_alone(self, pod: PodInfo, unschedulable_plugins: Collection[str]) -> bool:
        """Whether another pod of the same signature and requests might fare differently."""
        plugins = self.plugins
        return any(plugins[name].opaque for name in unschedulable_plugins) or any(
            p.tells_apart(pod) for p in plugins.values()
        )

    def _search(self, result: ScheduleResult, filtering: Filtering, pod: PodInfo, start: int | None) -> None:
        refused = filtering.refused()
        nominated = pod.nominated_row
        nominated_tried = nominated != NOWHERE and self._nodes.present[nominated]
        extenders = result.extenders
        fits_there = nominated_tried and (refused is None or not refused[nominated])
        if fits_there and (extenders is None or _accepts(extenders, nominated)):
            result.looked_at = result.feasible = np.array([nominated])
            return
        rows = self._nodes.order.starting_at(start or 0) if filtering.named is None else self._named(filtering.named)
        wanted = len(rows) if start is None else self._enough(len(rows), extenders)
        if refused is None:
            result.looked_at = result.feasible = rows[:wanted]
            result.advance = len(result.feasible)
        else:
            positions = _first_passing(refused, rows, wanted + 1)
            # Upstream stops at the first node that it finds beyond those wanted, and begins there next time.
            result.advance = positions.item(wanted) if len(positions) > wanted else len(rows)
            result.looked_at = rows[: result.advance]
            result.feasible = rows.take(positions[:wanted])
        if nominated_tried and nominated not in result.looked_at:
            result.looked_at = np.append(result.looked_at, nominated)
            result.advance += 1
        if extenders:
            result.feasible = extenders.filter(result.feasible)

    def _named(self, names: frozenset[str]) -> Rows:
        nodes = self._nodes
        rows = np.array(sorted(nodes.rows[name] for name in names if name in nodes.rows), np.intp)
        return rows[nodes.present.take(rows)]

    def _enough(self, node_count: int, extenders: Extenders | None) -> int:
        if not self._scorers and not (extenders and extenders.looks_at_nodes):
            return 1
        return sample_size(node_count, self._percentage)

    def _rank(self, result: ScheduleResult, pod: PodInfo) -> Rows:
        rows = result.feasible
        result.scores = []
        given = result.scores
        totals = None
        for plugin, weight in self._scorers:
            scores = plugin.score(pod, rows)
            if scores is None:
                if plugin not in self._may_skip:
                    given.append((plugin.name, weight, 0))
                continue
            given.append((plugin.name, weight, scores))
            if not isinstance(scores, int):
                weighted = scores if weight == 1 else scores * weight
                totals = weighted if totals is None else totals + weighted
        if result.extenders:
            for name, weight, points in result.extenders.prioritize(rows):
                given.append((name, weight, points))
                totals = points * weight if totals is None else totals + points * weight
        return rows if totals is None else rows.take((totals == greatest(totals)).nonzero()[0])

    def _diagnose(self, result: ScheduleResult, filtering: Filtering, pod: PodInfo) -> None:
        rejections = filtering.rejections
        node_count = len(self._nodes.order)
        if filtering.stopped_by:
            message = f"0/{node_count} nodes are available: {filtering.stopped_by[1]}."
        else:
            message = unavailable_message(node_count, count_reasons(rejections))
        post_filter = result.post_filter = _run_post_filters(self._post_filters, pod, filtering)
        result.message = f"{message} {post_filter.message}" if post_filter.message else message
        result.unschedulable_plugins = {*(each.plugin for each in rejections), *post_filter.unschedulable_plugins}


def sample_size(node_count: int, percentage: int | None) -> int:
    """How many nodes that fit are looked for. Without a percentage, it shrinks as the cluster grows."""
    return max(node_count * (percentage or max(50 - node_count // 125, 5)) // 100, _FEWEST_TO_FIND)


def _first_passing(refused: Mask, rows: Rows, count: int) -> Rows:
    """Positions in `rows` of at least the first `count` nodes that are not refused, or of all there are."""
    # In a cluster with much free they are all near the start.
    near = 2 * count
    positions = (~refused.take(rows[:near])).nonzero()[0]
    return positions if len(positions) >= count or near >= len(rows) else (~refused.take(rows)).nonzero()[0]


def _accepts(extenders: Extenders, nominated: int) -> bool:
    """A pod that is refused on its nominated node goes on to all nodes, that one included."""
    with suppress(ExtenderError):
        return len(extenders.filter(np.array([nominated]))) > 0
    return False


def _run_post_filters(plugins: Sequence[PostFilterPlugin], pod: PodInfo, filtering: Filtering) -> PostFilterResult:
    results = []
    for plugin in plugins:
        result = plugin.post_filter(pod, filtering)
        if result.final:
            return result._replace(plugin=plugin.name)
        results.append(result)
    return PostFilterResult(
        message=", ".join(each.message for each in results if each.message),
        node=next((each.node for each in reversed(results) if each.node is not None), None),
        unschedulable_plugins=[name for each in results for name in each.unschedulable_plugins],
    )
