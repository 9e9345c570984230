"""Real clusters' dumps replay, and their allocation equals a sum made here from the files."""

import json
import re
from collections import Counter
from fractions import Fraction

import pytest
import yaml

from seatrial import Simulation
from tests.support.paths import data_path

UNITS = {"": 1, "m": Fraction(1, 1000), "k": 10**3, "M": 10**6, "G": 10**9, "Ki": 2**10, "Mi": 2**20, "Gi": 2**30}


def objects_in(folder):
    for path in sorted(folder.rglob("*.*")):
        document = (json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_text())
        yield from (document.get("items") or []) if isinstance(document, dict) else document


def size(resource, quantity):
    number, unit = re.fullmatch(r"([\d.]+)(\w*)", str(quantity)).groups()
    return int(Fraction(number) * UNITS[unit] * (1000 if resource == "cpu" else 1))


def request(spec, resource):
    def of(container):
        return size(resource, container.get("resources", {}).get("requests", {}).get(resource, 0))

    if resource in spec.get("resources", {}).get("requests", {}):
        return of(spec)
    assert not any(each.get("restartPolicy") for each in spec.get("initContainers", []))
    return max([sum(map(of, spec["containers"])), *map(of, spec.get("initContainers", []))])


@pytest.mark.parametrize("as_recorded", [False, True])
@pytest.mark.parametrize("name", ["twins/dump", "dumps/kurl-3-nodes", "dumps/kind-3-nodes", "dumps/minikube-1.35"])
def test_a_dumps_allocation_equals_an_independent_sum(name, as_recorded):
    folder = data_path(name)
    result = Simulation(folder, as_recorded=as_recorded).run()
    placed = {(row["namespace"], row["name"]): row["node"] for row in result.pods}
    requested, allocatable = Counter(), {}
    for obj in objects_in(folder):
        meta, spec, status = obj["metadata"], obj["spec"], obj["status"]
        if "allocatable" in status:
            allocatable |= {(meta["name"], key): size(key, value) for key, value in status["allocatable"].items()}
        elif status["phase"] not in ("Succeeded", "Failed"):
            node = spec.get("nodeName") or placed[meta["namespace"], meta["name"]]
            requested.update({(node, "pods"): 1, **{(node, key): request(spec, key) for key in ("cpu", "memory")}})
    expected = {key: (requested[key], room) for key, room in allocatable.items() if key[1] in ("cpu", "memory", "pods")}
    actual = {(row["node"], row["resource"]): (row["requested"], row["allocatable"]) for row in result.allocation}
    assert any(used for used, _ in expected.values())
    assert {key: actual[key] for key in expected} == expected


@pytest.mark.parametrize(("name", "counts"), [("twins/dump", (2, 4, 0)), ("dumps/single", (3, 2, 1))])
def test_objects_in_many_forms_replay_together(name, counts):
    result = Simulation(data_path(name)).run()
    assert (result.summary["nodes"], result.summary["pods"]["total"], result.summary["pods"]["pending"]) == counts
