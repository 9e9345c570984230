"""Compares a pod template that has been redacted with one that has not."""

from collections.abc import Collection
from typing import Any

from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, without_annotations
from seatrial.kube.workloads import TEMPLATE_VERSION, template_hash
from seatrial.transfer.minimal import UNREAD_FIELDS, minimal
from seatrial.transfer.redaction import redacted


def is_redaction_of(stored: Obj, written: Obj, taken_out: Collection[str]) -> bool:
    """Whether `stored` could be what is left of `written`. `taken_out` is `Origin.redacted` of the stored one."""
    if not taken_out:
        return template_hash(stored) == template_hash(written)
    stored, written = _as_pod(stored), _as_pod(written)
    version = annotations_of(stored).get(TEMPLATE_VERSION, "1")
    if annotations_of(written).get(TEMPLATE_VERSION, version) != version:
        return False
    stored, written = (without_annotations(each, TEMPLATE_VERSION) for each in (stored, written))
    if UNREAD_FIELDS in taken_out:
        if not annotations_of(stored).items() <= annotations_of(written).items():
            return False
        stored, written = (edited(minimal(each), "metadata", annotations=None) for each in (stored, written))
    left = redacted(stored)
    return template_hash(left) == template_hash(redacted(written)) and _agrees_beyond(left, stored, written)


def _as_pod(template: Obj) -> Obj:
    return {"apiVersion": "v1", "kind": "Pod", **{part: template.get(part, EMPTY) for part in ("metadata", "spec")}}


def _agrees_beyond(left: Any, stored: Any, written: Any) -> bool:
    """The stored one may hold more than redaction leaves by default, and that too must be as it is written."""
    if stored == left:
        return True
    if isinstance(stored, dict):
        left, written = (each if isinstance(each, dict) else EMPTY for each in (left, written))
        return all(_agrees_beyond(left.get(name), value, written.get(name)) for name, value in stored.items())
    if all(isinstance(each, list) and len(each) == len(stored) for each in (stored, left, written)):
        return all(map(_agrees_beyond, left, stored, written))
    return bool(stored == written)
