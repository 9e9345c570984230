"""Random pods, and the objects that own and protect them."""

from tests.conformance.cases import rules
from tests.conformance.cases.case import APPS, GPU, HOST, IMAGES, NAMESPACES, ZONE, labels_of, manifest

OWNERS = {"web": "ReplicaSet", "db": "StatefulSet"}
ISCSI = {"targetPortal": "10.0.0.9:3260", "iqn": "iqn.2026-01.test.example:a", "lun": 0}


def pod(draw, name, probe=True):
    app = draw.choice([*APPS, "new"] if probe else APPS)
    made = manifest("v1", "Pod", name, draw.choice(["default", "default", "default", "shop", "batch"]))
    labels_of(made).update(app=app, rev=draw.choice("12"))
    if draw.chance(0.2):
        labels_of(made)["canary"] = "true"
    made["spec"] = _workload(draw, probe) | _placement(draw, app, probe)
    if app in OWNERS and draw.maybe("owners", 0.7):
        owner = {"apiVersion": "apps/v1", "kind": OWNERS[app], "name": app, "uid": f"owner-{app}", "controller": True}
        made["metadata"]["ownerReferences"] = [owner]
    _add_volumes(draw, made, probe)
    return made


def bound_pod(draw, index):
    made = pod(draw, f"pod-{index:03}", probe=False)
    made["spec"]["nodeName"] = draw.node_name()
    if draw.maybe("preemption", 0.75):
        made["spec"]["priorityClassName"] = draw.choice(["low", "low", "mid"])
    phase = draw.choice(["Running"] * 14 + ["Succeeded", "Failed"])
    made["status"] = {"phase": phase, "startTime": start_time(index)}
    if draw.chance(0.04):
        made["terminating"] = True
    return made


def start_time(index):
    """No two are equal, which leaves no tie between preemption candidates."""
    minute, second = divmod(index * 7919 % 3600, 60)
    return f"2026-01-01T00:{minute:02}:{second:02}Z"


def only_container(**requests):
    return [{"name": "main", "image": "example.test/web:1", "resources": {"requests": requests}}]


def claim_volumes(claims):
    return [{"name": f"v{i}", "persistentVolumeClaim": {"claimName": claim}} for i, claim in enumerate(claims)]


def container(draw, name, probe):
    kind, amounts = _amounts(draw, probe)
    resources = {kind: amounts}
    made = {"name": name, "image": draw.choice([*IMAGES, "example.test/tool"]), "resources": resources}
    if draw.maybe("resources", 0.12):
        resources.setdefault("limits", {})[GPU] = draw.choice(["1", "2"])
    if amounts and draw.maybe("resources", 0.05) and ("cpu" in amounts or "memory" in amounts):
        resources.setdefault("limits", {})["hugepages-2Mi"] = "512Mi"
    if name == "main" and draw.maybe("ports", 0.25):
        made["ports"] = [host_port(draw)]
    return made


def host_port(draw):
    port = draw.choice([80, 53])
    details = draw.choice([{}, {"protocol": "UDP"}, {"hostIP": "10.0.0.1"}, {"hostIP": "10.0.0.2"}])
    return {"containerPort": port, "hostPort": port, **details}


def drop_clashing_ports(bound):
    """A kubelet refuses a second pod on the same address and port, so no real node holds two."""
    taken = set()
    for each in bound:
        main = each["spec"]["containers"][0]
        use = (each["spec"].get("nodeName"), repr(main.get("ports")))
        if use in taken and "nodeName" in each["spec"]:
            main.pop("ports", None)
        taken.add(use)


