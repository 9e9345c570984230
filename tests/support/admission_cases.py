"""Hand-written objects for admission. The real API server is asked about the same ones."""

from seatrial.kube.validation import PREFERRED, REQUIRED

NAMESPACE = "admission"
LIMITED = "admission-limited"


def obj(api_version, kind, name="x", namespace=None, **fields):
    meta = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": meta, **fields}


def container(name="main", ports=None, restart=None, **resources):
    optional = {"resources": resources, "ports": ports, "restartPolicy": restart}
    return {"name": name, "image": "web", **{field: value for field, value in optional.items() if value}}


def pod(*containers, namespace=NAMESPACE, **spec):
    spec = {"containers": list(containers) or [container()], **spec}
    return obj("v1", "Pod", "x", namespace, metadata={"labels": {"app": "web", "hash": "1"}}, spec=spec)


def priority_class(name="x", **fields):
    return obj("scheduling.k8s.io/v1", "PriorityClass", name, **fields)


def storage_class(name="x", **fields):
    return obj("storage.k8s.io/v1", "StorageClass", name, **{"provisioner": "example.com/disk", **fields})


def claim(metadata=(), **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}, **spec}
    return obj("v1", "PersistentVolumeClaim", "x", NAMESPACE, metadata=dict(metadata), spec=spec)


def volume(**spec):
    source = {"csi": {"driver": "example.com", "volumeHandle": "1"}}
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, **source, **spec}
    return obj("v1", "PersistentVolume", spec=spec)


def budget(**spec):
    return obj("policy/v1", "PodDisruptionBudget", "x", NAMESPACE, spec=spec)


def spread(**fields):
    return {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", **fields}


def spread_pod(**fields):
    return pod(topologySpreadConstraints=[spread(**fields)])


def node_term_pod(part="matchExpressions", **expression):
    return pod(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{part: [{"key": "a", **expression}]}]}}})


