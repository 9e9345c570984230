from seatrial.scheduler.framework.interface import FrameworkPlugin


class NodeName(FrameworkPlugin):
    """Refuses nothing, here as upstream: a pod that names its node is bound already and never queued."""

    name = "NodeName"
