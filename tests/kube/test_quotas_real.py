"""Generated ResourceQuotas and objects, beside kube-apiserver and the real quota controller."""

import random
import re
import time

import pytest

from seatrial.base.errors import InputError
from seatrial.base.warnings import Warnings
from seatrial.controllers.quota import QuotaController
from seatrial.kube.admission import admit
from seatrial.kube.kinds import QUOTA, kind_of
from seatrial.kube.objects import edited, key_of
from seatrial.kube.quantity import canonical, nanos
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore
from seatrial.sim.quotas import QuotaError
from tests.support.plane import MERGE_PATCH, Plane, collection_url, object_url
from tests.support.quotas import claim_spec, core, quota
from tests.support.scenes import HOST, REQUIRED
from tests.support.workloads import job

pytestmark = pytest.mark.real

GPU, FAST = "example.com/gpu", "fast.storageclass.storage.k8s.io"
COMPUTE = {
    **dict.fromkeys(("cpu", "requests.cpu", "limits.cpu"), ("1", "2500m", "4")),
    **dict.fromkeys(("memory", "requests.memory", "limits.memory"), ("1Gi", "2.5Gi", "4G")),
}
PODS = {"pods": (0, 2, 4), "count/pods": (3, 5), f"requests.{GPU}": (1, 3)}
CLAIMS = {"persistentvolumeclaims": (1, 3), "requests.storage": ("2Gi", "5G"), f"{FAST}/requests.storage": ("2Gi",)}
OTHERS = {
    **dict.fromkeys(("ephemeral-storage", "limits.ephemeral-storage"), ("1Gi", "3Gi")),
    **dict.fromkeys(("hugepages-2Mi", "requests.hugepages-2Mi"), ("2Mi", "6Mi")),
    **dict.fromkeys(("services", "services.nodeports", "services.loadbalancers", "count/services"), (0, 1, 2)),
    **dict.fromkeys(("configmaps", "count/secrets", "count/jobs.batch", f"{FAST}/persistentvolumeclaims"), (0, 1)),
    "resourcequotas": (5,),
}
SURROUNDINGS = [
    *({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": name}} for name in "ab"),
    {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": "heavy"},
        "handler": "heavy",
        "overhead": {"podFixed": {"cpu": "50m", "memory": "64Mi"}},
    },
]


def some(draw, choices, count):
    return {name: draw.choice(choices[name]) for name in draw.sample(sorted(choices), min(count, len(choices)))}


def named_scope(draw, scope):
    operator = draw.choice(["In", "NotIn", "Exists", "DoesNotExist"])
    values = {"values": [draw.choice("ab")]} if operator.endswith("In") else {}
    return {"scopeSelector": {"matchExpressions": [{"scopeName": scope, "operator": operator, **values}]}}


def any_quota(draw, name):
    plain = ["Terminating", "NotTerminating", "NotBestEffort", "CrossNamespacePodAffinity", "PriorityClass"]
    choices, count, spec = draw.choice(
        [
            (COMPUTE | PODS, 3, {}),
            (PODS | CLAIMS | OTHERS, 9, {}),
            (PODS | CLAIMS | OTHERS, 9, {}),
            (COMPUTE | PODS, 3, {"scopes": [draw.choice(plain)]}),
            (PODS, 2, {"scopes": ["BestEffort"]}),
            (COMPUTE | PODS, 3, named_scope(draw, "PriorityClass")),
            (CLAIMS, 2, named_scope(draw, "VolumeAttributesClass")),
        ]
    )
    return quota(some(draw, choices, count), name, **spec)


def container(draw, name):
    requests = {"cpu": draw.choice(["0", "100m", "0.5"]), "memory": draw.choice(["256Mi", "0.5Gi", "300M"])}
    limits = {"cpu": "1", "memory": "1Gi"}
    limits |= some(draw, {GPU: ("1", "2"), "hugepages-2Mi": ("4Mi",), "ephemeral-storage": ("700Mi",)}, 1)
    whole = {"requests": requests, "limits": limits}
    resources = draw.choice([whole] * 5 + [{}, {"requests": requests}, {"limits": limits}])
    return {"name": name, "image": "app", "resources": resources}


def any_pod(draw, name):
    if draw.random() < 0.12:
        resources = {"requests": {"cpu": "300m"}, "limits": {"cpu": "1500m", "memory": "1Gi"}}
        return core("Pod", name, spec={"containers": [{"name": "c", "image": "app"}], "resources": resources})
    steps = [container(draw, f"i{n}") | draw.choice([{}, {"restartPolicy": "Always"}]) for n in range(2)]
    term = {"topologyKey": HOST, **draw.choice([{}, {"namespaces": ["other"]}, {"namespaceSelector": {}}])}
    extras = {
        "initContainers": steps,
        "activeDeadlineSeconds": 600,
        "priorityClassName": draw.choice("ab"),
        "runtimeClassName": "heavy",
        "affinity": {"podAffinity": {REQUIRED: [term]}},
    }
    spec = {field: value for field, value in extras.items() if draw.random() < 0.35}
    return core("Pod", name, spec={"containers": [container(draw, f"c{n}") for n in range(draw.randint(1, 2))], **spec})


def any_object(draw, name):
    classes = some(draw, {"storageClassName": ("fast", "slow"), "volumeAttributesClassName": "ab"}, draw.randint(0, 2))
    service = draw.choice(
        [
            {},
            {"type": "NodePort"},
            {"type": "LoadBalancer"},
            {"type": "LoadBalancer", "allocateLoadBalancerNodePorts": False},
        ]
    )
    ports = [{"name": f"p{n}", "port": 80 + n} for n in range(draw.randint(1, 2))]
    return draw.choice(
        [any_pod(draw, name)] * 7
        + [core("PersistentVolumeClaim", name, spec=claim_spec(draw.choice(["1Gi", "1500M", "1.1Gi"]), **classes))] * 3
        + [core("Service", name, spec={"ports": ports, **service})] * 2
        + [core("ConfigMap", name), core("Secret", name), job(name)]
    )


def eventually(ask, expected):
    """The server's admission and the controller both read from caches."""
    deadline = time.monotonic() + 20
    while (answer := ask()) != expected and time.monotonic() < deadline:
        time.sleep(0.02)
    assert answer == expected


def sizes(quantities):
    return {resource: nanos(quantity) for resource, quantity in quantities.items()}


def comparable(message):
    """The notation of a total follows whichever object the controller happened to list first."""
    return message and re.sub(r"(?<=used: )\S+(?=, )", lambda used: _in_nanos(used[0]), message)


def _in_nanos(listed):
    return str(sizes(dict(each.split("=") for each in listed.split(","))))


class Twins:
    """One namespace, on the real server and in memory."""

    def __init__(self, plane, namespace):
        self.plane, self.namespace = plane, namespace
        self.cluster = MemoryStore(clock := VirtualClock(0))
        self.controller = QuotaController(self.cluster, clock, Warnings())
        self.refusals = []
        plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
        for each in SURROUNDINGS:
            self.cluster.create(each)

    def create(self, obj):
        obj = edited(obj, "metadata", namespace=self.namespace)
        if self._admits(admit(obj, self.cluster), None, "POST", collection_url(obj), obj):
            self.cluster.create(obj)
        self.compare_statuses()

    def change(self, current, section, fields, subresource=""):
        new = edited(current, section, **fields)
        if self._admits(new, current, "PATCH", object_url(new) + subresource, {section: fields}):
            self.cluster.update(current, new)
        self.compare_statuses()

    def delete(self, obj):
        self.plane.delete(obj)
        self.cluster.delete(kind_of(obj), key_of(obj))
        self.compare_statuses()

    def compare_statuses(self):
        while self.controller.settle():
            pass
        for each in self.cluster.all(QUOTA).values():

            def real(each=each):
                status = self.plane.get(each)["status"]
                return status.get("hard"), sizes(status.get("used", {}))

            eventually(real, (each["status"]["hard"], sizes(each["status"]["used"])))

    def _admits(self, obj, old, method, url, body):
        try:
            self.cluster.check_quota(obj, old)
            ours, by = None, ""
        except QuotaError as error:
            ours, by = str(error), error.tally.name
            self.refusals.append(ours)

        def send(**params):
            headers = MERGE_PATCH if old else None
            answer = self.plane.api.request(method, url, json=body, params=params, headers=headers)
            message = answer.json()["message"] if answer.is_error else None
            # Of several quotas that refuse, the server names any.
            is_another = ours and answer.status_code == 403 and not re.search(f"quota: {by}[,:]", message)
            return comparable(ours if is_another else message)

        eventually(lambda: send(dryRun="All"), comparable(ours))
        if ours is None:
            eventually(send, None)
        return ours is None


@pytest.fixture(scope="module")
def controlled():
    with Plane() as plane:
        for each in SURROUNDINGS:
            plane.create(each)
        plane.controllers(["resourcequota"])
        yield plane


def disturb(twins, draw):
    """Change or delete something that is there."""
    things = [
        each for kind in ("Pod", "Service", "PersistentVolumeClaim", QUOTA) for each in twins.cluster.all(kind).values()
    ]
    obj = draw.choice(things)
    if obj["kind"] == QUOTA:
        choices = COMPUTE | PODS | CLAIMS | OTHERS
        twins.change(obj, "spec", {"hard": {name: str(draw.choice(choices[name])) for name in obj["spec"]["hard"]}})
    elif obj["kind"] == "Service" and "type" not in obj["spec"]:
        twins.change(obj, "spec", {"type": "NodePort"})
    elif obj["kind"] == "Pod" and draw.random() < 0.6:
        twins.change(obj, "status", {"phase": "Succeeded"}, "/status")
    elif obj["kind"] != "Service":
        twins.delete(obj)


@pytest.mark.parametrize("seed", [*range(11), 149])
def test_answers_and_usage_are_the_servers(controlled, seed):
    draw, twins = random.Random(seed), Twins(controlled, f"case-{seed}")
    for number in range(draw.randint(0, 3)):
        twins.create(any_object(draw, f"early{number}"))
    for number in range(draw.randint(1, 3)):
        twins.create(any_quota(draw, f"q{number}"))
    for number in range(20):
        twins.create(any_object(draw, f"o{number}"))
        if draw.random() < 0.3:
            disturb(twins, draw)


def test_a_resize_and_a_new_deadline_are_charged_as_the_server_does(controlled):
    twins = Twins(controlled, "changes")

    def sized(cpu):
        return {"containers": [{"name": "c", "image": "app", "resources": {"requests": {"cpu": cpu}}}]}

    twins.create(quota({"cpu": 2}))
    twins.create(quota({"pods": 0}, "brief", scopes=["Terminating"]))
    twins.create(core("Pod", "p", spec=sized("1")))
    for fields, subresource in [
        (sized("1500m"), "/resize"),
        (sized("3"), "/resize"),
        ({"activeDeadlineSeconds": 9}, ""),
    ]:
        twins.change(twins.cluster.get("Pod", "changes/p"), "spec", fields, subresource)
    assert [each.partition("forbidden: ")[2] for each in twins.refusals] == [
        "exceeded quota: q, requested: cpu=1500m, used: cpu=1500m, limited: cpu=2",
        "exceeded quota: brief, requested: pods=1, used: pods=0, limited: pods=0",
    ]


def test_the_same_quotas_are_invalid(controlled):
    draw, verdicts = random.Random(0), []
    odd = {"gpu": (1,), "limits.hugepages-2Mi": (1,), "pods": ("500m", -1, 1), "count/pods": ("0.5", 1), "a b/c": (1,)}
    scopes = ["BestEffort", "NotBestEffort", "Terminating", "PriorityClass", "VolumeAttributesClass", "Other"]
    for _ in range(300):
        spec = draw.choice([{}, {"scopes": draw.sample(scopes, 2)}, named_scope(draw, draw.choice(scopes))])
        obj = quota(some(draw, COMPUTE | PODS | CLAIMS | OTHERS | odd, draw.randint(1, 2)), **spec)
        try:
            verdicts.append(bool(admit(obj, None)))
        except InputError:
            verdicts.append(False)
        assert (
            controlled.api.post(collection_url(obj), json=obj, params={"dryRun": "All"}).is_success == verdicts[-1]
        ), obj
    assert 50 < sum(verdicts) < 250


def test_quantities_are_printed_as_the_server_prints_them(controlled):
    written = [
        "0.1",
        "1.5",
        "2000m",
        "1000",
        "1024",
        "0.5Gi",
        "1.5Ki",
        "0.5Ki",
        "1.1Gi",
        "2048Mi",
        "12e5",
        "1500M",
        "3e3",
    ]
    obj = quota({f"kubernetes.io/r{number}": each for number, each in enumerate(written)})
    real = controlled.api.post(collection_url(obj), json=obj, params={"dryRun": "All"}).json()["spec"]["hard"]
    assert {name: canonical(nanos(each), each) for name, each in obj["spec"]["hard"].items()} == real
