"""Stages that use every field of KWOK's API, each with an object of its own, labelled with the name of its case."""

from tests.support.stages import cel, is_in, lacks, stage

_GROUPS = {"Widget": "example.com/v1", "Gadget": "example.com/v1"}
_CONTAINERS = {
    "containers": [
        {
            "name": "main",
            "image": "example.com/i:1",
            "imagePullPolicy": "Never",
            "terminationMessagePath": "/m",
            "terminationMessagePolicy": "File",
        }
    ]
}
_BODIES = {
    "Pod": {"spec": {"nodeName": "host", **_CONTAINERS}},
    "Node": {"status": {"allocatable": {"cpu": "8", "pods": "110"}, "capacity": {"cpu": "8", "pods": "110"}}},
    "Widget": {"spec": {"size": 3, "parts": ["a", "b"]}},
    "Gadget": {"spec": {"size": 3}},
    "ConfigMap": {"data": {"a": "1"}},
    "Service": {"spec": {"clusterIP": "None", "ports": [{"name": "a", "port": 1, "protocol": "TCP", "targetPort": 1}]}},
}
NEW = lacks(".metadata.annotations.done")


def thing(name, kind="Pod", labels=None, **metadata):
    metadata |= {"name": name, "labels": {"case": name, **(labels or {})}}
    if kind != "Node":
        metadata["namespace"] = "default"
    return {"apiVersion": _GROUPS.get(kind, "v1"), "kind": kind, "metadata": metadata, **_BODIES[kind]}


def rule(name, *steps, when=(NEW,), kind="Pod", suffix="", selector=None, **spec):
    made = stage(name + suffix, *when, kind=kind, group=_GROUPS.get(kind, "v1"), **spec)
    made["spec"]["selector"] |= {"matchLabels": {"case": name}, **(selector or {})}
    if steps:
        made["spec"]["steps"] = list(steps)
    return made


def case(name, *steps, kind="Pod", meta=None, **more):
    return [rule(name, *steps, kind=kind, **more), thing(name, kind, **(meta or {}))]


def patch(template, **spec):
    return {"patch": {"template": template, **spec}}


def status(template, **spec):
    return patch(template, root="status", subresource="status", **spec)


def note(value="yes", key="done"):
    return patch(f"annotations:\n  {key}: '{value}'", root="metadata")


def finalizers(**change):
    names = {way: [{"value": f"example.com/{each}"} for each in names] for way, names in change.items()}
    return {"finalizers": names}


def held(*names):
    return {"finalizers": [f"example.com/{each}" for each in names]}


def applied(name, data, **spec):
    template = f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata: {data}"
    return {"apply": {"template": template, **spec}}


def definition(kind, **version):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": "example.com", "scope": "Namespaced", "names": {"kind": kind, "plural": f"{kind.lower()}s"}}
    spec["versions"] = [{"name": "v1", "served": True, "storage": True, "schema": schema, **version}]
    metadata = {"name": f"{kind.lower()}s.example.com"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    }


def jq(expression):
    return {"jq": {"expression": expression}}


def _selectors():
    terms = {
        "jq": {"jq": is_in(".status.phase", "Pending")},
        "not-in": {"key": ".metadata.labels.none", "operator": "NotIn", "values": ["x"]},
        "exists": {"key": ".spec.containers[].image", "operator": "Exists"},
        "error": lacks(".metadata.finalizers[].a"),
        "number": is_in(".spec.terminationGracePeriodSeconds", "30"),
        "length": is_in(".spec.containers | length", "1"),
        "kind": is_in(".kind", "Pod"),
        "defaults": is_in(".spec.restartPolicy + .spec.schedulerName", "Alwaysdefault-scheduler"),
        "qos": is_in(".status.qosClass", "BestEffort"),
        "cel": cel("self.status.phase == 'Pending' && self.status.podIP == ''"),
        "cel-error": cel("self.metadata.labels['none'] != 'x'"),
    }
    for name, term in terms.items():
        yield case(f"select-{name}", note(), when=(NEW, term))
    wanted = {"matchAnnotations": {"a": "b"}}
    yield case("select-annotation", note(), selector=wanted, meta={"annotations": {"a": "b"}})
    yield case("select-other-annotation", note(), selector=wanted, meta={"annotations": {"a": "c"}})
    yield case("select-custom", note(), kind="Widget", when=(NEW, cel("self.spec.size > 2"), is_in(".kind", "Widget")))


def _weights():
    sources = {"text": jq('"5"'), "old": {"expressionFrom": '"0x10"'}, "cel": cel("size(self.spec.containers)")}
    sources["number"] = jq(".spec.terminationGracePeriodSeconds")
    for name, source in sources.items():
        yield case(f"weight-{name}", note("computed"), weightFrom=source)
        yield [rule(f"weight-{name}", note("zero"), suffix="-rival")]
    for name, source in {"bad": jq('"x"'), "zero": jq('"0"'), "negative": jq('"-1"')}.items():
        yield case(f"weight-{name}", note("computed"), weightFrom=source, weight=1000)
        yield [rule(f"weight-{name}", note("fixed"), suffix="-rival", weight=5)]
    yield case("weight-integer", note("computed"), weightFrom=jq(".spec.containers | length"))
    yield [rule("weight-integer", note("fixed"), suffix="-rival", weight=1)]


