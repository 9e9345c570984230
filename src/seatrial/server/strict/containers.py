"""Rules for containers that span several fields."""

import re

from seatrial.kube.quantity import nanos
from seatrial.kube.resources import NATIVE
from seatrial.server.strict.formats import KEY, LABEL
from seatrial.server.strict.places import Faults, FieldValue, distinct

_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_POD_FIELDS = ("metadata.name", "metadata.namespace", "metadata.uid")
_FOR_VARIABLES = (
    *_POD_FIELDS,
    *("spec.nodeName", "spec.serviceAccountName", "status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs"),
)
FOR_FILES = (*_POD_FIELDS, "metadata.labels", "metadata.annotations")


def of_container(container: FieldValue, spec: FieldValue, volumes: dict[str, FieldValue], *, is_init: bool) -> Faults:
    yield from LABEL.faults(container["name"])
    yield from container["image"].required("name an image, even though none is pulled here")
    for port in container["ports"]:
        yield from port["containerPort"].required()
        yield from port["containerPort"].within(1, 65535)
    yield from distinct(port["name"] for port in container["ports"])
    for variable in container["env"]:
        if variable["value"]:
            yield from variable["valueFrom"].refused("cannot stand beside value; keep one")
        yield from of_field_reference(variable["valueFrom.fieldRef.fieldPath"], _FOR_VARIABLES)
    yield from _of_mounts(container, volumes)
    yield from _of_probes(container, spec, is_init=is_init)
    yield from _of_resources(container["resources"], spec)
    yield from _of_privileges(container["securityContext"], spec)
    yield from distinct(each["resourceName"] for each in container["resizePolicy"])
    for policy in container["resizePolicy"] if spec["restartPolicy"].value == "Never" else ():
        yield from policy["restartPolicy"].among(["NotRequired"])


def of_field_reference(path: FieldValue, fields: tuple[str, ...]) -> Faults:
    if entry := re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path.value or ""):
        yield from KEY.faults(FieldValue(entry[2].lower() if entry[1] == "annotations" else entry[2], path.path))
    else:
        yield from path.among(fields)


def of_profiles(context: FieldValue) -> Faults:
    for profile in (context["seccompProfile"], context["appArmorProfile"]):
        if profile["type"].value == "Localhost":
            yield from profile["localhostProfile"].required()
        else:
            yield from profile["localhostProfile"].refused("needs type: Localhost")


def _of_mounts(container: FieldValue, volumes: dict[str, FieldValue]) -> Faults:
    mounts, devices = container["volumeMounts"], container["volumeDevices"]
    for each in (*mounts, *devices):
        if each["name"] and each["name"].value not in volumes:
            yield each["name"].fault(f"is {each['name'].value[:80]!r}, but there is no volume of that name; add one")
    yield from distinct([*(each["mountPath"] for each in mounts), *(each["devicePath"] for each in devices)])
    yield from distinct(each["name"] for each in devices)
    for device in devices:
        volume = volumes.get(device["name"].value)
        if volume and not (volume["spec"] or volume["persistentVolumeClaim"] or volume["ephemeral"]):
            yield device["name"].fault("must name a volume that comes from a claim")
        if any(each["name"].value == device["name"].value for each in mounts):
            yield device["name"].fault("is also in volumeMounts; keep one")
    for mount in mounts:
        if mount["subPath"]:
            yield from mount["subPathExpr"].refused("cannot stand beside subPath; keep one")
        if mount["mountPropagation"].value == "Bidirectional" and not container["securityContext.privileged"]:
            yield mount["mountPropagation"].fault("can be Bidirectional only in a privileged container")
        if not mount["readOnly"] or mount["mountPropagation"].value not in (None, "None"):
            yield from mount["recursiveReadOnly"].among(["Disabled"])


def _of_probes(container: FieldValue, spec: FieldValue, *, is_init: bool) -> Faults:
    if is_init and container["restartPolicy"].value != "Always":
        for name in (*_PROBES, "lifecycle"):
            yield from container[name].refused("needs restartPolicy: Always in an init container")
    for name in ("livenessProbe", "startupProbe"):
        yield from container[f"{name}.successThreshold"].within(0, 1)
    yield from container["readinessProbe.terminationGracePeriodSeconds"].refused("is not for this probe; remove it")
    grace = spec["terminationGracePeriodSeconds"]
    for hook in ("postStart", "preStop"):
        yield from container[f"lifecycle.{hook}.sleep.seconds"].within(0, grace.value if grace.is_set else 30)


def _of_resources(resources: FieldValue, spec: FieldValue) -> Faults:
    names = {*(resources["requests"].value or ()), *(resources["limits"].value or ())}
    for section in ("requests", "limits"):
        for name, size in resources[section].entries():
            yield from KEY.faults(size, name)
            if name.startswith("hugepages-"):
                yield from FieldValue(name.removeprefix("hugepages-"), size.path).passes(nanos)
                if names.isdisjoint(("cpu", "memory")):
                    yield size.fault("needs a request or limit of cpu or memory beside it")
            if name not in NATIVE and "kubernetes.io/" not in name and not resources["limits"].entry(name).is_set:
                yield size.fault("needs an equal limit, since it cannot be overcommitted")
    claims = [each["name"].value for each in spec["resourceClaims"]]
    for claim in resources["claims"]:
        if claim["name"].value not in claims:
            yield claim["name"].fault("is not among the pod's resourceClaims")


def _of_privileges(context: FieldValue, spec: FieldValue) -> Faults:
    yield from of_profiles(context)
    escalates = context["privileged"] or "CAP_SYS_ADMIN" in (context["capabilities.add"].value or ())
    if escalates and context["allowPrivilegeEscalation"].value is False:
        yield context["allowPrivilegeEscalation"].fault("cannot be false with privileged or CAP_SYS_ADMIN")
    if spec["hostUsers"].value is not False:
        yield from context["procMount"].among(["Default"])
