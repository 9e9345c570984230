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
        self._stored: dict[str, Obj] = {}
        """The specs that a cluster had."""

    def note(self, kind: str, key: str, obj: Obj) -> None:
        if kind == "Pod" or kind in WORKLOADS:
            self._account_for(_custom_owners(obj))
        elif is_custom(kind):
            self._note_custom(kind, key, obj)

    def _note_custom(self, kind: str, key: str, obj: Obj) -> None:
        name, meta, makes_pods = f"{kind} {key}", obj["metadata"], may_make_pods(obj)
        if name in self._accounted:
            self._account_for(_custom_owners(obj))
        else:
            if owners := _custom_owners(obj):
                self._owners[name] = owners
            if makes_pods:
                self._notices.suspect(NO_CONTROLLER, "object", name)
        if makes_pods and "uid" in meta:
            # A manifest may leave out the namespace, which a kind that is not known here is not given.
            self._stored[name] = self._stored[f"{kind} {meta['name']}"] = obj["spec"]
        elif makes_pods and name in self._stored and not _is_part(obj["spec"], self._stored[name]):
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