TERM = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["hash", "absent"], "mismatchLabelKeys": ["app"]}
TERMS = {REQUIRED: [TERM], PREFERRED: [{"weight": 5, "podAffinityTerm": TERM}]}
LIMIT_RANGE = obj(
    "v1",
    "LimitRange",
    "bounds",
    LIMITED,
    spec={
        "limits": [
            {
                "type": "Container",
                "max": {"cpu": "2"},
                "min": {"cpu": "100m", "ephemeral-storage": "1Mi"},
                "default": {"memory": "1Gi"},
                "defaultRequest": {"cpu": "1"},
                "maxLimitRequestRatio": {"memory": "2"},
            },
            {"type": "Pod", "max": {"cpu": "5"}},
        ]
    },
)
SURROUNDINGS = [
    LIMIT_RANGE,
    priority_class("usual", value=7, globalDefault=True),
    priority_class("polite", value=100, preemptionPolicy="Never"),
    storage_class("standard", metadata={"annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}),
    obj(
        "node.k8s.io/v1",
        "RuntimeClass",
        "sandbox",
        handler="sandbox",
        overhead={"podFixed": {"cpu": "250m"}},
        scheduling={"nodeSelector": {"sandbox": "yes"}, "tolerations": [{"key": "sandbox", "operator": "Exists"}]},
    ),
]

ACCEPTED = {
    "plain pod": pod(),
    "empty strings": pod(nodeName="", schedulerName="", restartPolicy="", priorityClassName=""),
    "negative grace": pod(terminationGracePeriodSeconds=-5),
    "limits": pod(
        container(limits={"cpu": 2, "memory": "1Gi", "example.com/gpu": "1"}, requests={"cpu": "1"}),
        initContainers=[container("init", limits={"cpu": "3"})],
    ),
    "finer than a thousandth": pod(container(requests={"cpu": "1500u"}, limits={"cpu": "0.0011"})),
    "pod-level limits": pod(
        container(requests={"cpu": "500m"}),
        initContainers=[container("side", restart="Always", limits={"cpu": "250m"})],
        resources={"limits": {"cpu": "2", "memory": "1Gi"}},
    ),
    "pod-level requests": pod(container(requests={"memory": "1Gi"}), resources={"requests": {"cpu": "2"}}),
    "pod-level huge pages": pod(
        container(limits={"memory": "1Gi", "hugepages-2Mi": "4Mi"}), resources={"requests": {"cpu": "2"}}
    ),
    "host network": pod(
        container(ports=[{"containerPort": 80}, {"containerPort": 53, "protocol": "UDP"}]),
        initContainers=[container("init", ports=[{"containerPort": 81}])],
        hostNetwork=True,
    ),
    "ports": pod(container(ports=[{"containerPort": 80}, {"containerPort": 81, "hostPort": 8081}])),
    "class": pod(priorityClassName="polite"),
    "built-in class": pod(priorityClassName="system-node-critical"),
    "runtime": pod(runtimeClassName="sandbox", nodeSelector={"a": "b"}),
    "tolerates everything": pod(tolerations=[{"operator": "Exists"}]),
    "tolerates one default": pod(tolerations=[{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]),
    "tolerates another effect": pod(tolerations=[{"operator": "Exists", "effect": "NoSchedule"}]),
    "affinity keys": pod(affinity={"podAffinity": TERMS, "podAntiAffinity": TERMS}),
    "spread keys": spread_pod(labelSelector={"matchLabels": {"app": "web"}}, matchLabelKeys=["hash", "absent"]),
    "rbd": pod(volumes=[{"name": "disk", "rbd": {"monitors": ["ceph"], "image": "a"}}]),
    "gated": pod(schedulingGates=[{"name": "quota"}]),
    "limit range defaults": pod(namespace=LIMITED, initContainers=[container("init", limits={"cpu": "500m"})]),
    "limit range": {**LIMIT_RANGE, "metadata": {"name": "x", "namespace": NAMESPACE}},
    "namespace": obj("v1", "Namespace", metadata={"labels": {"kubernetes.io/metadata.name": "wrong"}}),
    "node": obj("v1", "Node", status={"capacity": {"cpu": "4", "pods": "10"}}),
    "node with allocatable": obj(
        "v1", "Node", status={"capacity": {"cpu": "4", "pods": "9"}, "allocatable": {"cpu": "3"}}
    ),
    "claim": claim(),
    "claim of no class": claim(storageClassName=""),
    "claim with the old annotation": claim({"annotations": {"volume.beta.kubernetes.io/storage-class": "old"}}),
    "volume": volume(),
    "storage class": storage_class(),
    "priority class": priority_class(value=-5),
    "budget": budget(maxUnavailable="100%"),
    "replication controller": obj(
        "v1",
        "ReplicationController",
        "x",
        NAMESPACE,
        spec={"template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container()]}}},
    ),
}

# What our message says, and the object.
REFUSED = {
    "no containers": pod(containers=[]),
    "no PriorityClass absent": pod(priorityClassName="absent"),
    "no RuntimeClass absent": pod(runtimeClassName="absent"),
    "contradicts RuntimeClass": pod(runtimeClassName="sandbox", nodeSelector={"sandbox": "no"}),
    "request 2 is above its limit 1": pod(container(requests={"cpu": "2"}, limits={"cpu": "1"})),
    "'gpu' is not a resource": pod(container(limits={"gpu": "1"})),
    "'CPU' is not a resource": pod(container(requests={"CPU": "1"})),
    "cpu is -1": pod(container(requests={"cpu": "-1"})),
    "whole units": pod(container(limits={"example.com/gpu": "0.5"})),
    "cannot be overcommitted": pod(container(requests={"example.com/gpu": "1"}, limits={"example.com/gpu": "2"})),
    "move example.com/gpu to a container": pod(resources={"limits": {"example.com/gpu": "1"}}),
    "less than the containers": pod(container(requests={"cpu": "2"}), resources={"requests": {"cpu": "1"}}),
    "must equal containerPort": pod(container(ports=[{"containerPort": 80, "hostPort": 81}]), hostNetwork=True),
    "protocol is 'tcp'": pod(container(ports=[{"containerPort": 80, "protocol": "tcp"}])),
    "restartPolicy is 'never'": pod(restartPolicy="never"),
    "activeDeadlineSeconds is 0": pod(activeDeadlineSeconds=0),
    "nodeName and schedulingGates": pod(nodeName="a", schedulingGates=[{"name": "quota"}]),
    "operator is 'exists'": pod(tolerations=[{"key": "a", "operator": "exists"}]),
    "effect is 'noSchedule'": pod(tolerations=[{"key": "a", "effect": "noSchedule"}]),
    "toleration has no key": pod(tolerations=[{"effect": "NoSchedule"}]),
    "Exists and a value": pod(tolerations=[{"key": "a", "operator": "Exists", "value": "b"}]),
    "needs effect: NoExecute": pod(tolerations=[{"key": "a", "tolerationSeconds": 5}]),
    "maxSkew is 0": spread_pod(maxSkew=0),
    "no topologyKey": spread_pod(topologyKey=""),
    "whenUnsatisfiable is 'Never'": spread_pod(whenUnsatisfiable="Never"),
    "has minDomains": spread_pod(whenUnsatisfiable="ScheduleAnyway", minDomains=2),
    "nodeTaintsPolicy is 'Honour'": spread_pod(nodeTaintsPolicy="Honour"),
    "no labelSelector": spread_pod(matchLabelKeys=["hash"]),
    "repeats zone": pod(topologySpreadConstraints=[spread(), spread(maxSkew=2)]),
    "In has no values": node_term_pod(operator="In"),
    "Exists takes no values": node_term_pod(operator="Exists", values=["b"]),
    "Gt takes exactly one": node_term_pod(operator="Gt", values=["1", "2"]),
    "operator for a is 'Equals'": node_term_pod(operator="Equals", values=["b"]),
    "key in matchFields": node_term_pod("matchFields", operator="In", values=["b"]),
    "no nodeSelectorTerms": pod(affinity={"nodeAffinity": {REQUIRED: {}}}),
    "term is 0; use 1 to 100": pod(affinity={"nodeAffinity": {PREFERRED: [{"weight": 0, "preference": {}}]}}),
    "term is 101": pod(affinity={"podAffinity": {PREFERRED: [{"weight": 101, "podAffinityTerm": TERM}]}}),
    "in both": pod(affinity={"podAntiAffinity": {REQUIRED: [{**TERM, "mismatchLabelKeys": ["absent"]}]}}),
    "of at most 2;": pod(container(limits={"cpu": "3"}), namespace=LIMITED),
    "of at least 100m": pod(container(requests={"cpu": "50m"}), namespace=LIMITED),
    "at most 2 times its request": pod(container(requests={"memory": "100Mi"}), namespace=LIMITED),
    "requires the pod": pod(container("a"), container("b"), container("c"), namespace=LIMITED),
    "with the defaults of LimitRange bounds": pod(container(requests={"memory": "2Gi"}), namespace=LIMITED),
    "taint a is missing": obj("v1", "Node", spec={"taints": [{"key": "a"}]}),
    "offers -1 of cpu": obj("v1", "Node", status={"capacity": {"cpu": "-1"}}),
    "accessModes is 'RWO'": claim(accessModes=["RWO"]),
    "storage must be more than 0": claim(resources={}),
    "required has no nodeSelectorTerms": volume(nodeAffinity={}),
    "volumeBindingMode is 'Late'": storage_class(volumeBindingMode="Late"),
    "no provisioner": storage_class(provisioner=""),
    "value is 1000000001": priority_class(value=1_000_000_001),
    "both minAvailable and maxUnavailable": budget(minAvailable=1, maxUnavailable=1),
    "minAvailable is '2'": budget(minAvailable="2"),
    "maxUnavailable is '101%'": budget(maxUnavailable="101%"),
}