def _delays():
    fixed, read = {"durationMilliseconds": 300}, jq(".metadata.annotations.wait")
    delays = {
        "fixed": fixed,
        "jitter-below": fixed | {"jitterDurationMilliseconds": 200},
        "jitter-zero": fixed | {"jitterDurationMilliseconds": 0},
        "jitter-from": {"durationMilliseconds": 2000, "jitterDurationFrom": read},
        "jitter-cel": {"durationMilliseconds": 900, "jitterDurationFrom": cel("'100ms'")},
        "from": fixed | {"durationFrom": read},
        "from-old": {"durationFrom": {"expressionFrom": ".metadata.annotations.wait"}},
        "from-absent": fixed | {"durationFrom": jq(".metadata.annotations.none")},
        "from-empty": fixed | {"durationFrom": jq('""')},
        "from-number": fixed | {"durationFrom": jq("5")},
        "from-no-unit": fixed | {"durationFrom": jq('"5"')},
        "from-zero": fixed | {"durationFrom": jq('"0"')},
        "from-past": fixed | {"durationFrom": jq('"2001-01-01T00:00:00Z"')},
        "cel-text": {"durationFrom": cel("self.metadata.annotations['wait']")},
        "cel-duration": {"durationFrom": cel("duration('1s') - duration('250ms')")},
        "cel-integer": {"durationFrom": cel("400000000")},
        "cel-error": fixed | {"durationFrom": cel("self.metadata.annotations['none']")},
        "cel-quantity": fixed | {"durationFrom": cel("Quantity('500M')")},
    }
    for name, delay in delays.items():
        yield case(f"delay-{name}", note(), delay=delay, meta={"annotations": {"wait": "0.6s"}})


def _patches():
    ready = "conditions: [{type: Ready, status: 'True'}]"
    more = "conditions: [{type: Other, status: 'False', reason: ''}]"
    for style in ("strategic", "merge"):
        yield case(f"patch-{style}", note(), status(ready), status(more, type=style))
    yield case("patch-json", note(), status("- {op: add, path: /reason, value: Because}", type="json"))
    yield case("patch-json-fails", note(), status("- {op: remove, path: /none}", type="json"), note(key="after"))
    yield case("patch-json-after", note(), patch("- {op: add, path: /metadata/annotations/b, value: c}", type="json"))
    yield case("patch-null", note(), patch("metadata: {labels: {gone: null}}"), meta={"labels": {"gone": "x"}})
    yield case("patch-back", note(), note("b", "a"), note("a", "a"), meta={"annotations": {"a": "a"}})
    yield case("patch-no-subresource", note(), patch("status: {phase: Running}"), note(key="after"))
    yield case("patch-labels-by-status", note(), patch("metadata: {labels: {a: b}}", subresource="status"))
    yield case("patch-image", note(), patch("containers: [{name: main, image: other}]", root="spec"))
    yield case("patch-refused", note(), patch("hostname: other", root="spec"), note(key="after"))
    yield case("patch-unknown-field", note(), status("reason: Because\nnonsense: 1"))
    yield case("patch-number-as-text", note(), patch("metadata: {labels: {a: 1}}"), note(key="after"))
    yield case("patch-empty", note(), status("{{ if false }}reason: Never{{ end }}"), note(key="after"))
    yield case("patch-empty-root", note(), patch("{{ if false }}a: b{{ end }}"), note(key="after"))
    yield case(
        "patch-reads", note("{{ .kind }} {{ .apiVersion }} {{ .metadata.name }} {{ NodeIPWith .spec.nodeName }}")
    )
    yield case("patch-template-fails", note(), patch("{{ index .none 1 }}"), note(key="after"))
    yield case("patch-as", note(), status("reason: Because", impersonation={"username": "system:kube-scheduler"}))
    yield case("patch-node", note("{{ .kind }}"), patch("providerID: own", root="spec"), status(ready), kind="Node")
    yield case("patch-map", note("{{ .kind }}"), patch("data: {a: null, b: '2'}"), kind="ConfigMap")
    for style in ("strategic", "merge"):
        ports = patch("ports: [{name: b, port: 2, protocol: TCP, targetPort: 2}]", root="spec", type=style)
        yield case(f"patch-service-{style}", note(), ports, kind="Service")
    yield case(
        "patch-custom", note(), patch("parts: [c]", root="spec"), status("size: {{ .spec.size }}"), kind="Widget"
    )
    yield case("patch-custom-strategic", note(), patch("size: 4", root="spec", type="strategic"), kind="Widget")
    yield case("patch-custom-no-subresource", note(), patch("status: {a: b}"), note(key="after"), kind="Widget")
    yield case("patch-plain-custom", note(), patch("status: {a: b}"), status("c: d"), kind="Gadget")
    yield case("patch-scale", note(), patch("spec: {replicas: 5}", subresource="scale"), kind="Widget")


