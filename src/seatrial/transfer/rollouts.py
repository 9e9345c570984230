"""Keeps apart the versions of a template that differ only in what redaction takes out, so that no rollout is lost."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from seatrial.kube.kinds import apply_rank, kind_of
from seatrial.kube.objects import EMPTY, Obj, controller_of, edited, key_of
from seatrial.kube.workloads import TEMPLATE_VERSION, template_hash
from seatrial.trace.event import Event
from seatrial.transfer.redacted_templates import is_redaction_of, least_hash

_ROLLING = ("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")


class _Version(NamedTuple):
    group: str
    """Shared by those that a replay could take for one another."""
    number: int
    whole: Obj | None = None
    """The template, if it is stored whole."""


class _History:
    """A workload's versions are numbered, since a digest of what was taken out could give a secret away."""

    def __init__(self) -> None:
        self.versions: dict[str, _Version] = {}
        self.sizes: Counter[str] = Counter()
        self.latest: Event | None = None


class Rollouts:
    def __init__(self, cut: Callable[[Obj], Obj], taken_out: Collection[str]) -> None:
        self._cut, self._taken_out = cut, taken_out
        self._histories: dict[tuple[str, str], _History] = {}

    def note_recorded(self, events: Iterable[Event], stays_whole: Callable[[Event], bool]) -> None:
        """Give it all of an instant first, since an edit applies after that instant's recorded versions."""
        recorded = (each for each in events if each.action != "Delete" and "uid" in each.obj["metadata"])
        for event in sorted(filter(_rolls, recorded), key=lambda each: apply_rank(each.obj["kind"])):
            history = self._histories.setdefault(_workload_of(event.obj), _History())
            if not stays_whole(event):
                self._version(history, event)
            elif event.obj["kind"] != "ReplicaSet":
                history.versions[template_hash(_template(event))] = _Version("", 1, _template(event))
            if event.obj["kind"] != "ReplicaSet" and (history.latest is None or event.origin.recorded):
                history.latest = event

    def cut(self, event: Event) -> Obj:
        cut = self._cut(event.obj)
        if not _rolls(event):
            return cut
        history = self._histories.setdefault(_workload_of(event.obj), _History())
        version, is_written = self._version(history, event), "uid" not in event.obj["metadata"]
        if is_written:
            history.latest = event
        if version.whole and event.obj["kind"] != "ReplicaSet":
            return edited(cut, "spec", template=version.whole)
        # The first is marked only once there is another, from which a return to it must differ.
        is_marked = version.number > 1 or (is_written and history.sizes[version.group] > 1)
        return with_template_version(cut, str(version.number) if is_marked else None)

    def _version(self, history: _History, event: Event) -> _Version:
        code, latest = template_hash(_template(event)), history.latest
        if code in history.versions:
            return history.versions[code]
        if latest and latest.origin.stream != event.origin.stream and _may_be_one(latest, event):
            version = history.versions[template_hash(_template(latest))]
        else:
            group = least_hash(_template(event), self._taken_out)
            history.sizes[group] += 1
            version = _Version(group, history.sizes[group])
        history.versions[code] = version
        return version


def _may_be_one(one: Event, other: Event) -> bool:
    """A source may have been redacted before."""
    pairs = ((one, other), (other, one))
    return any(is_redaction_of(_template(left), _template(whole), left.origin.redacted) for left, whole in pairs)


def _template(event: Event) -> Obj:
    template: Obj = event.obj["spec"]["template"]
    return template


def _rolls(event: Event) -> bool:
    return kind_of(event.obj) in _ROLLING and "template" in event.obj.get("spec", EMPTY)


def _workload_of(obj: Obj) -> tuple[str, str]:
    """A ReplicaSet's template is a version of its Deployment's."""
    if owner := obj["kind"] == "ReplicaSet" and controller_of(obj):
        return owner["kind"], f"{obj['metadata'].get('namespace')}/{owner['name']}"
    return obj["kind"], key_of(obj)


def with_template_version(workload: Obj, version: str | None) -> Obj:
    template = workload["spec"]["template"]
    if template.get("metadata", EMPTY).get("annotations", EMPTY).get(TEMPLATE_VERSION) == version:
        return workload
    meta = edited(template.get("metadata", EMPTY), "annotations", **{TEMPLATE_VERSION: version})
    return edited(workload, "spec", template={**template, "metadata": meta})
