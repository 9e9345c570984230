"""Pods of one controller, and versions of one pod, are mostly equal. They are made to share those parts."""

from collections import OrderedDict
from typing import Any

from seatrial.kube.objects import Obj

_FAMILIES_REMEMBERED = 8192


class PodInterner:
    def __init__(self) -> None:
        self._recent: OrderedDict[str, Obj] = OrderedDict()
        self._last_spec: Obj = {}
        self._last_template: Obj = {}

    def __reduce__(self) -> tuple[type["PodInterner"], tuple[()]]:
        return PodInterner, ()

    def share(self, pod: Obj) -> None:
        """Swap parts of a pod that has just been decoded, and that nobody else holds yet, for equal older ones."""
        meta = pod["metadata"]
        if "uid" in meta or "ownerReferences" in meta:
            self._share_with_family(pod, meta)
        elif pod["spec"] == self._last_spec:
            pod["spec"] = self._last_spec
        else:
            self._last_spec = pod["spec"]

    def share_template(self, job: Obj) -> None:
        """The same for a Job, since those come by the thousand."""
        template = job["spec"].get("template")
        if template == self._last_template:
            job["spec"]["template"] = self._last_template
        elif template:
            self._last_template = template

    def _share_with_family(self, pod: Obj, meta: Obj) -> None:
        owners = meta.get("ownerReferences")
        family = f"{meta['namespace']}/{owners[0]['name'] if owners else ''}"
        recent = self._recent
        # The first pod of a family still has much in common with any other pod: tolerations, defaults, conditions.
        model = recent.get(family) or next(reversed(recent.values()), None)
        if model is not None:
            _share_fields(pod, model)
        recent[family] = pod
        recent.move_to_end(family)
        if len(recent) > _FAMILIES_REMEMBERED:
            recent.popitem(last=False)


def share_with_earlier(version: Obj, earlier: Obj) -> None:
    """For whoever keeps an Update's object. Most do not, so only new pods are shared as they are read."""
    _share_fields(version, earlier)


def _share_fields(new: Obj, old: Obj) -> None:
    for key, value in new.items():
        other = old.get(key)
        if value == other:
            if type(value) is type(other):
                new[key] = other
        elif type(value) is dict:
            if type(other) is dict:
                _share_fields(value, other)
        elif type(value) is list and type(other) is list:
            _share_items(value, other)


def _share_items(new: list[Any], old: list[Any]) -> None:
    for position, (value, other) in enumerate(zip(new, old, strict=False)):
        if type(value) is not type(other):
            continue
        if value == other:
            new[position] = other
        elif type(value) is dict:
            _share_fields(value, other)
