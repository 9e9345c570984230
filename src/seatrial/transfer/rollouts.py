"""Keeps apart the versions of a template that differ only in what redaction takes out, so that no rollout is lost."""

from collections import defaultdict

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.workloads import template_hash

_VERSION = "seatrial.io/template-version"
_ROLLING = ("Deployment", "StatefulSet", "DaemonSet")


class Rollouts:
    def __init__(self) -> None:
        self._numbers: defaultdict[tuple[str, str, str], dict[str, int]] = defaultdict(dict)
        """By workload and what is left of its template, the whole ones. A digest of those could give a secret away."""

    def kept_in(self, cut: Obj, whole: Obj) -> Obj:
        """`cut` is what is left of `whole`."""
        if kind_of(whole) not in _ROLLING or "template" not in whole.get("spec", EMPTY):
            return cut
        numbers = self._numbers[whole["kind"], key_of(whole), template_hash(cut["spec"]["template"])]
        if "uid" in whole["metadata"]:
            numbers.clear()  # It gets no mark, since it must still match its recorded ReplicaSet.
        number = numbers.setdefault(template_hash(whole["spec"]["template"]), len(numbers) + 1)
        return cut if number == 1 else with_template_version(cut, str(number))


def with_template_version(workload: Obj, version: str) -> Obj:
    template = workload["spec"]["template"]
    annotations = {**template.get("metadata", EMPTY).get("annotations", EMPTY), _VERSION: version}
    return edited(workload, "spec", template=edited(template, "metadata", annotations=annotations))