def _finalizers():
    yield case("finalizers-add", note(), finalizers(add="ab"))
    yield case("finalizers-add-more", note(), finalizers(add="ab"), meta=held("b", "c"))
    yield case("finalizers-remove", note(), finalizers(remove="ax"), meta=held("a", "b"))
    yield case("finalizers-swap", note(), finalizers(remove="a", add="c"), meta=held("a"))
    yield case("finalizers-both", note(), finalizers(remove="a", add="a"), meta=held("a", "b"))
    yield case("finalizers-twice", note(), finalizers(add="a"), finalizers(add="b"))
    yield case("finalizers-add-remove", note(), finalizers(add="a"), finalizers(remove="a"))
    yield case("finalizers-remove-twice", note(), finalizers(remove="a"), finalizers(remove="b"), meta=held(*"abc"))
    yield case("finalizers-empty", note(), {"finalizers": {"empty": True}}, meta=held("a", "b"))


def _deletions():
    going = {"key": ".metadata.deletionTimestamp", "operator": "Exists"}
    doomed, delete = {"labels": {"then": "delete"}}, {"delete": True}
    for kind in ("Pod", "Node", "Widget"):
        name = f"delete-{kind.lower()}"
        yield case(name, delete, note(), kind=kind, after=0.3)
        yield case(f"{name}-held", note(), delete, kind=kind, meta=held("a"))
        release = {"finalizers": {"empty": True}, "delete": True}
        yield case(f"{name}-released", kind=kind, when=(going,), after=0.5, next=release, meta=doomed | held("a"))
    yield case("delete-graceful", delete, when=(going,), after=0.3, meta=doomed)
    yield case("delete-never", note(), meta=doomed)


def _applications():
    yield case("apply-new", note(), applied("made-for-{{ .metadata.name }}", "{a: b}"))
    for style in ("apply", "merge", "strategic"):
        yield [thing(f"there-{style}", "ConfigMap")]
        yield case(f"apply-{style}", note(), applied(f"there-{style}", "{b: '2'}", type=style))
    yield case("apply-again", note(), *(applied("applied-thrice", f"{{{key}: x}}") for key in "abc"))
    yield case(
        "apply-shared", note(), *(applied("shared", data) for data in ("{a: x, b: x}", "{a: x, b: x}", "{c: x}"))
    )
    yield case("apply-absent-status", note(), applied("absent", "{}", subresource="status"), note(key="after"))
    widget = "{apiVersion: example.com/v1, kind: Widget, metadata: {name: made}, spec: {size: 1}, status: {a: b}}"
    yield case(
        "apply-custom", note(), *({"apply": {"template": widget, "subresource": each}} for each in ("", "status"))
    )


def _sequences():
    event = {"type": "Normal", "reason": "Started", "message": "It has."}
    first = {"event": event, "statusTemplate": "phase: Running"}
    yield case("next-status", when=(is_in(".status.phase", "Pending"),), after=0.5, next=first)
    both = {"statusTemplate": "reason: Ignored", "patches": [note()["patch"]]}
    yield case("next-patches", next=both)
    yield case("next-and-steps", note(), next={"statusTemplate": "reason: Ignored"})
    yield case(
        "next-subresource",
        kind="Gadget",
        when=(lacks(".status"),),
        next={"statusTemplate": "a: b", "statusSubresource": ""},
    )
    yield case("step-with-all", {"event": event} | note(), finalizers(add="a") | note(key="b") | applied("all", "{}"))
    for name, immediate in (("chain", False), ("chain-immediate", True)):
        yield case(name, note("1"), after=0.5, immediateNextStage=immediate)
        yield [rule(name, note("2"), when=(is_in(".metadata.annotations.done", "1"),), suffix="-2", after=0.7)]
    count = note('{{ add1 (dig "metadata" "annotations" "count" "0" .) }}', "count")
    yield case("between-steps", count, note(), after=1)
    yield case("between-stages", note(), note("a", "at"), note("b", "at"))
    yield [
        rule("between-stages", note(key="saw"), when=(is_in(".metadata.annotations.at", "a"),), suffix="-2", after=1)
    ]
    yield case(
        "counts", count, when=({"key": ".metadata.annotations.count", "operator": "NotIn", "values": ["3"]},), after=0.2
    )


def documents():
    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    yield definition("Widget", subresources={"status": {}, "scale": scale})
    yield definition("Gadget")
    yield thing("host", "Node")
    for group in (_selectors, _weights, _delays, _patches, _finalizers, _deletions, _applications, _sequences):
        for objects in group():
            yield from objects
