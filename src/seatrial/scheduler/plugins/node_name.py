from seatrial.scheduler.framework import Plugin


class NodeName(Plugin):
    """Refuses nothing, here as upstream: a pod that names its node is bound already and never queued."""

    name = "NodeName"
