"""A plugin with users' hooks before and after it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from seatrial.kube.objects import EMPTY, Obj
from seatrial.kube.times import SECOND
from seatrial.scheduler.arrays import Mask, Rows
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.filtering import Filtering, PostFilterPlugin, union
from seatrial.scheduler.framework.interface import (
    FilterStatus,
    FrameworkPlugin,
    PodChange,
    PostFilterResult,
    QueueingHint,
    Scores,
    UnschedulableError,
    Wait,
)
from seatrial.scheduler.python import answers
from seatrial.scheduler.python.adapter import RemainingNodes, reasons_by_node
from seatrial.scheduler.python.api import SKIP, Preempt
from seatrial.scheduler.python.guard import AnswerError, CallGuard, described
from seatrial.scheduler.python.registry import Hook
from seatrial.scheduler.python.views import Nodes, Pod, one_node

Read = Callable[[Any], Any]


class _HookedState(NamedTuple):
    pod: Pod
    inner: Any


class HookedPlugin(PostFilterPlugin):
    """Hooks see answers in the forms that users' own plugins give them."""

    opaque = True

    def __init__(self, inner: FrameworkPlugin, hooks: Sequence[Hook]) -> None:
        super().__init__(inner.cache, EMPTY)
        self.inner = inner
        self.name = inner.name
        self.reports_all_reasons = inner.reports_all_reasons
        self.no_names_message = inner.no_names_message
        self._hooks = [(hook, CallGuard(inner.cache, hook.name, "hook")) for hook in hooks]
        self._points = {hook.point for hook in hooks}
        self._may_refuse = not self._points.isdisjoint(("preFilter", "filter", "reserve", "permit"))
        self.events_to_register = {*inner.events_to_register, "Pod"} if self._may_refuse else inner.events_to_register
        self.retries_on_pod_add = self._may_refuse or inner.retries_on_pod_add
        self._refused = f"node(s) were refused by a hook of {self.name}"

    def pre_enqueue(self, pod: PodInfo) -> str | None:
        reason: str | None = self._around("preEnqueue", self._reason, partial(self.inner.pre_enqueue, pod), Pod(pod))
        return reason

    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[Any, ...]:
        own = partial(self.inner.sort_key, pod, queued_at)
        return answers.sort_key(self._around("queueSort", _key, own, Pod(pod), (queued_at - self.cache.began) / SECOND))

    def pre_filter(self, pod: PodInfo) -> _HookedState | None:
        shown, state = Pod(pod), None

        def own() -> object:
            nonlocal state
            try:
                state = self.inner.pre_filter(pod)
            except UnschedulableError as error:
                return str(error)
            return None

        answer = self._around("preFilter", partial(answers.reason_or_skip, self._refused), own, shown)
        if isinstance(answer, str):
            raise UnschedulableError(answer)
        return None if answer is SKIP else _HookedState(shown, state)

    def node_names(self, state: _HookedState) -> frozenset[str] | None:
        return None if state.inner is None or "filter" in self._points else self.inner.node_names(state.inner)

    def filter(self, state: _HookedState, view: NodeView) -> Sequence[FilterStatus]:
        return self.filter_rest(state, view, None)

    def filter_rest(self, state: _HookedState, view: NodeView, refused: Mask | None) -> Sequence[FilterStatus]:
        def own() -> Sequence[FilterStatus]:
            return () if state.inner is None else self.inner.filter_rest(state.inner, view, refused)

        remaining = RemainingNodes(self.cache, view, refused, None)
        nodes = remaining.nodes
        if not len(nodes):
            return ()
        read = partial(answers.fitting, self._refused, len(nodes))
        for answer in self._answers("before", "filter", read, state.pod, nodes):
            return remaining.statuses(answer)
        statuses = own()
        for hook, guard in self._at("after", "filter"):
            refused_by_plugin = union([(self, statuses)])
            fits = (
                np.ones(len(nodes), np.bool_)
                if refused_by_plugin is None
                else ~refused_by_plugin.take(remaining.positions)
            )
            for answer in _given(hook, guard, read, state.pod, nodes, fits):
                # A node that stays refused keeps the plugin's own reason.
                added = remaining.statuses(answer)
                still = union([(self, added)])
                kept = [] if still is None else [(mask & still, reason) for mask, reason in statuses]
                statuses = kept + [
                    (mask if refused_by_plugin is None else mask > refused_by_plugin, reason) for mask, reason in added
                ]
        return statuses

    def unresolvable(self, state: _HookedState) -> Mask | None:
        return None if state.inner is None or "filter" in self._points else self.inner.unresolvable(state.inner)

    def post_filter(self, pod: PodInfo, filtering: Filtering) -> PostFilterResult:
        assert isinstance(self.inner, PostFilterPlugin)
        own = partial(self.inner.post_filter, pod, filtering)
        if "postFilter" not in self._points:
            return own()
        reasons = reasons_by_node(filtering, self.cache)
        post_filter_result: PostFilterResult = self._around(
            "postFilter", answers.post_filter_result, own, Pod(pod), reasons, show=self._shown_result
        )
        return post_filter_result

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        nodes = Nodes(self.cache, rows)

        def read(answer: Any) -> Scores:
            return None if answer is SKIP else answers.final_scores(answers.numbers(len(rows), answer), nodes)

        def show(scores: Scores) -> object:
            return np.full(len(rows), 0 if scores is None else scores, np.int64)

        scores: Scores = self._around("score", read, partial(self.inner.score, pod, rows), Pod(pod), nodes, show=show)
        return scores

    def raw_score(self, pod: PodInfo, rows: Rows) -> Scores:
        return self.inner.raw_score(pod, rows)

    def reserve(self, pod: PodInfo, row: int) -> str | None:
        own, node = partial(self.inner.reserve, pod, row), one_node(self.cache, row)
        reason: str | None = self._around("reserve", self._reason, own, Pod(pod, reserving=True), node)
        return reason

    def unreserve(self, pod: PodInfo, row: int) -> None:
        self.inner.unreserve(pod, row)

    def permit(self, pod: PodInfo, row: int) -> str | Wait | None:
        own, node = partial(self.inner.permit, pod, row), one_node(self.cache, row)
        read = partial(answers.permit, self._refused)
        answer: str | Wait | None = self._around("permit", read, own, Pod(pod, reserving=True), node)
        return answer

    def pre_bind(self, state: _HookedState, pod: PodInfo, row: int) -> None:
        def own() -> None:
            if state.inner is not None:
                self.inner.pre_bind(state.inner, pod, row)

        if self.cache.undo is None:
            self._around("preBind", _nothing, own, state.pod, one_node(self.cache, row))
        else:
            own()  # A hook is told only of real bindings.

    def bind(self, pod: PodInfo, row: int, write: Callable[[], None]) -> None:
        self._around("bind", _nothing, write, Pod(pod), one_node(self.cache, row))

    def tells_apart(self, pod: PodInfo) -> bool:
        """A hook may let one pod past a refusal that holds for the others."""
        return self._may_refuse or bool(self._points & {"queueSort", "postFilter"}) or self.inner.tells_apart(pod)

    def is_unpredictable(self) -> bool:
        return self.inner.is_unpredictable()

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        return QueueingHint.RETRY if self._may_refuse else self.inner.pod_queueing_hint(pod, change)

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        return QueueingHint.RETRY if self._may_refuse else self.inner.node_queueing_hint(pod, old, new)

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        return self.inner.queueing_hint(pod, kind, old, new)

    def _around(self, point: str, read: Read, own: Callable[[], Any], *arguments: Any, show: Read | None = None) -> Any:
        for answer in self._answers("before", point, read, *arguments):
            return answer
        current = own()
        for hook, guard in self._at("after", point):
            shown = show(current) if show else True if current is None else current
            for answer in _given(hook, guard, read, *arguments, shown):
                current = answer
        return current

    def _answers(self, when: str, point: str, read: Read, *arguments: Any) -> list[Any]:
        """That of the first hook to give one, if any does."""
        for hook, guard in self._at(when, point):
            if given := _given(hook, guard, read, *arguments):
                return given
        return []

    def _at(self, when: str, point: str) -> list[tuple[Hook, CallGuard]]:
        return [(hook, guard) for hook, guard in self._hooks if hook.when == when and hook.point == point]

    def _reason(self, answer: Any) -> str | None:
        return answers.reason(self._refused, answer)

    def _shown_result(self, post_filter_result: PostFilterResult) -> Preempt | str:
        if not post_filter_result.node:
            return post_filter_result.message
        return Preempt(
            one_node(self.cache, self.nodes.rows[post_filter_result.node]),
            [Pod(each) for each in post_filter_result.victims],
        )


def with_hooks(plugin: FrameworkPlugin, hooks: Sequence[Hook]) -> FrameworkPlugin:
    own = [hook for hook in hooks if hook.plugin == plugin.name]
    return HookedPlugin(plugin, own) if own else plugin


def _given(hook: Hook, guard: CallGuard, read: Read, *arguments: Any) -> list[Any]:
    """The hook's answer, or nothing if it returned None."""
    point = f"its call {hook.when} {hook.plugin}'s {hook.point}"
    shown = arguments[-1].copy() if isinstance(arguments[-1], np.ndarray) else None

    def given(answer: Any) -> list[Any]:
        if answer is None and shown is not None and (shown != arguments[-1]).any():
            raise AnswerError("None, but changed the array that it was given; return that array")
        return [] if answer is None else [read(answer)]

    return guard.call(point, hook.function, given, *arguments)


def _key(answer: Any) -> Any:
    answers.sort_key(answer)
    return answer


def _nothing(answer: Any) -> None:
    raise AnswerError(f"{described(answer)}; a hook at this point only looks on, and returns None")
