"""Rules for the spec of a pod, or of a template for pods. It follows pkg/apis/core/validation/validation.go."""

from seatrial.kube.defaults.pods import check_pod_spec
from seatrial.kube.validation import PREFERRED, REQUIRED
from seatrial.server.strict import metadata, storage
from seatrial.server.strict.containers import FOR_FILES, of_container, of_field_reference, of_profiles
from seatrial.server.strict.formats import DOMAIN, KEY, LABEL, VALUE
from seatrial.server.strict.places import Faults, FieldValue, distinct

_ONLY_ON_LINUX = """seLinuxOptions seccompProfile appArmorProfile fsGroup fsGroupChangePolicy sysctls runAsUser
    runAsGroup supplementalGroups capabilities readOnlyRootFilesystem privileged allowPrivilegeEscalation procMount"""


def of_pod(pod: FieldValue) -> Faults:
    yield from of_spec(pod["spec"], {})
    for container in (*pod["spec.containers"], *pod["spec.initContainers"]):
        if container["image"] and container["image"].value.strip() != container["image"].value:
            yield container["image"].fault("has spaces around it; remove them")


def of_spec(spec: FieldValue, claims: dict[str, FieldValue]) -> Faults:
    """`claims` are a StatefulSet's templates, which its containers may mount too."""
    yield from spec.passes(check_pod_spec)
    volumes = {each["name"].value: each for each in spec["volumes"]} | claims
    containers = [*spec["containers"], *spec["initContainers"]]
    yield from distinct(each["name"] for each in containers)
    for section in ("containers", "initContainers"):
        for container in spec[section]:
            yield from of_container(container, spec, volumes, is_init=section == "initContainers")
    for together in (list(spec["containers"]), *([each] for each in spec["initContainers"])):
        yield from distinct((port for each in together for port in each["ports"]), lambda port: _host_port(port, spec))
    yield from distinct(each["name"] for each in spec["volumes"])
    for volume in spec["volumes"]:
        yield from _of_volume(volume)
    yield from _of_placement(spec)
    yield from spec["ephemeralContainers"].refused("are added only by kubectl debug; remove them")
    for section, names in (("schedulingGates", KEY), ("resourceClaims", LABEL)):
        yield from distinct(each["name"] for each in spec[section])
        for each in spec[section]:
            yield from names.faults(each["name"])
    if spec["dnsPolicy"].value == "None":
        yield from spec["dnsConfig.nameservers"].required("dnsPolicy: None needs it")
    for extra in list(spec["dnsConfig.nameservers"])[3:]:
        yield extra.fault("is one too many; keep three")
    yield from _of_isolation(spec, containers)


def of_tolerations(tolerations: FieldValue) -> Faults:
    for each in tolerations:
        yield from KEY.faults(each["key"])
        yield from VALUE.faults(each["value"])


def _host_port(port: FieldValue, spec: FieldValue) -> object:
    number = port["hostPort"].value or (spec["hostNetwork"].value and port["containerPort"].value)
    return (number, port["protocol"].value or "TCP", port["hostIP"].value) if number else None


def _of_volume(volume: FieldValue) -> Faults:
    yield from LABEL.faults(volume["name"])
    yield from storage.of_source(volume, set(volume.value) - {"name"})
    if template := volume["ephemeral.volumeClaimTemplate"]:
        yield from metadata.of_template(template["metadata"])
        yield from storage.of_claim_template(template)
        for name in sorted(set(template["metadata"].value or ()) - {"labels", "annotations"}):
            yield from template["metadata"][name].refused("cannot be set there; keep only labels and annotations")
    sources = list(volume["projected.sources"])
    for source in sources:
        for name in [name for name in source.value or () if source[name].is_set][1:]:
            yield source[name].fault("needs an item of its own")
    files = [item for each in sources for name in each.value or () for item in each[name]["items"]]
    yield from distinct(file["path"] for file in files)
    for file in (*files, *volume["downwardAPI.items"]):
        yield from of_field_reference(file["fieldRef.fieldPath"], FOR_FILES)
        if file["resourceFieldRef"]:
            yield from file["resourceFieldRef.containerName"].required()


def _of_placement(spec: FieldValue) -> Faults:
    for name in ("nodeName", "priorityClassName", "runtimeClassName"):
        yield from DOMAIN.faults(spec[name])
    yield from metadata.of_labels(spec["nodeSelector"])
    yield from of_tolerations(spec["tolerations"])
    for term in spec[f"affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms"]:
        yield from metadata.of_selector(term)
        for value in (value for each in term["matchFields"] for value in each["values"]):
            yield from DOMAIN.faults(value)
    for weighted in spec[f"affinity.nodeAffinity.{PREFERRED}"]:
        for expression in weighted["preference.matchExpressions"]:
            yield from KEY.faults(expression["key"])
    for side in (spec["affinity.podAffinity"], spec["affinity.podAntiAffinity"]):
        for term in (*side[REQUIRED], *(each["podAffinityTerm"] for each in side[PREFERRED])):
            yield from KEY.faults(term["topologyKey"])
            yield from _of_term(term)
    for constraint in spec["topologySpreadConstraints"]:
        yield from _of_term(constraint)


def _of_term(term: FieldValue) -> Faults:
    yield from metadata.of_selector(term["labelSelector"])
    yield from metadata.of_selector(term["namespaceSelector"])
    for namespace in term["namespaces"]:
        yield from LABEL.faults(namespace)
    for key in (*term["matchLabelKeys"], *term["mismatchLabelKeys"]):
        yield from KEY.faults(key)


def _of_isolation(spec: FieldValue, containers: list[FieldValue]) -> Faults:
    yield from of_profiles(spec["securityContext"])
    yield from distinct(each["name"] for each in spec["securityContext.sysctls"])
    if spec["hostPID"] and spec["shareProcessNamespace"]:
        yield spec["shareProcessNamespace"].fault("cannot be true with hostPID")
    for name in ("hostNetwork", "hostPID", "hostIPC"):
        if spec[name] and spec["hostUsers"].value is False:
            yield spec[name].fault("cannot be true with hostUsers: false")
    system = spec["os.name"].value
    for name in {"windows": _ONLY_ON_LINUX.split(), "linux": ["windowsOptions"]}.get(system, ()):
        for holder in (spec, *containers):
            yield from holder["securityContext"][name].refused(f"cannot be set for {system}; remove it")
