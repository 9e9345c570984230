"""Small sources, and ways to read them."""

import json

from seatrial.base.warnings import Warnings
from seatrial.kube.times import SECOND, format_time_exact, parse_time
from seatrial.sources.timeline import Timeline

START = parse_time("2026-03-01T10:00:00Z")


def at(seconds):
    return format_time_exact(START + round(seconds * SECOND))


def pod(name="web", spec=None, **metadata):
    containers = [{"name": "main", "resources": {"requests": {"cpu": "1"}}}]
    spec = {"containers": containers, **(spec or {})}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}


def node(name="node-a", **metadata):
    return {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, **metadata}}


def event(seconds, obj, action="Add"):
    return {"time": at(seconds), "event": action, "resource": obj}


def json_lines(*values):
    """Text among the values is written as it is."""
    return "".join(f"{value if isinstance(value, str) else json.dumps(value)}\n" for value in values).encode()


def written(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def drained(timeline):
    return [each for instant in iter(timeline.take, []) for each in instant]


class Reading:
    def __init__(self, *sources):
        warnings = Warnings()
        self.timeline = Timeline(sources, warnings)
        self.events = drained(self.timeline)
        self.warnings = warnings.texts()
        self.objects = [each.obj for each in self.events]
        self.names = [obj["metadata"]["name"] for obj in self.objects]
        self.lines = [each.line for each in self.events]
        self.seconds = [(each.time - self.timeline.start) / SECOND for each in self.events]
