import copy
import json

import numpy as np
import pytest
import yaml

from seatrial.base.errors import InputError
from seatrial.kube.objects import key_of
from seatrial.kube.times import parse_time
from seatrial.sources.timeline import EPOCH
from tests.support.paths import data_path
from tests.support.sources import Reading, node, pod, written

CREATE_AT, DELETE_AT = "seatrial.io/create-at", "seatrial.io/delete-at"


def bare(obj):
    return {key: value for key, value in obj.items() if key not in ("apiVersion", "kind")}


def listed(kind, *items):
    return {"apiVersion": "v1", "items": list(items), "kind": kind}


FORMS = {
    "documents": [node(), pod()],
    "list": [listed("List", node(), pod())],
    "lists without kinds": [listed("NodeList", bare(node())), listed("PodList", bare(pod()))],
    "nested list": [listed("List", listed("NodeList", bare(node())), pod())],
    "array": [[node(), pod()]],
    "export": [{"pods": [bare(pod())], "nodes": [bare(node())], "pvs": None}],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("dump", [yaml.safe_dump_all, lambda values: "".join(map(json.dumps, values))])
def test_every_form_gives_the_same_objects(tmp_path, form, dump):
    reading = Reading(written(tmp_path / "input", dump(FORMS[form])))
    assert (reading.objects, reading.warnings) == ([node(), pod(namespace="default")], [])


@pytest.mark.parametrize("dump", [yaml.safe_dump, lambda value: json.dumps(value, indent=2)])
def test_a_bad_item_of_a_list_is_refused_at_the_line_of_its_field(tmp_path, dump):
    text = dump(listed("List", node(), pod(), node("bad", labels={"cores": 8})))
    (line,) = (n for n, each in enumerate(text.splitlines(), 1) if "cores" in each)
    with pytest.raises(InputError, match=rf"input, line {line}: Node bad: metadata.labels\['cores'\].*quotes"):
        Reading(written(tmp_path / "input", text))


def test_the_logs_in_a_cluster_info_dump_are_passed_over(tmp_path):
    title = b"logs for container main of pod default/web ====\n"
    logs = b"==== START " + title + json.dumps(node("logged")).encode() + b"\n\xff no newline==== END " + title
    first, second = (json.dumps(listed("PodList", bare(pod(name)))).encode() + b"\n" for name in "ab")
    reading = Reading(written(tmp_path / "dump", first + logs + second + logs))
    assert (reading.names, reading.lines) == (["a", "b"], [1, 5])


@pytest.mark.real
@pytest.mark.parametrize("output", ["json", "yaml"])
def test_a_real_cluster_info_dump_is_read_from_its_output_and_its_folder(tmp_path, plane, output):
    namespace = f"dumped-as-{output}"
    plane.create(node(namespace) | {"kind": "Namespace"})
    plane.create(pod(spec={"containers": [{"name": "main", "image": "example.test/app"}]}, namespace=namespace))
    command = ["cluster-info", "dump", "--namespaces", namespace, "-o", output]
    printed = plane.kubectl(*command)
    plane.kubectl(*command, "--output-directory", tmp_path / "folder")
    assert "==== START logs" in printed
    for source in (written(tmp_path / "printed", printed), tmp_path / "folder"):
        assert [key_of(obj) for obj in Reading(source).objects if obj["kind"] == "Pod"] == [f"{namespace}/web"]


def test_namespaces_are_settled_and_managed_fields_dropped():
    other = {"apiVersion": "longhorn.io/v1", "kind": "Node", "metadata": {"name": "n", "namespace": "storage"}}
    reading = Reading(pod(namespace="", managedFields=[{}]), node(namespace="shop"), other)
    assert (reading.objects, reading.warnings) == ([pod(namespace="default"), node(), other], [])


def test_generated_names_are_distinct_and_repeatable(tmp_path):
    nameless = pod(None, generateName="job-")
    sources = (written(tmp_path / "a.json", json.dumps([nameless] * 200)), *[nameless] * 200)
    names = Reading(*sources).names
    assert len(set(names)) == 400
    assert all(name.startswith("job-") for name in names)
    assert Reading(*sources).names == names


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"kind": "pod"}, "kind pod was read as Pod"),
        ({"apiVersion": None}, "no apiVersion"),
        ({"apiVersion": "V1"}, "V1"),
    ],
)
def test_a_plain_slip_in_the_type_is_put_right_with_a_warning(change, warning):
    reading = Reading(pod() | change)
    assert reading.objects == [pod(namespace="default")]
    assert warning in reading.warnings[0]


def test_a_misspelt_kind_field_or_annotation_is_named():
    slips = pod(spec={"nodeselector": {}}, annotations={"seatrial.io/created-at": "5m"})
    warnings = "\n".join(Reading(pod() | {"kind": "Pods"}, slips).warnings)
    for meant in ("Pod", "nodeSelector", CREATE_AT):
        assert f"did you mean {meant}?" in warnings


