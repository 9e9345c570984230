"""Anonymizes an object by the marks in the table of kinds. A field that has none is dropped.

The rules that those marks name are here too.
"""

import re
from collections.abc import Callable
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from seatrial.kube.applying import with_applied_spec
from seatrial.kube.field_schema import FieldSchema, ListOf, MapOf, OneOf, Record
from seatrial.kube.in_tree import BY_PLUGIN, MIGRATED_PLUGINS
from seatrial.kube.kinds import ALL_KINDS, QUOTA, kind_of
from seatrial.kube.kinds.common import METADATA
from seatrial.kube.kinds.pods import POD_SPEC
from seatrial.kube.kinds.storage import VOLUME_SOURCES
from seatrial.kube.kinds.unread import fields_of
from seatrial.kube.kinds.workloads import TEMPLATE
from seatrial.kube.objects import EMPTY, NEWER, Obj, labels_of
from seatrial.kube.pods import SOURCE_NAME
from seatrial.kube.templates.injection import injected_beyond, with_injected
from seatrial.kube.templates.revisions import revision_template, with_revision_template
from seatrial.kube.volumes import PROVISIONED_BY, SELECTED_NODE
from seatrial.kube.workloads import INJECTED, REPLICA_FAILURE, TEMPLATE_HASH, refusing_quota
from seatrial.record.anonymize import public
from seatrial.record.anonymize.names import Names, renamer
from seatrial.record.anonymize.rules import (
    API_VERSION,
    Rule,
    among,
    each,
    fixed,
    keyed,
    matching,
    only,
    plain,
    renamed,
    text,
)

ANONYMIZED = {name: kind for name, kind in ALL_KINDS.items() if kind.renamed}


def anonymous(names: Names, obj: Obj) -> Obj | None:
    """None for a kind that the table gives no sort of name."""
    if (kind := kind_of(obj)) not in ANONYMIZED:
        return None
    rule = _beside_metadata(kind)
    meta = {"name": names.name(obj["kind"], obj["metadata"]["name"]), **rule_of(METADATA)(names, obj["metadata"])}
    if obj["kind"] == "Node" and "resourceVersion" in obj["metadata"]:
        meta["resourceVersion"] = "1"  # It tells a node that an API server has stored from one that was written.
    version = API_VERSION(names, obj["apiVersion"]) or f"{obj['apiVersion'].rpartition('/')[0]}/v1"
    new = {"apiVersion": version, "kind": obj["kind"], "metadata": meta, **rule(names, obj)}
    return with_applied_spec(new, obj, lambda manifest: rule(names, manifest))


def note_derived_names(names: Names, obj: Obj) -> None:
    """Some names are made of others, and are looked up that way."""
    kind, meta = kind_of(obj), obj["metadata"]
    if kind not in ANONYMIZED:
        return
    for each_kind, name in (
        (kind, meta["name"]),
        *((it["kind"], it["name"]) for it in meta.get("ownerReferences", ())),
    ):
        if each_kind == "StatefulSet":
            names.stateful_sets.add(name)
        elif each_kind == "CronJob":
            names.cron_jobs.add(name)
    if code := labels_of(obj).get(TEMPLATE_HASH):
        names.template_hashes.add(code)
    if kind == "StatefulSet":
        for template in obj.get("spec", EMPTY).get("volumeClaimTemplates", ()):
            stem = template.get("metadata", EMPTY).get("name", "")
            names.claim_stems[f"{stem}-{meta['name']}"] = stem, meta["name"]
    elif kind == "Pod":
        for volume in obj.get("spec", EMPTY).get("volumes", ()):
            if "ephemeral" in volume:
                names.ephemeral_claims[f"{meta['name']}-{volume['name']}"] = meta["name"], volume["name"]


