"""Lists of objects as text: the keys that hold them, and whether one was cut off.

kubectl prints `apiVersion`, then `items`, and only then `kind`.
"""

import re
from collections.abc import Collection

from seatrial.kube.kinds import KINDS
from seatrial.sources.text.json_text import Text

EXPORT_LISTS = {
    "pods": "Pod",
    "nodes": "Node",
    "pvs": "PersistentVolume",
    "pvcs": "PersistentVolumeClaim",
    "storageClasses": "StorageClass",
    "priorityClasses": "PriorityClass",
    "namespaces": "Namespace",
}
"""The kind under each key of a simulator export, in the order in which they are written."""

CUT_OFF = (
    "the list is cut off before its closing `kind: List`, so objects may be missing; save it again, "
    "or add that line if it is whole"
)

_BEGINNING = re.compile(rb"^apiVersion: \S+\r?\n(?:items:|i(?:t(?:e(?:ms?)?)?)?\Z)", re.MULTILINE)
_KIND = re.compile(rb"^kind\W", re.MULTILINE)
_BEGUN_METADATA = re.compile(rb'kind: \w*List\s+(?:m[a-z]*|metadata:\s+(?:\{|[a-zA-Z]+(?:: "\w*)?))')


def lacks_its_end(keys: Collection[str], kind: str) -> bool:
    """For a well-formed document with these keys."""
    if "apiVersion" not in keys or not set(keys) <= {"apiVersion", "items", "kind"}:
        return False
    if "items" not in keys:
        return "kind" not in keys
    return not kind.endswith("List") and any(f"{name}List".startswith(kind) for name in ("", *KINDS))


def breaks_off(text: Text) -> bool:
    """For text that is not valid YAML: whether it ends in the middle of a list."""
    start = max(text.rfind(b"\n---"), 0)
    beginning = _BEGINNING.search(text, start)
    if beginning is None:
        return False
    kind = _KIND.search(text, start)
    return kind is None or bool(_BEGUN_METADATA.fullmatch(text, kind.start()))