def test_objects_run_together_without_a_separator_are_warned_of(tmp_path):
    reading = Reading(written(tmp_path / "a.yaml", yaml.safe_dump(node("a")) + yaml.safe_dump(node("b"))))
    assert reading.names == ["b"]
    assert "a.yaml, line 5: apiVersion" in reading.warnings[0]


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (pod() | {"apiVersion": "apps/v1"}, "write `apiVersion: v1`"),
        (node() | {"kind": "PriorityClass", "apiVersion": "schedule.k8s.io/v1"}, "scheduling.k8s.io/v1"),
        (pod() | {"kind": "Pod."}, "is not a kind"),
        (bare(pod()) | {"spec": {}}, "has no kind"),
        ({"kind": "Widget", "metadata": {"name": "w"}}, "has no apiVersion"),
        (pod(None), "has no name"),
        ({"replicas": 3}, "not an object"),
        (pod(annotations={CREATE_AT: "300"}), "with a unit"),
        (pod(annotations={CREATE_AT: "-5m"}), "cannot be negative"),
        (pod(annotations={CREATE_AT: "5m", DELETE_AT: "1m"}), "must be later"),
        (pod(spec={"priority": float("nan")}), "NaN"),
        (pod(spec={"priority": object()}), "JSON cannot"),
    ],
)
def test_a_bad_object_is_refused_with_its_place(obj, message):
    with pytest.raises(InputError, match=f"objects, line 2: .*{message}"):
        Reading(node(), obj)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("# nothing\n---\n", "is empty"),
        ("Dear reader,\nhello.", "not a source"),
        ("a: 1", "not a source"),
    ],
)
def test_a_file_without_objects_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        Reading(written(tmp_path / "input", content))


def test_an_empty_list_is_a_source():
    assert Reading(listed("PodList"), listed("List") | {"items": None}).events == []


def test_annotations_time_creation_and_deletion():
    reading = Reading(pod("late", annotations={CREATE_AT: "5m", DELETE_AT: "1h"}), node(annotations={DELETE_AT: "5m"}))
    assert [each.action for each in reading.events] == ["Add", "Add", "Delete", "Delete"]
    assert (reading.names, reading.seconds) == (["node-a", "late", "node-a", "late"], [0, 300, 300, 3600])


def test_undated_sources_start_at_their_latest_creation_or_a_fixed_epoch():
    dated = [node(creationTimestamp=f"2024-05-0{day}T00:00:00Z") for day in (1, 3, 2)]
    assert Reading(*dated, pod()).timeline.start == parse_time("2024-05-03T00:00:00Z")
    assert Reading(pod(creationTimestamp=None)).timeline.start == EPOCH


def test_the_callers_objects_are_neither_changed_nor_kept():
    given = pod(spec={"priority": np.int64(7)}, managedFields=[])
    before = copy.deepcopy(given)
    (obj,) = Reading(given).objects
    assert given == before
    given["spec"]["containers"].clear()
    assert obj == pod(spec={"priority": 7}, namespace="default")


def test_the_first_scheduler_configuration_is_kept_apart_from_the_events():
    config = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    reading = Reading(config, {"nodes": [bare(node())], "schedulerConfig": {"parallelism": 2}})
    assert (reading.timeline.scheduler_config, reading.names) == (config, ["node-a"])
    assert "different scheduler configurations" in reading.warnings[0]


@pytest.mark.parametrize(
    ("folder", "nodes", "pods"),
    [
        ("twins/dump", 2, 4),
        ("dumps/kurl-3-nodes", 3, 58),
        ("dumps/kind-3-nodes", 3, 15),
        ("dumps/minikube-1.35", 1, 25),
    ],
)
def test_real_dumps_are_read_whole(folder, nodes, pods):
    reading = Reading(data_path(folder))
    assert [obj["kind"] for obj in reading.objects] == ["Node"] * nodes + ["Pod"] * pods
    assert reading.warnings == []


@pytest.mark.parametrize("name", ["twins/simulator/export.json", "kube-scheduler-simulator/import-volumes.json"])
def test_an_export_gives_its_objects_and_configuration(name):
    reading = Reading(data_path(name))
    assert [obj["kind"] for obj in reading.objects] == ["PersistentVolumeClaim", "PersistentVolume"]
    assert reading.timeline.scheduler_config["parallelism"] == 16


@pytest.mark.parametrize(
    ("group", "kind", "meant"),
    [
        ("kwok.x-k8s.io", "STAGE", "Stage"),
        ("scheduling.x-k8s.io", "Podgroup", "PodGroup"),
        ("policy.karmada.io", "PropogationPolicy", "PropagationPolicy"),
        ("policy.karmada.io", "OVERRIDEPOLICY", "OverridePolicy"),
        ("kwok.x-k8s.io", "Stage", None),
        ("policy.karmada.io", "OverridePolicy", None),
        ("example.test", "Stages", None),
    ],
)
def test_a_mistyped_custom_kind_is_warned_of(group, kind, meant):
    warnings = Reading({"apiVersion": f"{group}/v1alpha1", "kind": kind, "metadata": {"name": "a"}}).warnings
    assert [f"did you mean {meant}?" in text for text in warnings] == [True] * bool(meant)


@pytest.mark.parametrize(("line", "cause"), [("```json", "Markdown code fence"), ("// Exported", "with a comment")])
def test_json_on_one_line_after_a_fence_or_comment_is_no_table(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        Reading(written(tmp_path / "export.json", f"{line}\n{json.dumps({'nodes': [node('a')]}, separators=',:')}\n"))
