"""Defaults and admission for pods. The helpers fill in `spec`, which is this module's own copy.

It follows pkg/apis/core/v1/defaults.go.
"""

from seatrial.base.errors import InputError, Inside
from seatrial.kube import validation
from seatrial.kube.defaults import limit_ranges
from seatrial.kube.defaults.containers import admit_container, pod_level_resources
from seatrial.kube.defaults.core import SYSTEM_PRIORITIES, Lookup
from seatrial.kube.objects import EMPTY, Obj, condition_of, conditions_with, labels_of
from seatrial.kube.pods import DEFAULT_GRACE_SECONDS, DEFAULT_SCHEDULER

_DEFAULTS = {
    "restartPolicy": "Always",
    "schedulerName": DEFAULT_SCHEDULER,
    "terminationGracePeriodSeconds": DEFAULT_GRACE_SECONDS,
}
_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{state}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for state in ("not-ready", "unreachable")
]
_PENDING = {"phase": "Pending"}
_GATED = {
    "type": "PodScheduled",
    "status": "False",
    "reason": "SchedulingGated",
    "message": "Scheduling is blocked due to non-empty scheduling gates",
}
_SCALARS = frozenset({*_DEFAULTS, "nodeName", "preemptionPolicy", "activeDeadlineSeconds"})
LABEL_KEYS = (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn"))


def admit_pod(pod: Obj, cluster: Lookup) -> Obj:
    try:
        return _admitted(pod, cluster)
    except InputError as error:
        raise error.at("spec") from None


def check_pod_spec(spec: Obj) -> None:
    """What holds of a template's spec too: nothing that depends on the cluster."""
    spec = {**_DEFAULTS, **spec}
    _settle_scalars(spec)
    _settle_containers(spec)
    _with_default_tolerations(spec.get("tolerations", []))
    with Inside("affinity"):
        validation.check_affinity(spec.get("affinity", EMPTY))
    validation.check_spread("topologySpreadConstraints", spec.get("topologySpreadConstraints", []))


def _admitted(pod: Obj, cluster: Lookup) -> Obj:
    written = pod.get("spec", EMPTY)
    spec = _DEFAULTS | written
    if not _SCALARS.isdisjoint(written):
        _settle_scalars(spec)
    _settle_containers(spec)
    if ranges := cluster.all("LimitRange"):
        namespace = pod["metadata"].get("namespace")
        _apply_limit_ranges(spec, [each for each in ranges.values() if each["metadata"].get("namespace") == namespace])
    _set_priority(spec, cluster)
    spec["tolerations"] = _with_default_tolerations(spec["tolerations"]) if "tolerations" in spec else _TOLERATIONS
    if spec.get("runtimeClassName"):
        _apply_runtime_class(spec, cluster)
    if "volumes" in spec and any("rbd" in volume for volume in spec["volumes"]):
        spec["volumes"] = [_with_pool(volume) for volume in spec["volumes"]]
    if "affinity" in spec:
        with Inside("affinity"):
            validation.check_affinity(spec["affinity"])
        spec["affinity"] = _affinity_with_label_keys(spec["affinity"], labels_of(pod))
    if constraints := spec.get("topologySpreadConstraints"):
        validation.check_spread("topologySpreadConstraints", constraints)
        spec["topologySpreadConstraints"] = [_with_label_keys(each, labels_of(pod)) for each in constraints]
    status = _PENDING | pod["status"] if "status" in pod else _PENDING
    if spec.get("schedulingGates"):
        if "nodeName" in spec:
            raise InputError("it has both nodeName and schedulingGates; remove one of them").at("nodeName")
        if condition_of(pod, "PodScheduled") is None:
            status = {**status, "conditions": conditions_with(pod, _GATED)}
    return {**pod, "spec": spec, "status": status}


def _settle_scalars(spec: Obj) -> None:
    if spec.get("nodeName") == "":
        del spec["nodeName"]
    for field in ("restartPolicy", "schedulerName"):
        spec[field] = spec[field] or _DEFAULTS[field]
    if spec["terminationGracePeriodSeconds"] < 0:
        spec["terminationGracePeriodSeconds"] = 1
    validation.check_choice("restartPolicy", spec["restartPolicy"], ("Always", "OnFailure", "Never"))
    if "preemptionPolicy" in spec:
        validation.check_choice("preemptionPolicy", spec["preemptionPolicy"], validation.PREEMPTION_POLICIES)
    if "activeDeadlineSeconds" in spec:
        validation.check_range("activeDeadlineSeconds", spec["activeDeadlineSeconds"], 1)


def _settle_containers(spec: Obj) -> None:
    if not spec.get("containers"):
        raise InputError("it has no containers; list at least one under spec.containers")
    host_network = spec.get("hostNetwork", False)
    for section in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(section, ())):
            try:
                admitted = admit_container(container, host_network)
            except InputError as error:
                raise error.at(f"{section}[{index}]") from None
            if admitted is not container:
                spec[section] = [*spec[section][:index], admitted, *spec[section][index + 1 :]]
    if "resources" in spec:
        spec["resources"] = pod_level_resources(spec)