def owners(draw):
    """Workloads and a Service, whose selectors give pods their default spreading."""
    objects = []
    for namespace in NAMESPACES:
        for app, kind in OWNERS.items():
            containers = [{"name": "main", "image": "example.test/web:1"}]
            template = {"metadata": {"labels": {"app": app}}, "spec": {"containers": containers}}
            spec = {"replicas": 0, "selector": rules.of_app(app), "template": template}
            objects.append(manifest("apps/v1", kind, app, namespace, spec=spec))
    selector = {"app": draw.choice(["cache", "web"]), **draw.choice([{}, {"rev": "1"}])}
    return [*objects, manifest("v1", "Service", "cache", "default", spec={"clusterIP": "None", "selector": selector})]


def budget(name, selector, allowed, namespace="default"):
    spec = {"maxUnavailable": 1, "selector": selector}
    status = {"disruptionsAllowed": allowed, "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
    return manifest("policy/v1", "PodDisruptionBudget", name, namespace, spec=spec, status=status)


def _amounts(draw, probe):
    amounts = {
        "cpu": draw.choice(["50m", "100m", "0.25", "500m", "750m", "1"]),
        "memory": draw.choice(["64Mi", "256Mi", "500M", "1Gi", "1.5Gi"]),
    }
    if "resources" not in draw.features:
        return "requests", amounts
    if probe and draw.chance(0.3):
        amounts = {
            "cpu": draw.choice(["0", "1.5", "3", "7", "40"]),
            "memory": draw.choice(["0", "3Gi", "12e9", "30Gi", "200Gi"]),
        }
    amounts = {resource: amount for resource, amount in amounts.items() if draw.chance(0.85)}
    if draw.chance(0.12):
        amounts["ephemeral-storage"] = draw.choice(["1Gi", "30G"])
    return draw.choice(["requests"] * 4 + ["limits"]), amounts


def _workload(draw, probe):
    spec = {"containers": [container(draw, name, probe) for name in ["main", "helper"][: draw.choice([1, 1, 2])]]}
    if draw.maybe("resources", 0.3):
        spec["initContainers"] = [
            container(draw, f"init-{i}", probe) | draw.choice([{}, {"restartPolicy": "Always"}])
            for i in range(draw.randint(1, 3))
        ]
    if draw.maybe("resources", 0.1):
        spec["runtimeClassName"] = "sandbox"
    if draw.maybe("resources", 0.06):
        for each in spec["containers"] + spec.get("initContainers", []):
            each["resources"] = {}
        spec["resources"] = {"requests": {"cpu": draw.choice(["1", "2500m"]), "memory": "2Gi"}}
    return spec


def _placement(draw, app, probe):
    spec = {}
    if draw.maybe("taints", 0.5):
        spec["tolerations"] = draw.sample(rules.TOLERATIONS, draw.randint(1, 2))
    if probe and draw.maybe("nodeaffinity", 0.15):
        spec["nodeSelector"] = {"disk": draw.choice(["ssd", "hdd"])}
    affinity = {
        "nodeAffinity": probe and rules.node_affinity(draw),
        "podAffinity": rules.pod_affinity(draw, probe),
        "podAntiAffinity": rules.pod_affinity(draw, probe),
    }
    if any(affinity.values()):
        spec["affinity"] = {kind: terms for kind, terms in affinity.items() if terms}
    if probe and draw.maybe("spread", 0.6):
        keys = draw.sample([ZONE, HOST, "rack"], draw.randint(1, 2))
        spec["topologySpreadConstraints"] = [rules.spread_constraint(draw, key, app) for key in keys]
    return spec


def _add_volumes(draw, made, probe):
    if draw.maybe("volumes", 0.9 if probe else 0.4):
        claims = draw.sample(draw.bound_claims, draw.choice([1, 1, 2]))
        if probe and draw.chance(0.08):
            claims[0] = draw.choice(["missing", "unbound-immediate"])
        made["metadata"]["namespace"] = "default"
        made["spec"]["volumes"] = claim_volumes(claims)
    elif draw.maybe("volumes", 0.5):
        made["spec"]["volumes"] = [{"name": "lun", "iscsi": ISCSI | {"readOnly": draw.chance(0.4)}}]
