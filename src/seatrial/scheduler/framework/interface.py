"""The contract between the scheduler and its plugins. Mirrors pkg/scheduler/framework/interface.go."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

from seatrial.kube.objects import EMPTY, Obj, key_of
from seatrial.kube.resources import Amounts
from seatrial.kube.taints import taints_of
from seatrial.scheduler.arrays import Ints, Mask, Rows
from seatrial.scheduler.cache.cache import Cache
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.profile import ProfileConfig

MAX_SCORE = 100


class Reason(NamedTuple):
    text: str
    resolvable: bool
    """Whether preemption may help: upstream's Unschedulable, as against UnschedulableAndUnresolvable."""


FilterStatus = tuple[Mask, Reason]
"""The nodes of a view that are refused, and why. The mask is only ever read."""

Scores = Ints | int | None
"""From 0 to MAX_SCORE: one per node, the same for all, or None to skip the pod."""


class UnschedulableError(Exception):
    """From `pre_filter`: no node will do, whoever is preempted."""


class ExtenderError(Exception):
    """An extender could not be asked, or answered with an error. It fails one attempt, and not the run."""

    def __init__(self, text: str, extender: str = "") -> None:
        super().__init__(text)
        self.extender = extender


class PostFilterResult(NamedTuple):
    """What a post-filter plugin makes of a pod that fits nowhere."""

    message: str = ""
    final: bool = False
    """No further plugin is asked, and this message stands alone."""
    node: str | None = None
    """The node to nominate. Empty withdraws the pod's nomination, and None leaves it."""
    victims: Sequence[PodInfo] = ()
    unschedulable_plugins: Collection[str] = ()
    """Plugins that would refuse the pod even after preemption."""
    plugin: str = ""
    """Who nominated the node."""


class Wait(NamedTuple):
    """From `permit`: the pod keeps its node until it is allowed or rejected, for this long at most."""

    seconds: float


class PodChange(NamedTuple):
    """A pod came to a node, changed on it, or left it. A withdrawn nomination counts as leaving."""

    row: int
    node: str
    old: PodInfo | None
    new: PodInfo | None
    held_since: int | None = None
    """If only a reservation was undone, the queue's count of failures when it was made."""

    def is_nomination(self) -> bool:
        return self.old is not None and self.held_since is None and "nodeName" not in self.old.obj["spec"]

    def frees_resources(self) -> bool:
        old, new = self.old, self.new
        if old is None or new is None:
            return old is not None
        return any(new.requests.get(name, 0) < size for name, size in old.requests.items())


class QueueingHint(IntEnum):
    IRRELEVANT = 0
    FUTILE = 1
    """kube-scheduler would try the pod again and fail. That adds to its backoff, with no cycle run."""
    MISSED = 2
    """It may help, but kube-scheduler's hint says otherwise, so the pod waits for the periodic retry."""
    RETRY = 3