@cache
def rule_of(schema: Record) -> Rule:
    """Keeps the marked fields, and then lets the record's own rule finish the result."""
    fields = only(**_field_rules(schema))
    if schema.rule is None:
        return fields
    finish = _OF_RECORDS[schema.rule]
    return lambda names, old: finish(names, old, fields(names, old)) if isinstance(old, dict) else None


@cache
def _beside_metadata(kind: str) -> Rule:
    return rule_of(ANONYMIZED[kind].schema.remarked(metadata=Record()))


@cache
def _field_rules(schema: Record) -> dict[str, Rule]:
    read = {name: rule for name, field in schema.fields.items() if (rule := _rule_if_marked(field))}
    return read | {name: _OF_VALUES[field.rule] for name, field in fields_of(schema).items() if field.rule}


def _rule_if_marked(schema: FieldSchema) -> Rule | None:
    if isinstance(schema, Record):
        return rule_of(schema) if schema.rule or _field_rules(schema) else None
    if schema.rule:
        rule = _OF_VALUES[schema.rule]
        choices = schema.choices if isinstance(schema, OneOf) and rule is plain else ()
        return (lambda names, old: old if old in choices else plain(names, old)) if choices else rule
    if isinstance(schema, ListOf):
        item = _rule_if_marked(schema.item)
        return each(item) if item else None
    if isinstance(schema, MapOf) and schema.sort:
        item = _rule_if_marked(schema.item)
        return keyed(renamer(schema.sort), item) if item else None
    return renamed(schema.sort) if schema.sort else None


def _label_values(names: Names, old: Obj, kept: Obj) -> Obj:
    """A requirement, a taint or a toleration: its values are renamed as those of its key."""
    key = str(old.get("key", ""))
    if old.get("operator") in ("Gt", "Lt"):
        names.compared_keys.add(key)
    if isinstance(old.get("value"), str):
        kept["value"] = names.value(key, old["value"]) if key else names.of("value", old["value"])
    if isinstance(old.get("values"), list):
        kept["values"] = [names.value(key, str(value)) for value in old["values"]]
    return kept


def _reference(names: Names, old: Obj, kept: Obj) -> Obj:
    """To an owner, or to what is scaled."""
    kind = str(old.get("kind", ""))
    if "apiVersion" in old:
        kept.setdefault("apiVersion", "example.com/v1")
    name = names.name(kind, str(old.get("name", "")))
    return kept | {"kind": names.of("owner-kind", kind, public.KIND_NAMES), "name": name}


def _condition(names: Names, old: Obj, kept: Obj) -> Obj:
    """A replay reads which quota has refused a workload's pods."""
    if kept.get("type") == REPLICA_FAILURE and (quota := refusing_quota(str(old.get("message")))):
        kept["message"] = f"a pod is forbidden: exceeded quota: {names.name(QUOTA, quota)}"
    return kept


def _volume_spec(names: Names, old: Obj, kept: Obj) -> Obj:
    return kept | {"hostPath": {"path": "/volume"}} if kept.keys().isdisjoint(VOLUME_SOURCES) else kept


def _service_spec(names: Names, old: Obj, kept: Obj) -> Obj:
    """A headless Service needs no ports. Quotas count those that are opened on nodes."""
    if "type" in kept:
        return kept | {"ports": [{"name": f"port-{at}", **port} for at, port in enumerate(kept.get("ports", ()), 1)]}
    return {name: value for name, value in kept.items() if name == "selector"} | {"clusterIP": "None"}


def _node_image(names: Names, old: Obj, kept: Obj) -> Obj | None:
    used = [names.image(name) for name in old.get("names", ()) if name in names.images.used]
    return {"names": used, "sizeBytes": names.images.size(old.get("sizeBytes", 0))} if used else None


def _scope_values(names: Names, old: Obj, kept: Obj) -> Obj:
    sort = _SCOPE_SORTS.get(str(old.get("scopeName")))
    return kept | {"values": each(renamed(sort))(names, old["values"])} if sort and "values" in kept else kept


