"""The hooks of Helm and Argo CD, which a rendered chart holds beside the objects that are simply applied."""

from msgspec.structs import replace

from seatrial.base.warnings import Note, Warnings
from seatrial.kube.kinds import kind_of
from seatrial.kube.objects import Obj, annotations_of, key_of
from seatrial.kube.schema import described
from seatrial.kube.workloads import REPLACES
from seatrial.sources.event import Event
from seatrial.sources.intake import identity_of

_KEYS = ("argocd.argoproj.io/hook", "helm.sh/hook")
_IN_A_RELEASE = frozenset(("pre-install", "post-install", "pre-upgrade", "post-upgrade", "PreSync", "Sync", "PostSync"))
_AT_OTHER_TIMES = frozenset(
    (
        *("test", "test-success", "test-failure", "pre-delete", "post-delete", "pre-rollback", "post-rollback"),
        *("Skip", "SyncFail", "PreDelete", "PostDelete"),
    )
)


def without_idle_hooks(adds: list[Event], warnings: Warnings) -> list[Event]:
    released = []
    for add in adds:
        if (occasions := _occasions(add.obj)) and occasions <= _AT_OTHER_TIMES:
            text = Note("hooks that an install or upgrade does not run, such as a chart's tests, were left out")
            warnings.count(text, "object", described(add.obj))
        else:
            released.append(add)
    return released


def is_run_anew(job: Obj) -> bool:
    return not _IN_A_RELEASE.isdisjoint(_occasions(job))


def with_hooks_renewed(events: list[Event]) -> list[Event]:
    """A release deletes the Job that a hook left last time, and creates it again."""
    left = {key_of(each.obj) for each in events if _is_job(each) and "uid" in each.obj["metadata"]}
    renewed = []
    for event in events:
        if _is_job(event) and key_of(event.obj) in left and is_run_anew(event.obj):
            left.remove(key_of(event.obj))
            renewed.append(replace(event, action="Delete", obj=identity_of(event.obj)))
        renewed.append(event)
    return renewed


def _is_job(event: Event) -> bool:
    return event.action == "Add" and kind_of(event.obj) == "Job"


def _occasions(obj: Obj) -> set[str]:
    """None for an object from a cluster, or an edit of one."""
    annotations = annotations_of(obj)
    if not annotations or "uid" in obj["metadata"] or REPLACES in annotations:
        return set()
    text = next((annotations[key] for key in _KEYS if key in annotations), "")
    return set(text.replace(",", " ").split())
