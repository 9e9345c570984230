"""Rules for volumes, claims and their classes."""

from seatrial.kube.defaults import core
from seatrial.kube.kinds.storage import VOLUME_SOURCES
from seatrial.server.strict import metadata
from seatrial.server.strict.fields import exactly_one
from seatrial.server.strict.formats import DOMAIN, KEY, domain_of
from seatrial.server.strict.places import Faults, FieldValue, distinct
from seatrial.sim.clock import VirtualClock
from seatrial.sim.memory_store import MemoryStore

_DRIVER = domain_of(63)
_NOTHING = MemoryStore(VirtualClock(0))


def of_source(holder: FieldValue, names: set[str]) -> Faults:
    """The one source of a volume, among these fields."""
    if any(holder[name].is_set for name in names):
        yield from exactly_one(holder, sorted(names))
    yield from of_driver_name(holder["csi.driver"])


def of_driver_name(name: FieldValue) -> Faults:
    yield from _DRIVER.faults(FieldValue(name.value and name.value.lower(), name.path))


def of_claim_template(template: FieldValue) -> Faults:
    yield from FieldValue({"metadata": {}, "spec": template["spec"].value or {}}, template.path).passes(
        lambda each: core.claim(each, _NOTHING)
    )
    yield from of_claim(template)


def of_claim(claim: FieldValue) -> Faults:
    spec = claim["spec"]
    yield from _of_both(spec)
    yield from metadata.of_selector(spec["selector"])
    source, reference = spec["dataSource"], spec["dataSourceRef"]
    if reference and not reference["apiGroup"]:
        yield from reference["kind"].among(["PersistentVolumeClaim"])
    if source and reference and any(source[name].value != reference[name].value for name in source.value):
        yield source.fault("must be the same as dataSourceRef; keep one")


def of_volume(volume: FieldValue) -> Faults:
    spec = volume["spec"]
    yield from _of_both(spec)
    yield from exactly_one(spec, VOLUME_SOURCES)
    yield from of_driver_name(spec["csi.driver"])
    yield from spec["persistentVolumeReclaimPolicy"].among(["Retain", "Delete", "Recycle"])
    for name, size in spec["capacity"].entries():
        if name != "storage":
            yield size.fault("is not known; a volume has only storage")
    if spec["local"]:
        yield from spec["nodeAffinity"].required("a local volume needs it")
    for term in spec["nodeAffinity.required.nodeSelectorTerms"]:
        yield from metadata.of_selector(term)


def of_class(storage_class: FieldValue) -> Faults:
    yield from KEY.faults(FieldValue(storage_class["provisioner"].value.lower(), "provisioner"))
    yield from storage_class["reclaimPolicy"].among(["Retain", "Delete"])
    yield from distinct(storage_class["allowedTopologies"], lambda term: str(term.value))
    for term in storage_class["allowedTopologies"]:
        yield from term["matchLabelExpressions"].required()
        yield from distinct(each["key"] for each in term["matchLabelExpressions"])
        for expression in term["matchLabelExpressions"]:
            yield from KEY.faults(expression["key"])
            yield from expression["values"].required()
            yield from distinct(expression["values"])


def _of_both(spec: FieldValue) -> Faults:
    modes = spec["accessModes"].value or ()
    if "ReadWriteOncePod" in modes and len(set(modes)) > 1:
        yield spec["accessModes"].fault("cannot have another mode beside ReadWriteOncePod")
    for name in filter(None, (spec["storageClassName"], spec["volumeAttributesClassName"])):
        yield from DOMAIN.faults(name)
