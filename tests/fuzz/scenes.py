"""Small valid clusters with every kind that seatrial acts on, and their recordings."""

from collections import defaultdict
from functools import cache
from pathlib import Path

from seatrial import Simulation
from seatrial.kube.kinds import SCHEMAS
from seatrial.kube.times import SECOND, format_time_exact, parse_time
from seatrial.run.simulation import engine_of
from seatrial.sources.text.documents import read_documents
from tests.fuzz.mutations import fresh, places
from tests.support.paths import ROOT

SEEDS = Path(__file__).parent / "seeds"
EXAMPLES = ROOT / "examples"
START = parse_time("2026-01-01T00:00:00Z")
UNTIL = "130s"
SCENES = ("pods", "volumes", "workloads", "jobs", "stages", "scaling", "usage")


@cache
def _documents(path):
    return [document for _, document in read_documents(path)]


def seed(*names):
    """The documents of those files, as copies."""
    return fresh([document for name in names for document in _documents(SEEDS / f"{name}.yaml")])


def gang():
    return fresh(_documents(EXAMPLES / "plugins" / "gang.yaml")[2:])


def event(seconds, action, obj):
    return {"time": format_time_exact(START + int(seconds * SECOND)), "event": action, "resource": obj}


@cache
def _recording(name):
    simulation = Simulation(seed("nodes", name))
    events = []

    def note(key, old, new):
        obj = fresh(new or old)
        marks = obj["metadata"].get("annotations", {})
        for mark in [mark for mark in marks if mark.startswith("seatrial.io/")]:
            del marks[mark]
        events.append(event(simulation.now, "Delete" if new is None else "Update" if old else "Add", obj))

    cluster = engine_of(simulation).cluster.store
    for kind in SCHEMAS:
        cluster.watch(kind, note)
    simulation.run(UNTIL)
    return events


def recording(name):
    """What a recorder would have seen of the scene: objects with UIDs, owners and statuses."""
    return fresh(_recording(name))


@cache
def everything():
    return seed("nodes", "hub", "central", *SCENES)


@cache
def texts():
    """The texts that each field has in some scene, and words that only a cluster or another author would write."""
    seen = defaultdict(set)
    for parent, key in places([everything(), *map(_recording, SCENES)]):
        for value in parent[key] if isinstance(parent[key], list) else [parent[key]]:
            if isinstance(key, str) and isinstance(value, str):
                seen[key].add(value)
    seen["phase"] |= {"Failed", "Unknown", "Lost", "Released", "Terminating"}
    seen["type"] |= {"DisruptionTarget", "PodResizePending", "Suspended", "MemoryPressure", "FailureTarget"}
    seen["nominatedNodeName"], seen["volumeName"] = seen["nodeName"], seen["volumeName"] | {"kept"}
    return {key: sorted(values) for key, values in seen.items()}
