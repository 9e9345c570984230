"""What is kept of a ResourceQuota."""

from typing import Any

from seatrial.kube.defaults.quotas import is_standard
from seatrial.kube.kinds import KINDS
from seatrial.kube.quota_usage import OF_CLASS
from seatrial.record.anonymize.names import Names
from seatrial.record.anonymize.pods import ATTRIBUTES_CLASS
from seatrial.record.anonymize.rules import among, each, keyed, only, plain, text

_SCOPES = {"BestEffort", "NotBestEffort", "Terminating", "NotTerminating", "CrossNamespacePodAffinity"}
_VALUES = {"PriorityClass": text(Names.priority_class), "VolumeAttributesClass": ATTRIBUTES_CLASS}
_SCOPE = among({*_SCOPES, *_VALUES})
_COUNTS = {
    *(f"count/{kind.plural}.{kind.api_version.rpartition('/')[0]}".rstrip(".") for kind in KINDS.values()),
    *("count/secrets", "count/configmaps"),
}


def _resource(names: Names, old: str) -> str:
    storage_class, of_class, resource = old.partition(OF_CLASS)
    if of_class:
        return names.of("storage-class", storage_class) + OF_CLASS + _resource(names, resource)
    if old in _COUNTS or (is_standard(old) and "hugepages-" not in old):
        return old
    if old.startswith("count/"):
        return f"count/{names.of('counted', old)}.example.com"
    prefix = next((each for each in ("requests.", "limits.") if old.startswith(each)), "")
    return prefix + names.resource(old.removeprefix(prefix))


def _requirement(names: Names, value: Any) -> Any:
    values = _VALUES.get(str(value.get("scopeName")), plain) if isinstance(value, dict) else plain
    return only("operator", scopeName=_SCOPE, values=each(values))(names, value)


_AMOUNTS = keyed(_resource, plain)
QUOTA_RULE = only(
    spec=only(hard=_AMOUNTS, scopes=each(_SCOPE), scopeSelector=only(matchExpressions=each(_requirement))),
    status=only(hard=_AMOUNTS, used=_AMOUNTS),
)
