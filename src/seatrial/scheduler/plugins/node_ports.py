from seatrial.scheduler.framework import Hint, Plugin, PodChange, Reason, Veto
from seatrial.scheduler.pod_info import PodInfo
from seatrial.scheduler.queries import Having
from seatrial.scheduler.shape import ANY_ADDRESS, HostPort, Shape
from seatrial.scheduler.views import View

_TAKEN = Reason("node(s) didn't have free ports for the requested pod ports", curable=True)


class NodePorts(Plugin):
    name = "NodePorts"
    is_local = True
    helped_by = ("Pod",)
    helped_by_arrivals = False

    def pre_filter(self, pod: PodInfo) -> Having | None:
        return _rivals(pod.shape) if pod.shape.ports else None

    def filter(self, state: Having, view: View) -> list[Veto]:
        return [(view.count(state) > 0, _TAKEN)]

    def after_pod_change(self, pod: PodInfo, change: PodChange) -> Hint:
        freed = change.new is None and change.old is not None and _rivals(pod.shape).matches(change.old.shape)
        return Hint.RETRY if freed else Hint.IRRELEVANT


def _rivals(shape: Shape) -> Having:
    """A port on all addresses clashes with every use of it; on one address, with that one and with all."""
    return Having(
        frozenset(
            HostPort(wanted.protocol, wanted.port, address)
            for wanted in shape.ports
            for address in ((None,) if wanted.address == ANY_ADDRESS else (wanted.address, ANY_ADDRESS))
        )
    )
