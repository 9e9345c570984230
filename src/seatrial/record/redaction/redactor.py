"""Keeps of an object what is needed, or too plain to be secret. What is left is still valid for an API server."""

import re
from typing import Any

from seatrial.kube.kinds import ADDED_KINDS, KINDS, MEMBER_CLUSTER, STAGE, kind_of
from seatrial.kube.objects import Obj, edited
from seatrial.kube.templates.revisions import revision_template
from seatrial.record.redaction.custom_values import PLACEHOLDER, CustomValues
from seatrial.record.redaction.kept_keys import ANNOTATIONS, FIELDS, KeptKeys
from seatrial.record.redaction.plain_values import is_plain, suggests_secret, without_url_credentials
from seatrial.record.redaction.read_annotations import is_read

REDACTED = ("secrets", "env", "commands", "headers", "messages", "last-applied", "annotations", "volumes", "values")
"""As a recording's notes name it."""

_CONTAINER_LISTS = ("containers", "initContainers", "ephemeralContainers")
_KNOWN_KINDS = {*KINDS, *ADDED_KINDS} - {MEMBER_CLUSTER}
_DEVICE_GROUP = ".resource.k8s.io"
_NEEDED_WHOLE = {
    *("labels", "selector", "matchLabels", "nodeSelector", "affinity", "tolerations", "requests", "limits"),
    *("ownerReferences", "images", "volumeMounts", "ports"),
}
_UNREAD = {"mountOptions", "attachmentMetadata", "gmsaCredentialSpec"}
_VOLUME_OPTIONS = {"csi": "volumeAttributes", "flexVolume": "options"}
_READ_PARAMETERS = ("type", "fstype", "csi.storage.k8s.io/fstype", "zone", "zones", "availability", "replication-type")
_READ_MESSAGES = ("PodScheduled", "DisruptionTarget")
_KUBERNETES_OWN = re.compile(r"(.*\.)?(kubernetes\.io|(x-)?k8s\.io)/")


def is_secret(obj: Obj) -> bool:
    return kind_of(obj) == "Secret"


def redacted(obj: Obj) -> Obj:
    return Redactor(KeptKeys())(obj)


def is_kubernetes_own(key: str) -> bool:
    return _KUBERNETES_OWN.match(key) is not None


