import pytest

from seatrial import Simulation
from tests.support.sources import event, node, pod, written

ROOM = {"allocatable": {"cpu": "4", "pods": "9"}}
STORED = {"uid": "u", "resourceVersion": "7"}
HOST = {"kubernetes.io/hostname": "a"}


def platform(os="linux", arch="amd64"):
    pairs = (("os", os), ("arch", arch))
    return {f"{beta}kubernetes.io/{key}": value for key, value in pairs for beta in ("", "beta.")}


def labels_after(*sources):
    simulation = Simulation(list(sources))
    simulation.run()
    return [each["metadata"].get("labels") for each in simulation._engine.cluster.store.all("Node").values()]


def machine(name="a", info=None, **metadata):
    return node(name, **metadata) | {"status": ROOM | ({"nodeInfo": info} if info else {})}


@pytest.mark.parametrize(
    ("source", "labels"),
    [
        (machine(), HOST | platform()),
        (machine(uid="u"), HOST | platform()),
        (event(0, machine()), HOST | platform()),
        (machine(info={"operatingSystem": "windows", "architecture": "arm64"}), HOST | platform("windows", "arm64")),
        (machine(info={"operatingSystem": "", "architecture": ""}), HOST | platform()),
        (machine(labels={"beta.kubernetes.io/arch": "arm64"}), HOST | platform(arch="arm64")),
        (machine(labels={"kubernetes.io/hostname": "h"}), {"kubernetes.io/hostname": "h"} | platform()),
        (machine(**STORED), platform()),
        (event(0, machine(**STORED)), None),
    ],
)
def test_a_node_gets_the_labels_that_its_kubelet_would_set(source, labels):
    assert labels_after(source) == [labels]


def test_an_edit_that_leaves_the_labels_out_keeps_them():
    first = machine(labels={"kubernetes.io/hostname": "h", "kubernetes.io/arch": "arm64"})
    edit = node("a", annotations={"seatrial.io/create-at": "1m"}) | {"spec": {"unschedulable": True}}
    assert labels_after(first, edit) == [{"kubernetes.io/hostname": "h"} | platform(arch="arm64")]


def test_long_names_give_host_names_that_are_valid_and_differ():
    hosts = {each["kubernetes.io/hostname"] for each in labels_after(machine("n" * 70 + "1"), machine("n" * 70 + "2"))}
    assert [len(host) for host in hosts] == [63, 63]


@pytest.mark.parametrize(
    ("header", "cells", "wanted"),
    [
        ("arch", ("x86_64", "aarch64"), {"kubernetes.io/arch": "arm64"}),
        ("OS", ("Ubuntu 24.04", "Windows Server 2022"), {"kubernetes.io/os": "windows"}),
        ("architecture", ("Volta", "Ampere"), {"kubernetes.io/arch": "amd64", "architecture": "Ampere"}),
    ],
)
def test_a_tables_column_gives_the_platform(header, cells, wanted, tmp_path):
    table = written(tmp_path / "nodes.csv", f"node,cpu,{header}\na,8,{cells[0]}\nb,4,{cells[1]}\n")
    result = Simulation([table, pod(spec={"nodeSelector": wanted})]).run()
    assert [each["node"] for each in result.pods] == ["b"]
