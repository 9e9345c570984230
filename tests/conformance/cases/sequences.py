"""Families in which probes stay where they land while the cluster changes around them."""

from copy import deepcopy

from tests.conformance.cases import nodes, plain, pods, profiles
from tests.conformance.cases.case import (
    APPS,
    HOST,
    PREFERRED,
    REQUIRED,
    ZONE,
    Delete,
    Patch,
    expression,
    manifest,
    name_of,
)


def small(draw):
    case = plain.cluster(draw, node_count=draw.randint(4, 8))
    case.steps = Story(draw, case).steps(probe_count=24)
    return case


def moving_images(draw):
    case = plain.cluster(draw, node_count=4, pod_count=4)
    case.steps = Story(draw, case).steps(probe_count=10)
    return case


def stale_images(draw):
    """A second node pulls an image, and the first is still scored as if it were the only holder."""
    case = plain.cluster(draw, node_count=4, pod_count=1)
    first, second, *_ = draw.nodes
    held = {"images": [{"names": ["example.test/web:1"], "sizeBytes": 900_000_000}]}
    first["status"].update(held)
    too_big, probe = plain.probes(draw, 2)
    too_big["spec"]["containers"] = pods.only_container(cpu="1000")
    probe["spec"]["containers"] = pods.only_container(cpu="10m")
    case.steps = [too_big, Patch(second, {"status": held}, "status"), probe]
    return case


def large(draw):
    """Every node is scored, so the answers do not depend on where the search starts."""
    case = plain.cluster(draw, node_count=draw.randint(105, 130), pod_count=60)
    case.config = {"parallelism": 1, "percentageOfNodesToScore": 100}
    case.steps = Story(draw, case).steps(probe_count=12)
    return case


def rotation(draw):
    """Each probe ranks some nodes far apart, so the winner is unique and shows which part was searched."""
    case = plain.cluster(draw, node_count=draw.randint(160, 240), pod_count=10)
    return _tie_free(draw, case, {"score": {"enabled": profiles.weighted(NodeAffinity=100)}}, 12, _rank_nodes)


def first_fit(draw):
    """With no score plugin the search stops at the first node that fits, even in a small cluster."""
    return _tie_free(draw, plain.cluster(draw), profiles.NO_SCORING, 30, lambda draw, probe: None)


class Story:
    """Draws steps, keeping track of what may exist by then."""

    def __init__(self, draw, case):
        self.draw = draw
        self.pods = [pod for pod in case.all("Pod") if pod["status"]["phase"] == "Running"]
        pods.drop_clashing_ports(self.pods)
        self.services = case.all("Service")
        self.next_index = 500
        # Few templates, so that an answer is often computed from what was cached before a change.
        self.templates = plain.probes(draw, 6)

    def steps(self, probe_count):
        changes = [self.delete_pod, self.relabel_pod, self.add_bound_pod] * 2
        changes += [self.add_node, self.delete_node, self.relabel_node, self.relabel_node, self.taint_node]
        changes += [self.resize_node, self.cordon_node]
        if "selectors-change" in self.draw.features:
            changes += [self.relabel_namespace, self.retarget_service] * 2
        if "images" in self.draw.features:
            changes = [self.pull_images, self.pull_images, self.add_node, self.delete_node]
        steps = []
        for index in range(probe_count):
            steps.append(self.probe(f"probe-{index}"))
            steps += [self.draw.choice(changes)() for _ in range(self.draw.choice([0, 1, 1, 2, 3]))]
            if "images" in self.draw.features:
                steps += self.heartbeats(index)
        return steps

    def probe(self, name):
        pod = deepcopy(self.draw.choice(self.templates)) if self.draw.chance(0.7) else pods.pod(self.draw, name)
        pod["metadata"]["name"] = name
        self.pods.append(pod)
        return pod

    def add_bound_pod(self):
        self.next_index += 1
        pod = pods.pod(self.draw, f"pod-{self.next_index}", probe=False)
        pod["spec"]["nodeName"] = self.draw.node_name()
        pod["spec"]["containers"][0].pop("ports", None)
        self.pods.append(pod)
        return pod

    def delete_pod(self):
        return Delete(self.draw.choice(self.pods), grace_seconds=self.draw.choice([0, 0, 3600]))

    def relabel_pod(self):
        labels = self.draw.choice([{"app": self.draw.choice(APPS)}, {"canary": "true"}, {"canary": None, "rev": "3"}])
        return Patch(self.draw.choice(self.pods), {"metadata": {"labels": labels}})

    def add_node(self):
        self.next_index += 1
        self.draw.nodes.append(nodes.node(self.draw, self.next_index))
        return self.draw.nodes[-1]

    def delete_node(self):
        if len(self.draw.nodes) < 4:
            return self.add_node()
        return Delete(self.draw.nodes.pop(self.draw.randrange(len(self.draw.nodes))))

    def relabel_node(self):
        key, value = self.draw.choice([(ZONE, self.draw.zone()), (ZONE, "zone-d"), ("rack", "r1"), ("disk", "ssd")])
        return self._patch_node({"metadata": {"labels": {key: value if self.draw.chance(0.8) else None}}})

    def taint_node(self):
        keys = self.draw.sample(nodes.TAINT_KEYS, self.draw.randint(0, 2))
        return self._patch_node({"spec": {"taints": [nodes.taint(self.draw, key) for key in keys]}})

    def cordon_node(self):
        return self._patch_node({"spec": {"unschedulable": self.draw.chance(0.6)}})

    def resize_node(self):
        return self._patch_node({"status": {"allocatable": {"cpu": str(self.draw.choice([1, 3, 24]))}}}, "status")

    def pull_images(self):
        return self._patch_node({"status": {"images": nodes.images(self.draw)}}, "status")

    def heartbeats(self, number):
        """kube-scheduler recounts the holders of a node's images only when that node or one of its pods changes."""
        return [Patch(node, {"metadata": {"annotations": {"beat": str(number)}}}) for node in self.draw.nodes]

    def relabel_namespace(self):
        namespace = manifest("v1", "Namespace", self.draw.choice(["shop", "batch"]))
        return Patch(namespace, {"metadata": {"labels": {"tier": self.draw.choice(["front", "back", None])}}})

    def retarget_service(self):
        return Patch(self.services[0], {"spec": {"selector": {"app": self.draw.choice(APPS), "rev": None}}})

    def _patch_node(self, patch, subresource=""):
        return Patch(self.draw.choice(self.draw.nodes), patch, subresource)


def _tie_free(draw, case, plugins, probe_count, prefer):
    case.config = {"parallelism": 1, "profiles": [{"schedulerName": "default-scheduler", "plugins": plugins}]}
    case.tie_free = True
    lasting = list(draw.nodes)
    case.steps = Story(draw, case).steps(probe_count)
    for step in case.steps:
        if isinstance(step, dict) and name_of(step).startswith("probe-"):
            prefer(draw, step)
            if draw.chance(0.1):
                term = {"matchFields": [expression("metadata.name", "In", name_of(draw.choice(lasting)))]}
                step["spec"].setdefault("affinity", {})["nodeAffinity"] = {REQUIRED: {"nodeSelectorTerms": [term]}}
    return case


def _rank_nodes(draw, probe):
    probe["spec"].setdefault("affinity", {})["nodeAffinity"] = {
        PREFERRED: [
            {"weight": 100 - 7 * rank, "preference": {"matchExpressions": [expression(HOST, "In", name_of(node))]}}
            for rank, node in enumerate(draw.sample(draw.nodes, 14))
        ]
    }