class FrameworkPlugin:
    """A plugin overrides the methods of the extension points that it serves. It sees all nodes at once."""

    name: str
    """What configurations call it. The scheduler sets it once the plugin is made."""
    reports_all_reasons: bool = False
    """Whether a node gets the reason of each status that names it, or only of the first."""
    is_local: bool = False
    """Whether its verdict on a node depends on nothing but that node and the pods on it."""
    no_names_message: str = ""
    """Why the pod fits nowhere, when `node_names` is empty."""
    events_to_register: Collection[str] = ()
    """Kinds whose changes are offered to `queueing_hint` or `pod_queueing_hint`. Nodes need not be named."""
    retries_on_pod_add: bool = True
    """False if a pod that comes to a node can never help, which spares asking about each."""
    opaque: bool = False
    """Whether it may read more of a pod than its signature and requests, so that a refusal holds for one pod only."""
    unpredictable: bool = False
    """Whether its answer may change although the cluster does not."""

    def __init__(self, cache: Cache, args: Obj) -> None:
        self.cache = cache
        self.nodes = cache.nodes

    def pre_enqueue(self, pod: PodInfo) -> str | None:
        """Why the pod may not be tried yet."""
        return None

    def sort_key(self, pod: PodInfo, queued_at: int) -> tuple[Any, ...]:
        raise NotImplementedError

    def pre_filter(self, pod: PodInfo) -> Any:
        """Whatever `filter` needs for this pod, or None to skip it. Must change nothing but caches."""
        return None

    def node_names(self, state: Any) -> frozenset[str] | None:
        """The only nodes worth filtering, if the plugin can tell."""
        return None

    def filter(self, state: Any, view: NodeView) -> Sequence[FilterStatus]:
        return ()

    def filter_rest(self, state: Any, view: NodeView, refused: Mask | None) -> Sequence[FilterStatus]:
        """In place of `filter` in a profile with opaque plugins, which may pass over the nodes refused so far."""
        return self.filter(state, view)

    def unresolvable(self, state: Any) -> Mask | None:
        """Rows where preemption cannot help, although the reason given for them is resolvable."""
        return None

    def needs(self, pod: PodInfo) -> Amounts | None:
        """What must be free on a node, if that is all that the plugin asks. The pod then waits in the backlog."""
        return None

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        """Upstream's PreScore, Score and NormalizeScore in one."""
        return None

    def raw_score(self, pod: PodInfo, rows: Rows) -> Scores:
        """What upstream's Score returns, before NormalizeScore. Only asked for a trace."""
        return self.score(pod, rows)

    def reserve(self, pod: PodInfo, row: int) -> str | None:
        """Why the pod may not have its chosen node after all."""
        return None

    def unreserve(self, pod: PodInfo, row: int) -> None:
        """Undo `reserve`, which may not have been called."""

    def permit(self, pod: PodInfo, row: int) -> str | Wait | None:
        """Why the pod may not be bound, or not yet."""
        return None

    def pre_bind(self, state: Any, pod: PodInfo, row: int) -> None:
        """Write whatever must be in the cluster before the pod is bound. Called if `pre_filter` gave a state."""

    def bind(self, pod: PodInfo, row: int, write: Callable[[], None]) -> None:
        write()

    def post_bind(self, pod: PodInfo, row: int) -> None:
        """Take note that the pod has been bound."""

    def tells_apart(self, pod: PodInfo) -> bool:
        """Whether the pod must wait by itself, and not with others of its signature, whoever refused it."""
        return False

    def rules_out(self, pod: PodInfo, profile: ProfileConfig, plugins: Mapping[str, "FrameworkPlugin"]) -> bool:
        """Asked of permit plugins: whether a retry is bound to come to nothing. It then counts as a failure."""
        return False

    def is_unpredictable(self) -> bool:
        return self.unpredictable

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        """Whether the change can help a pod that this plugin refused."""
        return QueueingHint.IRRELEVANT

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        return QueueingHint.RETRY

    def retry_if_it_passes(self, pod: PodInfo, node: Obj) -> QueueingHint:
        """The hint of a local plugin, for a node that is new or has changed in what the plugin reads."""
        state, row = self.pre_filter(pod), self.nodes.rows.get(key_of(node))
        statuses = () if state is None else self.filter(state, NodeView(self.cache))
        is_refused = row is None or any(refused[row] for refused, _ in statuses)
        return QueueingHint.IRRELEVANT if is_refused else QueueingHint.RETRY

    def queueing_hint(self, pod: PodInfo, kind: str, old: Obj | None, new: Obj | None) -> QueueingHint:
        return QueueingHint.RETRY


def is_taint_update(old: Obj | None, new: Obj | None) -> bool:
    """Upstream retries at these for every plugin that follows new nodes and has no hint of its own for them."""
    if old is None or new is None:
        return False
    was_cordoned, is_cordoned = (bool(node.get("spec", EMPTY).get("unschedulable")) for node in (old, new))
    return was_cordoned > is_cordoned or taints_of(old) != taints_of(new)


def overriding(plugins: Iterable[FrameworkPlugin], *methods: str) -> list[FrameworkPlugin]:
    """The plugins that do something in any of these methods. The others need not be called."""
    return [
        plugin
        for plugin in plugins
        if any(getattr(type(plugin), method) is not getattr(FrameworkPlugin, method) for method in methods)
    ]


def scaled_to_best(counts: Ints, best: int) -> Ints | int:
    """Upstream's default normalisation."""
    return MAX_SCORE * counts // best if best else 0
