"""A user's plugin as one of the scheduler's own."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import SECOND
from seatrial.scheduler.arrays import Ints, Mask, Rows, Vector
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import DryRunView, NodeView
from seatrial.scheduler.framework.filtering import Filtering, PostFilterPlugin
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    PodChange,
    PostFilterResult,
    QueueingHint,
    Reason,
    Scores,
    UnschedulableError,
    Wait,
)
from seatrial.scheduler.python import answers
from seatrial.scheduler.python.api import SKIP, Unresolvable
from seatrial.scheduler.python.definition import METHODS, PluginDefinition, check_saveable, check_settings
from seatrial.scheduler.python.guard import AnswerError, CallGuard
from seatrial.scheduler.python.handle import Cluster
from seatrial.scheduler.python.views import Node, Nodes, PluginUsage, Pod, one_node

_NO_FILTER = "plugins refused no node, since their filter_nodes only ever returned None"
_NO_SCORES = "plugins scored no node, since their score_nodes only ever returned None"
_ALL_FRACTIONS = "plugins gave only scores under 1, which count as 0; scale them to go from 0 to 100"


class PluginAdapter(PostFilterPlugin):
    opaque = True
    events_to_register = ("Pod",)

    def __init__(self, cache: Cache, args: Obj, definition: PluginDefinition) -> None:
        super().__init__(cache, args)
        self.name = name = definition.name
        self._guard = CallGuard(cache, name)
        self._refused = f"node(s) didn't satisfy plugin {name}"
        self.instance = instance = definition.instance(args, self._guard)
        self._methods: dict[str, Callable[..., Any]] = {
            method: getattr(instance, method) for method in METHODS if hasattr(instance, method)
        }
        self._usage = PluginUsage(cache, self._measure) if "usage" in self._methods else None
        self._raw: tuple[Rows, Vector] | None = None
        self._cleared: set[str] = set()
        self._counted: set[str] = set()
        instance.cluster = Cluster(cache, self, self._usage)
        if self._methods.keys() & {"usage", "pod_added", "pod_removed"}:
            cache.pod_listeners.append(self._on_pod)
            cache.watches.add("Node", self._on_node)
        self._take_settings()
        self._call("setup", answers.anything)
        self._take_settings()

    def __getstate__(self) -> dict[str, Any]:
        check_saveable(self.instance, f"the plugin {self.name}")
        return vars(self)

    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[Any, ...]:
        return self._call("sort_key", answers.sort_key, Pod(pod), (queued_at - self.cache.began) / SECOND)

    def pre_filter(self, pod: PodInfo) -> Pod | None:
        shown = Pod(pod)
        answer = self._call("pre_filter", partial(answers.reason_or_skip, self._refused), shown)
        if isinstance(answer, str):
            raise UnschedulableError(answer)
        return None if answer is SKIP else shown

    def filter_rest(self, state: Pod, view: NodeView, refused: Mask | None) -> Sequence[FilterStatus]:
        remaining = RemainingNodes(self.cache, view, refused, self._usage)
        nodes = remaining.nodes
        if not len(nodes):
            return ()
        if "filter_nodes" in self._methods:
            return remaining.statuses(self._call("filter_nodes", partial(self._fitting, len(nodes)), state, nodes))
        fits: dict[str, Mask] = {}
        reason = partial(answers.reason, self._refused)
        for position, text in enumerate(self._guard.each("filter", self._methods["filter"], reason, state, nodes)):
            if text is not None:
                if text not in fits:
                    fits[text] = np.ones(len(nodes), np.bool_)
                fits[text][position] = False
        return remaining.statuses(fits)

    def post_filter(self, pod: PodInfo, filtering: Filtering) -> PostFilterResult:
        return self._call("post_filter", answers.post_filter_result, Pod(pod), reasons_by_node(filtering, self.cache))

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        shown, nodes = Pod(pod), Nodes(self.cache, rows, self._usage)
        if self._call("pre_score", answers.is_skip, shown, nodes):
            return None
        point = "score_nodes" if "score_nodes" in self._methods else "score"
        if point == "score":
            scores = np.array(self._guard.each(point, self._methods[point], answers.number, shown, nodes), np.float64)
        elif (scores := self._call(point, partial(self._scores, len(rows)), shown, nodes)) is None:
            return None
        self._raw = rows, scores
        if "normalize" in self._methods:
            point = "normalize"
            scores = self._call(point, partial(answers.numbers, len(rows)), shown, scores.copy())
        try:
            final = answers.final_scores(scores, nodes)
        except AnswerError as error:
            raise self._guard.error(point, self._methods[point], error, shown) from None
        if _ALL_FRACTIONS not in self._cleared and scores.any():
            self._doubt(_ALL_FRACTIONS, holds=not final.any())
        return final

    def raw_score(self, pod: PodInfo, rows: Rows) -> Ints | None:
        """Kept, since `reserve` may have changed the plugin's state by now."""
        return self._raw[1].astype(np.int64) if self._raw and self._raw[0] is rows else None

    def reserve(self, pod: PodInfo, row: int) -> str | None:
        return self._on("reserve", partial(answers.reason, self._refused), Pod(pod, reserving=True), row)

    def unreserve(self, pod: PodInfo, row: int) -> None:
        self._on("unreserve", answers.anything, Pod(pod), row)

    def permit(self, pod: PodInfo, row: int) -> str | Wait | None:
        return self._on("permit", partial(answers.permit, self._refused), Pod(pod, reserving=True), row)

    def tells_apart(self, pod: PodInfo) -> bool:
        return "sort_key" in self._methods or "post_filter" in self._methods

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        helps = (change.new and self.retries_on_pod_add) or (change.old and self._retries_on_pod_delete)
        return QueueingHint.RETRY if helps else QueueingHint.IRRELEVANT

    def _take_settings(self) -> None:
        instance = self.instance
        check_settings(instance, self.name)
        self.retries_on_pod_add = "pod_added" in instance.retry_on
        self._retries_on_pod_delete = "pod_removed" in instance.retry_on
        if self._usage:
            self._usage.set_shape(tuple(instance.usage_shape))

    def _measure(self, pod: PodInfo, node: Node) -> Ints:
        assert self._usage
        return self._guard.call(
            "usage", self._methods["usage"], partial(answers.usage, self._usage.shape), Pod(pod), node
        )

    def _fitting(self, count: int, answer: Any) -> dict[str, Mask]:
        self._doubt(_NO_FILTER, holds=answer is None)
        return answers.fitting(self._refused, count, answer)

    def _scores(self, count: int, answer: Any) -> Vector | None:
        self._doubt(_NO_SCORES, holds=answer is None)
        return None if answer is None or answer is SKIP else answers.numbers(count, answer)

    def _doubt(self, text: str, *, holds: bool) -> None:
        """Warn of what is a mistake if it holds for the whole run."""
        if text in self._cleared:
            return
        if holds:
            self.cache.warnings.add_provisional(text, "plugin", self.name)
        else:
            self._cleared.add(text)
            self.cache.warnings.withdraw(text, self.name)

    def _call(self, method: str, read: Callable[[Any], Any], *arguments: Any) -> Any:
        function = self._methods.get(method)
        return None if function is None else self._guard.call(method, function, read, *arguments)

    def _on(self, method: str, read: Callable[[Any], Any], pod: Pod, row: int) -> Any:
        if method not in self._methods:
            return None
        return self._call(method, read, pod, one_node(self.cache, row, self._usage))

    def _on_pod(self, pod: PodInfo, sign: int) -> None:
        """A pod whose node is not there yet is left until it is."""
        if sign > 0 and self.nodes.present[pod.row] and pod.key not in self._counted:
            self._counted.add(pod.key)
            if self._usage:
                self._usage.add(pod)
            self._on("pod_added", answers.anything, Pod(pod), pod.row)
        elif sign < 0 and pod.key in self._counted:
            self._counted.remove(pod.key)
            if self._usage:
                self._usage.remove(pod)
            self._on("pod_removed", answers.anything, Pod(pod), pod.row)

    def _on_node(self, name: str, old: Obj | None, new: Obj | None) -> None:
        if old is None:
            for pod in self.cache.assigned_pods.on_row.get(self.nodes.rows[name], EMPTY).values():
                if self.cache.undo is not None and pod.key not in self._counted:
                    self.cache.undo.append(partial(self._on_pod, pod, -1))
                self._on_pod(pod, 1)