def _apply_limit_ranges(spec: Obj, ranges: list[Obj]) -> None:
    for limit_range in ranges:
        for section in ("containers", "initContainers"):
            if section in spec:
                spec[section] = [limit_ranges.with_defaults(each, limit_range) for each in spec[section]]
        try:
            _settle_containers(spec)
        except InputError as error:
            text = f"with the defaults of LimitRange {limit_range['metadata']['name']}, {error}"
            raise InputError(text).at(error.field) from None
    for limit_range in ranges:
        limit_ranges.enforce(limit_range, spec)


def _set_priority(spec: Obj, cluster: Lookup) -> None:
    chosen: Obj | None = None
    if name := spec.get("priorityClassName"):
        chosen = cluster.get("PriorityClass", name)
        if name in SYSTEM_PRIORITIES:
            spec.setdefault("priority", SYSTEM_PRIORITIES[name])
        elif chosen is None and "priority" not in spec:
            text = f"there is no PriorityClass {name}; add it to the sources, or set spec.priority"
            raise InputError(text).at("priorityClassName")
    elif "priority" not in spec:
        for each in cluster.all("PriorityClass").values():
            if each.get("globalDefault") and (chosen is None or each.get("value", 0) < chosen.get("value", 0)):
                chosen = each
                spec["priorityClassName"] = each["metadata"]["name"]
    chosen = chosen or EMPTY
    spec.setdefault("priority", chosen.get("value", 0))
    spec.setdefault("preemptionPolicy", chosen.get("preemptionPolicy", "PreemptLowerPriority"))


def _with_default_tolerations(tolerations: list[Obj]) -> list[Obj]:
    for index, each in enumerate(tolerations):
        try:
            validation.check_toleration(each)
        except InputError as error:
            raise error.at(f"tolerations[{index}]") from None
    covered = {each.get("key", "") for each in tolerations if each.get("effect", "") in ("", "NoExecute")}
    return tolerations if "" in covered else tolerations + [each for each in _TOLERATIONS if each["key"] not in covered]


def _apply_runtime_class(spec: Obj, cluster: Lookup) -> None:
    name = spec["runtimeClassName"]
    runtime = cluster.get("RuntimeClass", name)
    if runtime is None:
        if "overhead" in spec:
            return
        text = f"there is no RuntimeClass {name}; add it to the sources, or set spec.overhead"
        raise InputError(text).at("runtimeClassName")
    if overhead := runtime.get("overhead", EMPTY).get("podFixed"):
        spec.setdefault("overhead", overhead)
    scheduling = runtime.get("scheduling", EMPTY)
    for key, value in scheduling.get("nodeSelector", EMPTY).items():
        spec["nodeSelector"] = {key: value, **spec.get("nodeSelector", EMPTY)}
        if spec["nodeSelector"][key] != value:
            text = f"its nodeSelector contradicts RuntimeClass {name}, which sets {key}={value}; remove it"
            raise InputError(text).at(f"nodeSelector[{key!r}]")
    own = spec["tolerations"]
    spec["tolerations"] = own + [each for each in scheduling.get("tolerations", ()) if each not in own]


def _with_pool(volume: Obj) -> Obj:
    """Two RBD volumes conflict only if they name the same pool."""
    return (
        {**volume, "rbd": {**volume["rbd"], "pool": volume["rbd"].get("pool") or "rbd"}} if "rbd" in volume else volume
    )


def _affinity_with_label_keys(affinity: Obj, labels: dict[str, str]) -> Obj:
    for side in ("podAffinity", "podAntiAffinity"):
        if side not in affinity:
            continue
        terms = dict(affinity[side])
        if validation.REQUIRED in terms:
            terms[validation.REQUIRED] = [_with_label_keys(term, labels) for term in terms[validation.REQUIRED]]
        if validation.PREFERRED in terms:
            terms[validation.PREFERRED] = [
                {**each, "podAffinityTerm": _with_label_keys(each["podAffinityTerm"], labels)}
                for each in terms[validation.PREFERRED]
            ]
        if terms != affinity[side]:
            affinity = {**affinity, side: terms}
    return affinity


def _with_label_keys(term: Obj, labels: dict[str, str]) -> Obj:
    """An affinity term or spread constraint whose selector also asks for the pod's own values of its label keys."""
    for field, operator in LABEL_KEYS:
        for key in term.get(field, ()):
            expressions = term["labelSelector"].get("matchExpressions", [])
            wanted = {"key": key, "operator": operator, "values": [labels.get(key)]}
            if key in labels and wanted not in expressions:
                term = {**term, "labelSelector": {**term["labelSelector"], "matchExpressions": [*expressions, wanted]}}
    return term
