"""KWOK's usage objects, against what its controller serves as a kubelet's metrics."""

import re
import time

import httpx
import pytest

from seatrial import Simulation
from seatrial.base.warnings import Warnings
from seatrial.controllers.hpa.spec import Metric
from seatrial.controllers.hpa.usage import KwokUsage
from seatrial.kube.objects import edited
from seatrial.run.simulation import engine_of
from tests.support.kwok import API_SERVER_FLAGS, controller, outside
from tests.support.plane import Plane, free_ports
from tests.support.stage_fields import note, rule, thing

SERVED = {"plain": 0.2, "own": 0.7, "partly": 0.5, "silent": 0, "third": 0.166, "passed-on": 0.4, "noted": 1.5}
"""The CPU of each pod, as KWOK v0.8.0 served it."""


def kwok_object(kind, name, **spec):
    metadata = {"name": name, "namespace": "default"} if kind == "ResourceUsage" else {"name": name}
    return {"apiVersion": "kwok.x-k8s.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def cpu(*containers, **amount):
    return {"containers": list(containers), "usage": {"cpu": amount}}


def shared(name, *usages):
    return kwok_object("ClusterResourceUsage", name, selector={"matchNames": [name]}, usages=list(usages))


USAGES = [
    kwok_object("ResourceUsage", "own", usages=[cpu(value="200m"), cpu("side", value="500m")]),
    kwok_object("ResourceUsage", "partly", usages=[cpu("side", value="500m", expression="1")]),
    shared("silent", {"usage": {"memory": {"value": "1"}}}),
    shared("third", cpu(expression="container.resources.requests['cpu'] / 3")),
    shared("passed-on", cpu("side", value="300m")),
    shared(
        "noted",
        cpu(
            expression="'use' in pod.metadata.annotations ? Quantity(pod.metadata.annotations['use'])"
            " : node.status.capacity['cpu']"
        ),
    ),
    kwok_object("ClusterResourceUsage", "rest", selector={"matchNamespaces": ["default"]}, usages=[cpu(value="100m")]),
]


def objects():
    yield thing("host", "Node")
    for name in SERVED:
        pod = thing(name, annotations={"use": "750m"})
        (main,) = pod["spec"]["containers"]
        yield edited(
            pod, "spec", containers=[main | {"resources": {"requests": {"cpu": "500m"}}}, main | {"name": "side"}]
        )


def test_usage_is_what_kwok_served():
    simulation = Simulation([*USAGES, *objects()])
    simulation.advance(1)
    engine = engine_of(simulation)
    cluster = engine.cluster.store
    usage, metric = (
        KwokUsage(cluster, engine.clock, Warnings()),
        Metric("Resource", "cpu", "AverageValue", 1, "", None, None, {}),
    )
    assert {
        pod["metadata"]["name"]: (usage.usage(key, pod, metric) or 0) / 1000 for key, pod in cluster.all("Pod").items()
    } == SERVED


@pytest.mark.real
def test_kwok_still_serves_that():
    outside("KWOK")
    label = {"name": "pod", "value": "pod.metadata.name"}
    gauge = {"name": "cpu", "dimension": "pod", "kind": "gauge", "labels": [label], "value": 'pod.Usage("cpu")'}
    metric = kwok_object("Metric", "m", path="/metrics/nodes/{nodeName}/usage", metrics=[gauge])
    (port,) = free_ports(1)
    with Plane(API_SERVER_FLAGS) as plane:
        for each in objects():
            plane.create(each)
        with controller(plane, [rule("none", note()), rule("no-node", note(), kind="Node"), metric, *USAGES], port):
            for _ in range(12):
                time.sleep(5)
                text = httpx.get(f"http://127.0.0.1:{port}/metrics/nodes/host/usage", trust_env=False).text
                served = {name: round(float(value), 6) for name, value in re.findall(r'cpu\{pod="(.*)"\} (.*)', text)}
                if served == SERVED:
                    break
    assert served == SERVED