class Redactor:
    """Fields are found by their names at any depth, so templates inside custom resources are covered."""

    def __init__(self, keeping: KeptKeys, *, keeps_plain: bool = True) -> None:
        """Without `keeps_plain`, only Kubernetes' own annotations stay for being plain."""
        self._keeping = keeping
        self._keeps_plain = keeps_plain
        self._custom = CustomValues(keeping)

    def __call__(self, obj: Obj) -> Obj:
        kind = kind_of(obj)
        if kind == "CustomResourceDefinition" and type(obj.get("spec")) is dict:
            obj = edited(obj, "spec", conversion=None)
        if kind in ("CustomResourceDefinition", STAGE):
            return {**obj, "metadata": self._map(obj["metadata"], "metadata", known=True)}
        if kind in _KNOWN_KINDS or kind.endswith(_DEVICE_GROUP) or revision_template(obj):
            return self._map(obj, "", known=True)
        whole = ("apiVersion", "kind", "metadata")
        secret = ("data", "parameters") if kind == "Secret" else ("binaryData", "parameters")
        return {
            name: value if name in whole else self._custom.of(value, name, secret=name in secret)
            for name, value in self._map(obj, "", known=False).items()
        }

    def _map(self, fields: Obj, parent: str, known: bool) -> Obj:
        """`known` says that the fields are Kubernetes' own, so that an optional one can be left out."""
        kept: Obj = {}
        for name, value in fields.items():
            if known and name in _UNREAD:
                if value := self._wanted(name, value):
                    kept[name] = value
            elif type(value) is dict:
                kept[name] = value if known and name in _NEEDED_WHOLE else self._inner_map(value, name, known)
            elif type(value) is list:
                if name not in ("command", "args") or parent not in _CONTAINER_LISTS:
                    kept[name] = value if known and name in _NEEDED_WHOLE else self._list(value, name, parent, known)
            elif type(value) is not str:
                kept[name] = value
            elif name in ("command", "args") and parent in ("spec", *_CONTAINER_LISTS):
                kept[name] = PLACEHOLDER  # Elsewhere it may be a label.
            elif name == "path" and parent == "httpGet":
                kept[name] = path if is_plain(path := value.partition("?")[0]) else f"/{PLACEHOLDER}"
            elif name not in ("message", "description") or _keeps_text(fields, name, parent, known):
                kept[name] = without_url_credentials(value) if known and "://" in value else value
        return kept

    def _inner_map(self, fields: Obj, name: str, known: bool) -> Obj:
        if name == "annotations":
            return {key: value for key, value in fields.items() if self._keeps_annotation(key, value)}
        if name == "parameters" and known:
            return {key: value for key, value in fields.items() if self._keeps_parameter(key, value)}
        kept = self._map(fields, name, known)
        if name == "env":
            return {key: PLACEHOLDER if type(value) is str else value for key, value in kept.items()}
        options = _VOLUME_OPTIONS.get(name, "")
        if options and options in kept and (wanted := self._wanted(options, kept.pop(options))):
            kept[options] = wanted
        return kept

    def _list(self, items: list[Any], name: str, parent: str, known: bool) -> list[Any]:
        if name in ("command", "args") and str in map(type, items) and dict not in map(type, items):
            return [PLACEHOLDER]
        if name in ("env", "httpHeaders"):
            return [_without_value(item, optional=parent in _CONTAINER_LISTS) for item in items]
        return [
            self._map(item, name, known)
            if type(item) is dict
            else self._list(item, name, parent, known)
            if type(item) is list
            else item
            for item in items
        ]

    def _keeps_annotation(self, key: str, value: Any) -> bool:
        if is_read(key) or self._keeping.wants(ANNOTATIONS, key):
            return True
        if type(value) is str and (self._keeps_plain or is_kubernetes_own(key)):
            is_flag = value in ("", "true", "false")
            if is_flag or (is_plain(value) and not suggests_secret(key)):
                return True
        self._keeping.note_removed(ANNOTATIONS, key)
        return False

    def _keeps_parameter(self, key: str, value: Any) -> bool:
        is_place = key.lower() in _READ_PARAMETERS and all(map(is_plain, str(value).split(",")))
        return is_place or self._keeps_field(key)

    def _wanted(self, name: str, value: Any) -> Any:
        """What the user wants of a field that nothing reads."""
        if self._keeping.wants(FIELDS, name):
            return value
        if type(value) is dict:
            return {key: each for key, each in value.items() if self._keeps_field(key)}
        if value:
            self._keeping.note_removed(FIELDS, name)
        return None

    def _keeps_field(self, key: str) -> bool:
        if not (wanted := self._keeping.wants(FIELDS, key)):
            self._keeping.note_removed(FIELDS, key)
        return wanted


def _keeps_text(fields: Obj, name: str, parent: str, known: bool) -> bool:
    """Why a pod waits or had to leave, or why the API server's own admission refused it. A webhook may quote a pod."""
    if not known:
        return parent not in ("terminated", "waiting")
    if parent != "conditions" or name != "message":
        return parent == "status"
    refused = fields.get("type") == "ReplicaFailure" and " is forbidden: " in fields["message"]
    return fields.get("type") in _READ_MESSAGES or (refused and "denied" not in fields["message"])


def _without_value(item: Any, *, optional: bool) -> Any:
    if type(item) is not dict:
        return PLACEHOLDER if type(item) is str else item
    kept = {name: value for name, value in item.items() if name != "value"}
    return kept if optional or "value" not in item else {**kept, "value": PLACEHOLDER}
