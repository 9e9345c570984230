"""Compares a pod template that has been redacted with one that has not."""

from collections.abc import Collection
from typing import Any

from seatrial.kube.objects import EMPTY, Obj, annotations_of, edited, without_annotations
from seatrial.kube.workloads import TEMPLATE_VERSION, template_hash
from seatrial.record.minimal import UNREAD_FIELDS, minimal
from seatrial.record.redaction.redactor import is_kubernetes_own, redacted


def is_redaction_of(stored: Obj, written: Obj, taken_out: Collection[str]) -> bool:
    """Whether `stored` could be what is left of `written`. `taken_out` is `Origin.redacted` of the stored one."""
    if not taken_out:
        return template_hash(stored) == template_hash(written)
    stored, written = _as_pod(stored), _as_pod(written)
    version = annotations_of(stored).get(TEMPLATE_VERSION, "1")
    if annotations_of(written).get(TEMPLATE_VERSION, version) != version:
        return False
    stored, written = (_comparable(each, taken_out) for each in (stored, written))
    left = _least(stored, taken_out)
    return template_hash(left) == template_hash(_least(written, taken_out)) and _agrees_beyond(left, stored, written)


def least_hash(template: Obj, taken_out: Collection[str]) -> str:
    """Equal for all templates of which one could be what is left of another."""
    return template_hash(_least(_comparable(_as_pod(template), taken_out), taken_out))


def _as_pod(template: Obj) -> Obj:
    return {"apiVersion": "v1", "kind": "Pod", **{part: template.get(part, EMPTY) for part in ("metadata", "spec")}}


def _comparable(pod: Obj, taken_out: Collection[str]) -> Obj:
    return without_annotations(minimal(pod) if UNREAD_FIELDS in taken_out else pod, TEMPLATE_VERSION)


def _least(pod: Obj, taken_out: Collection[str]) -> Obj:
    """What every recording with these notes holds of it."""
    left = redacted(pod)
    if UNREAD_FIELDS not in taken_out:
        return left
    own = {key: text for key, text in annotations_of(left).items() if is_kubernetes_own(key) or "seatrial.io/" in key}
    return edited(left, "metadata", annotations=own)


def _agrees_beyond(left: Any, stored: Any, written: Any) -> bool:
    """The stored one may hold more than redaction leaves by default, and that too must be as it is written."""
    if stored == left:
        return True
    if isinstance(stored, dict):
        left, written = (each if isinstance(each, dict) else EMPTY for each in (left, written))
        return all(_agrees_beyond(left.get(name), value, written.get(name)) for name, value in stored.items())
    if all(isinstance(each, list) and len(each) == len(stored) for each in (stored, left, written)):
        return all(map(_agrees_beyond, left, stored, written))
    return bool(stored == written) or stored == str(written).partition("?")[0]