def _revision(names: Names, old: Obj, kept: Obj) -> Obj:
    template = revision_template(old)
    return with_revision_template(kept, rule_of(TEMPLATE)(names, template)) if template else kept | {"data": {}}


def _labels(names: Names, value: Any) -> Any:
    if not isinstance(value, dict):
        return None
    return {names.key(key): names.value(key, old) for key, old in value.items() if isinstance(old, str)}


def _injected(names: Names, old: str) -> str:
    return injected_beyond({"spec": rule_of(POD_SPEC)(names, with_injected({}, old))}, set())


def minor_version(names: Names, value: Any) -> str | None:
    """The rest of a version may name a vendor's build."""
    found = re.match(r"v?(\d\.\d{1,3})", str(value))
    return f"v{found[1]}.0" if found else None


def _outage_part(names: Names, old: str) -> str:
    """As in `member/east`."""
    part, slash, member = old.partition("/")
    parts = ("hub", "controller", "member", "cluster", "metrics")
    return names.of("part", part, parts) + slash + names.of("cluster", member)


def _schedule(names: Names, value: Any) -> Any:
    found = re.fullmatch(r"(?:(?:CRON_)?TZ=(\S+) +)?(.*)", str(value))
    return value if found and public.SCHEDULE.fullmatch(found[2]) and found[1] in (None, *_time_zones()) else None


_time_zones = cache(available_timezones)
_SCOPE_SORTS = {"PriorityClass": "priority-class", "VolumeAttributesClass": "attributes-class"}
_POINTS = each(only("at value"))
_ANNOTATIONS = only(
    **dict.fromkeys(public.ANNOTATIONS, plain),
    **{
        SOURCE_NAME: renamed("pod"),
        SELECTED_NODE: renamed("node"),
        INJECTED: text(_injected),
        "vpaUpdates": fixed("true"),
        NEWER: fixed("unnamed"),
        PROVISIONED_BY: renamed("driver"),
        "volume.beta.kubernetes.io/storage-class": renamed("storage-class"),
        "kubernetes.io/config.mirror": renamed("hash"),
        MIGRATED_PLUGINS: text(lambda _, listed: ",".join(filter(BY_PLUGIN.__contains__, listed.split(",")))),
    },
)
_OF_RECORDS: dict[str, Callable[[Names, Obj, Obj], Obj | None]] = {
    "condition": _condition,
    "label-values": _label_values,
    "node-image": _node_image,
    "pod-volume": lambda _, old, kept: kept if len(kept) > 1 else None,  # Its source does not bear on scheduling.
    "reference": _reference,
    "resource-claim": lambda _, old, kept: kept | {"resourceClaimName": kept["name"]},
    "revision": _revision,
    "scope-values": _scope_values,
    "service-spec": _service_spec,
    "volume-spec": _volume_spec,
}
"""Each is given the old record, and the new forms of its marked fields."""
_OF_VALUES: dict[str, Rule] = {
    "annotations": lambda names, old: _ANNOTATIONS(names, old) or None,
    "api-version": API_VERSION,
    "field-key": lambda _, key: key if key == "metadata.name" else "metadata.other",
    "finalizer": among(public.FINALIZERS),
    "handler": fixed("handler"),
    "indexes": matching(public.INDEXES),
    "job-manager": text(lambda _, old: old if old == "kubernetes.io/job-controller" else "example.com/controller"),
    "labels": _labels,
    "minor-version": minor_version,
    "node": renamed("node"),
    "outage-part": text(_outage_part),
    "plain": plain,
    "platform": among(public.PLATFORMS),
    "portal": fixed("192.0.2.1:3260"),
    "reason": among(public.REASONS),
    "schedule": _schedule,
    "scope": among({*public.SCOPES, *_SCOPE_SORTS}),
    "secret": fixed("secret"),
    "series": lambda names, old: (_POINTS if isinstance(old, list) else plain)(names, old),
    "time-zone": lambda _, zone: zone if zone in _time_zones() else None,
}
