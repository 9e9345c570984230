"""Mirrors pkg/scheduler/framework/plugins/nodeports/node_ports.go."""

from seatrial.scheduler.cache.pod_info import PodInfo
from seatrial.scheduler.cache.queries import HavingFeature
from seatrial.scheduler.cache.signature import ANY_ADDRESS, HostPort, PodSignature
from seatrial.scheduler.cache.views import NodeView
from seatrial.scheduler.framework.interface import FilterStatus, FrameworkPlugin, PodChange, QueueingHint, Reason

_TAKEN = Reason("node(s) didn't have free ports for the requested pod ports", resolvable=True)


class NodePorts(FrameworkPlugin):
    is_local = True
    events_to_register = ("Pod",)
    retries_on_pod_add = False

    def pre_filter(self, pod: PodInfo) -> HavingFeature | None:
        return _rivals(pod.signature) if pod.signature.ports else None

    def filter(self, state: HavingFeature, view: NodeView) -> list[FilterStatus]:
        return [(view.count(state) > 0, _TAKEN)]

    def pod_queueing_hint(self, pod: PodInfo, change: PodChange) -> QueueingHint:
        freed = change.new is None and change.old is not None and _rivals(pod.signature).matches(change.old.signature)
        return QueueingHint.RETRY if freed else QueueingHint.IRRELEVANT


def _rivals(signature: PodSignature) -> HavingFeature:
    """A port on all addresses clashes with every use of it; on one address, with that one and with all."""
    return HavingFeature(
        frozenset(
            HostPort(wanted.protocol, wanted.port, address)
            for wanted in signature.ports
            for address in ((None,) if wanted.address == ANY_ADDRESS else (wanted.address, ANY_ADDRESS))
        )
    )