class RemainingNodes:
    """The nodes of a view that no earlier filter has refused."""

    def __init__(self, cache: Cache, view: NodeView, refused: Mask | None, usage: PluginUsage | None) -> None:
        present = view.pick(cache.nodes.present)
        self._size = len(present)
        self.positions = positions = (present if refused is None else present > refused).nonzero()[0]
        if isinstance(view, DryRunView):
            self.nodes = Nodes(cache, view.rows.take(positions), usage, (view, positions))
        else:
            self.nodes = Nodes(cache, positions, usage)

    def statuses(self, fits: Mapping[str, Mask]) -> list[FilterStatus]:
        return [
            (self.spread(~mask), Reason(str(text), not isinstance(text, Unresolvable))) for text, mask in fits.items()
        ]

    def spread(self, mask: Mask) -> Mask:
        """From an entry for each remaining node to one for each node of the view."""
        whole = np.zeros(self._size, np.bool_)
        whole[self.positions] = mask
        return whole


def reasons_by_node(filtering: Filtering, cache: Cache) -> dict[str, str]:
    reasons: dict[str, str] = {}
    for _, reason, refused in filtering.rejections:
        text = reason.text if reason.resolvable else Unresolvable(reason.text)
        for row in refused.nonzero()[0].tolist():
            reasons.setdefault(cache.nodes.names[row], text)
    return reasons
