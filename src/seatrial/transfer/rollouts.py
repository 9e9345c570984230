"""Keeps apart the versions of a template that differ only in what redaction takes out, so that no rollout is lost."""

from collections.abc import Callable, Iterable

from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, edited, key_of
from seatrial.kube.workloads import TEMPLATE_VERSION, template_hash
from seatrial.trace.event import Event

_ROLLING = ("Deployment", "StatefulSet", "DaemonSet")


class Rollouts:
    def __init__(self, cut: Callable[[Obj], Obj]) -> None:
        self._cut = cut
        self._recorded: dict[tuple[str, str], Obj] = {}
        """The latest versions. They get no mark, since they must still match their recorded ReplicaSets."""
        self._numbers: dict[tuple[str, str], dict[str, dict[str, int]]] = {}
        """By workload and what is left of its template, the whole ones. A digest of those could give a secret away."""

    def note_recorded(self, events: Iterable[Event]) -> None:
        """Give it all of an instant first, since an edit applies after that instant's recorded versions."""
        for obj in (event.obj for event in events if event.action in ("Add", "Update")):
            if _rolls(obj) and "uid" in obj["metadata"]:
                self._recorded[obj["kind"], key_of(obj)] = obj

    def cut(self, whole: Obj) -> Obj:
        cut = self._cut(whole)
        if not _rolls(whole) or "uid" in whole["metadata"]:
            return cut
        name = whole["kind"], key_of(whole)
        if name not in self._numbers:
            self._numbers[name] = {}
            if recorded := self._recorded.get(name):  # The edit takes this one over, so later ones have no effect.
                self._number(name, self._cut(recorded), recorded)
        number = self._number(name, cut, whole)
        return cut if number == 1 else with_template_version(cut, str(number))

    def _number(self, name: tuple[str, str], cut: Obj, whole: Obj) -> int:
        numbers = self._numbers[name].setdefault(template_hash(cut["spec"]["template"]), {})
        return numbers.setdefault(template_hash(whole["spec"]["template"]), len(numbers) + 1)


def _rolls(obj: Obj) -> bool:
    return kind_of(obj) in _ROLLING and "template" in obj.get("spec", EMPTY)


def with_template_version(workload: Obj, version: str) -> Obj:
    template = workload["spec"]["template"]
    annotations = {**template.get("metadata", EMPTY).get("annotations", EMPTY), TEMPLATE_VERSION: version}
    return edited(workload, "spec", template=edited(template, "metadata", annotations=annotations))
