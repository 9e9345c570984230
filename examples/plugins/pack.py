"""Prefer the node whose CPU would be fullest."""

from seatrial.plugin import score_plugin


@score_plugin
def Pack(pod, node):
    return 100 * (node.requested("cpu") + pod.request("cpu")) / node.allocatable("cpu")
