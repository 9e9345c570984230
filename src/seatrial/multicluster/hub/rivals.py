"""Other managers of the fields that the federated HPA writes, as `metadata.managedFields` shows them."""

from seatrial.kube.objects import EMPTY, Obj
from seatrial.multicluster.hub.ports import FIELD_MANAGER


def managers_of(obj: Obj, *fields: str, applying: bool = False) -> list[str]:
    """Those that own any of these fields of the spec. With `applying`, only tools that will apply them again."""
    names = set()
    for entry in obj["metadata"].get("managedFields") or ():
        name = entry.get("manager", "")
        if name == FIELD_MANAGER or (applying and (entry.get("operation") != "Apply" or name.startswith("kubectl"))):
            continue
        owned = (entry.get("fieldsV1") or EMPTY).get("f:spec", EMPTY)
        if any(f"f:{field}" in owned for field in fields):
            names.add(name)
    return sorted(names)


def managers_of_label(obj: Obj, label: str) -> set[str]:
    return {
        entry.get("manager", "")
        for entry in obj["metadata"].get("managedFields") or ()
        if f"f:{label}" in (entry.get("fieldsV1") or EMPTY).get("f:metadata", EMPTY).get("f:labels", EMPTY)
    }
