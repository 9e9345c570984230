"""Finds the custom resources whose pods the sources lack. No operator is simulated, so those leave a run in doubt."""

from seatrial.base.warnings import Unknown, Warnings
from seatrial.kube.custom_resources import is_custom, is_installer, may_make_pods
from seatrial.kube.kinds import WORKLOADS, kind_of
from seatrial.kube.objects import EMPTY, Obj

NO_CONTROLLER = Unknown("no controller is simulated for these kinds, so they create no pods")
_EDITED = Unknown("no controller is simulated for these kinds, so their edits change no pods")
_UNSEEN = Unknown(
    "these have pods in the cluster, but the sources do not show whether their manifests change them; "
    "add the cluster's objects of these kinds"
)


class Operators:
    """Objects go by kind and key, since a hand-written one has no UID."""

    def __init__(self, warnings: Warnings) -> None:
        self._warnings = warnings
        self._accounted: set[str] = set()
        """Those that own a pod or a workload, themselves or through other custom resources."""
        self._owners: dict[str, list[str]] = {}
        self._stored: dict[str, Obj] = {}
        """The specs that a cluster had."""
        self._written: set[str] = set()
        """The hand-written ones that may make pods."""
        self._running: set[str] = set()
        """Those that own a pod or a workload from a cluster."""

    def note(self, kind: str, key: str, obj: Obj) -> None:
        if kind == "Pod" or kind in WORKLOADS:
            owners = _custom_owners(obj)
            for name in owners if "uid" in obj["metadata"] else ():
                self._running.add(name)
                self._check_seen(name)
            self._account_for(owners)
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
                self._warnings.add_provisional(NO_CONTROLLER, "object", name)
        if "uid" in meta:
            # A manifest may leave out the namespace, which a kind that is not known here is not given.
            for each in (name, f"{kind} {meta['name']}"):
                self._stored[each] = obj.get("spec", EMPTY)
                self._warnings.withdraw(_UNSEEN, each)
        elif makes_pods and name not in self._stored:
            self._written.add(name)
            self._check_seen(name)
        elif makes_pods and not _is_part(obj["spec"], self._stored[name]):
            self._warnings.add_provisional(_EDITED, "object", name)
        elif is_installer(kind):
            self._warnings.withdraw(NO_CONTROLLER, name)

    def _check_seen(self, name: str) -> None:
        if name in self._written and name in self._running and name not in self._stored:
            self._warnings.add_provisional(_UNSEEN, "object", name)

    def _account_for(self, names: list[str]) -> None:
        while names:
            if (name := names.pop()) not in self._accounted:
                self._accounted.add(name)
                self._warnings.withdraw(NO_CONTROLLER, name)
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
