"""Small datasets, written out in a test."""

from seatrial import Simulation, Table
from seatrial.base.warnings import Warnings
from seatrial.kube.resources import requests_of
from seatrial.kube.times import parse_duration
from seatrial.sources.timeline import Timeline

BIG_NODE = {
    "apiVersion": "v1",
    "kind": "Node",
    "metadata": {"name": "big"},
    "status": {"allocatable": {"cpu": "1000", "memory": "1Pi", "pods": "1000"}},
}


def saved(folder, text, name="data.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


def replayed(folder, text, nodes=BIG_NODE, **columns):
    return Simulation([nodes, Table(saved(folder, text), columns)]).run()


class Read:
    """What a table gives before any simulation."""

    def __init__(self, source, **columns):
        warnings = Warnings()
        timeline = Timeline([Table(source, columns)], warnings)
        self.start, self.objects, self.seconds = timeline.start, [], []
        while events := timeline.take():
            self.objects += [event.obj for event in events if event.action == "Add"]
            self.seconds += [(event.time - self.start) / 1e9 for event in events if event.action == "Add"]
        self.said = "\n".join(warnings.texts())
        self.warnings = [text for text in warnings.texts() if not text.startswith("note: ")]

    @property
    def requests(self):
        return [requests_of(pod) for pod in self.objects]

    @property
    def run_times(self):
        return [parse_duration(pod["metadata"]["annotations"]["seatrial.io/run-for"]) / 1e9 for pod in self.objects]
