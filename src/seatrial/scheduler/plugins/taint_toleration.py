"""Mirrors pkg/scheduler/framework/plugins/tainttoleration/taint_toleration.go."""

from seatrial.kube.objects import Obj
from seatrial.kube.taints import Toleration, taints_of, untolerated
from seatrial.scheduler.arrays import Ints, Mask, Rows, greatest
from seatrial.scheduler.cache.nodes import NodeArrays
from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import (
    MAX_SCORE,
    FilterStatus,
    FrameworkPlugin,
    QueueingHint,
    Reason,
    Scores,
    scaled_to_best,
)

_REPELLING = ("NoSchedule", "NoExecute")
_UNTOLERATED = Reason("node(s) had untolerated taint(s)", resolvable=False)


class TaintToleration(FrameworkPlugin):
    is_local = True

    def pre_filter(self, pod: PodInfo) -> Mask | None:
        return self.nodes.vector(untolerated_nodes, pod.signature.tolerations)

    def filter(self, state: Mask, view: NodeView) -> list[FilterStatus]:
        return [(view.pick(state), _UNTOLERATED)]

    def node_queueing_hint(self, pod: PodInfo, old: Obj | None, new: Obj | None) -> QueueingHint:
        if new is None or (old is not None and not untolerated(taints_of(old), pod.signature.tolerations, *_REPELLING)):
            return QueueingHint.IRRELEVANT
        return self.retry_if_it_passes(pod, new)

    def score(self, pod: PodInfo, rows: Rows) -> Scores:
        untolerated_counts = self.nodes.vector(_untolerated_preferences, pod.signature.tolerations)
        if untolerated_counts is None:
            return MAX_SCORE
        counts = untolerated_counts.take(rows)
        return MAX_SCORE - scaled_to_best(counts, greatest(counts))

    def raw_score(self, pod: PodInfo, rows: Rows) -> Scores:
        untolerated_counts = self.nodes.vector(_untolerated_preferences, pod.signature.tolerations)
        return 0 if untolerated_counts is None else untolerated_counts.take(rows)


def untolerated_nodes(nodes: NodeArrays, tolerations: tuple[Toleration, ...], rows: Rows) -> Mask:
    """The nodes with a taint that keeps the pod off."""
    return nodes.taints.mapped(lambda taints: bool(untolerated(taints or (), tolerations, *_REPELLING)), rows)


def _untolerated_preferences(nodes: NodeArrays, tolerations: tuple[Toleration, ...], rows: Rows) -> Ints:
    return nodes.taints.mapped(lambda taints: len(untolerated(taints or (), tolerations, "PreferNoSchedule")), rows)
