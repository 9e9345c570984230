"""Keeps apart the versions of a template that differ only in what redaction takes out, so that no rollout is lost."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from seatrial.kube.applying import applied_workload
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import EMPTY, Obj, controller_of, edited, key_of, owner_key
from seatrial.kube.templates.revisions import revision_template, with_revision_template
from seatrial.kube.workloads import ROLLING, TEMPLATE_VERSION, pod_template_of, template_hash
from seatrial.record.redaction.templates import is_redaction_of, least_hash
from seatrial.sources.event import Event


class _TemplateVersion(NamedTuple):
    group: str
    """Shared by those that a replay could take for one another."""
    number: int
    whole: Obj | None = None
    """The template, if it is stored whole."""


class _TemplateHistory:
    """A workload's versions are numbered, since a digest of what was taken out could give a secret away."""

    def __init__(self) -> None:
        self.versions: dict[str, _TemplateVersion] = {}
        self.sizes: Counter[str] = Counter()
        self.latest: Event | None = None


class TemplateVersions:
    def __init__(self, cut: Callable[[Obj], Obj], taken_out: Collection[str] | None) -> None:
        """With `taken_out` None, any difference may yet be lost, so all of a workload's versions are numbered."""
        self._cut, self._taken_out = cut, taken_out
        self._histories: dict[tuple[str, str], _TemplateHistory] = {}

    def note_recorded(self, events: Iterable[Event], stays_whole: Callable[[Event], bool]) -> None:
        """Give it all of an instant first, since an edit applies after that instant's recorded versions."""
        recorded = (each for each in events if each.action != "Delete" and "uid" in each.obj["metadata"])
        for event in sorted(filter(_template, recorded), key=lambda each: each.obj["kind"] not in ROLLING):
            history, is_workload = self._history(event.obj), event.obj["kind"] in ROLLING
            if not stays_whole(event):
                self._version(history, event)
            elif is_workload:
                history.versions[template_hash(_template(event))] = _TemplateVersion("", 1, _template(event))
            if is_workload and (history.latest is None or "uid" in history.latest.obj["metadata"]):
                history.latest = event

    def cut(self, event: Event) -> Obj:
        cut = self._cut(event.obj)
        if not _template(event):
            return cut
        history, is_workload = self._history(event.obj), event.obj["kind"] in ROLLING
        is_edit = is_workload and "uid" not in event.obj["metadata"]
        if is_edit and history.latest:
            event = replace(event, obj=applied_workload(history.latest.obj, event.obj))
        version = self._version(history, event)
        if is_edit:
            history.latest = event
        if version.whole and is_workload:
            return edited(cut, "spec", template=version.whole)
        return with_template_version(cut, str(version.number) if history.sizes[version.group] > 1 else None)

    def _history(self, obj: Obj) -> _TemplateHistory:
        """The template of a ReplicaSet or a ControllerRevision is a version of its owner's."""
        owner = None if obj["kind"] in ROLLING else controller_of(obj)
        name = (owner["kind"], owner_key(obj, owner)) if owner else (obj["kind"], key_of(obj))
        return self._histories.setdefault(name, _TemplateHistory())

    def _version(self, history: _TemplateHistory, event: Event) -> _TemplateVersion:
        code, latest = template_hash(_template(event)), history.latest
        if code in history.versions:
            return history.versions[code]
        if latest and latest.origin.stream != event.origin.stream and _may_be_one(latest, event):
            version = history.versions[template_hash(_template(latest))]
        else:
            group = "all" if self._taken_out is None else least_hash(_template(event), self._taken_out)
            history.sizes[group] += 1
            version = _TemplateVersion(group, history.sizes[group])
        history.versions[code] = version
        return version


def _may_be_one(one: Event, other: Event) -> bool:
    """A source may have been redacted before."""
    pairs = ((one, other), (other, one))
    return any(is_redaction_of(_template(left), _template(whole), left.origin.redacted) for left, whole in pairs)


def _template(event: Event) -> Obj:
    """Empty for a kind that has no part in rollouts."""
    obj = event.obj
    return (pod_template_of(obj) if kind_of(obj) in (*ROLLING, "ReplicaSet") else revision_template(obj)) or EMPTY


def with_template_version(obj: Obj, version: str | None) -> Obj:
    of_revision = revision_template(obj)
    template = of_revision or obj["spec"]["template"]
    meta = template.get("metadata", EMPTY)
    if meta.get("annotations", EMPTY).get(TEMPLATE_VERSION) == version:
        return obj
    template = {**template, "metadata": edited(meta, "annotations", **{TEMPLATE_VERSION: version})}
    return with_revision_template(obj, template) if of_revision else edited(obj, "spec", template=template)
