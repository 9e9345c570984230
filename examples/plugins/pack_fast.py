"""Prefer the node that would be fullest, scoring all nodes in one call."""

from seatrial.plugin import Plugin


class Pack(Plugin):
    def setup(self):
        self.resource = self.args.get("resource", "cpu")

    def score_nodes(self, pod, nodes):
        used = nodes.requested(self.resource) + pod.request(self.resource)
        return (100 * used / nodes.allocatable(self.resource).clip(1)).clip(0, 100)
