"""Finds the custom resources whose pods the sources lack. No operator is simulated, so those leave a run in doubt."""

from seatrial.kube.custom_resources import is_custom, may_make_pods
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import Obj
from seatrial.notices import Notices, Unknown

NO_CONTROLLER = Unknown("no controller is simulated for these kinds, so they create no pods")
_EDITED = Unknown("no controller is simulated for these kinds, so their edits change no pods")


class Operators:
    """Objects go by kind and key, since a hand-written one has no UID."""

    def __init__(self, notices: Notices) -> None:
        self._notices = notices
        self._accounted: set[str] = set()
        """Those that own a pod or a workload, themselves or through other custom resources."""
        self._owners: dict[str, list[str]] = {}
        self._from_cluster: set[str] = set()

    def note(self, kind: str, key: str, obj: Obj, before: Obj | None = None) -> None:
        """`before` is the version of a custom resource that this one replaces."""
        if kind == "Pod" or kind in WORKLOADS:
            self._account_for(_custom_owners(obj))
        elif is_custom(kind):
            self._note_custom(f"{kind} {key}", obj, before)

    def _note_custom(self, name: str, obj: Obj, before: Obj | None) -> None:
        makes_pods, is_written = may_make_pods(obj), "uid" not in obj["metadata"]
        if name in self._accounted:
            self._account_for(_custom_owners(obj))
        else:
            if owners := _custom_owners(obj):
                self._owners[name] = owners
            if makes_pods:
                self._notices.suspect(NO_CONTROLLER, "object", name)
        if makes_pods and not is_written:
            self._from_cluster.add(name)
        elif makes_pods and before and name in self._from_cluster and not _is_part(obj["spec"], before.get("spec")):
            self._notices.suspect(_EDITED, "object", name)

    def _account_for(self, names: list[str]) -> None:
        while names:
            if (name := names.pop()) not in self._accounted:
                self._accounted.add(name)
                self._notices.withdraw(NO_CONTROLLER, name)
                names += self._owners.pop(name, ())


def _custom_owners(obj: Obj) -> list[str]:
    """A reference does not say whether its owner is in the namespace or cluster-wide, so both are given."""
    meta, names = obj["metadata"], []
    for reference in meta.get("ownerReferences", ()):
        if is_custom(kind := kind_of({"apiVersion": "v1", **reference})):
            names += [f"{kind} {meta.get('namespace')}/{reference['name']}", f"{kind} {reference['name']}"]
    return names


def _is_part(written: object, stored: object) -> bool:
    """An API server fills in defaults, so the stored version may have more."""
    if isinstance(written, dict) and isinstance(stored, dict):
        return all(_is_part(value, stored.get(name)) for name, value in written.items())
    if isinstance(written, list) and isinstance(stored, list):
        return len(written) == len(stored) and all(map(_is_part, written, stored))
    return written == stored
