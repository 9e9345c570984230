import copy
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seatrial.base.errors import InputError
from seatrial.kube.quantity import nanos
from seatrial.kube.resources import requests_of
from seatrial.kube.schema import checked
from seatrial.kube.selectors import label_selector
from seatrial.kube.times import parse_time
from tests.support.sources import node, pod

SELECTOR = {"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b"]}]}
RICH = pod(
    spec={
        "initContainers": [{"name": "proxy", "restartPolicy": "Always", "resources": {"requests": {"memory": "1Gi"}}}],
        "overhead": {"cpu": "0.25"},
        "topologySpreadConstraints": [
            {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule", "labelSelector": SELECTOR}
        ],
    },
    labels={"app": "web"},
    creationTimestamp="2024-03-31T00:00:00Z",
) | {"status": {"containerStatuses": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]}}


def container(**fields):
    return pod(spec={"containers": [{"name": "main", **fields}]})


def requesting(cpu):
    return container(resources={"requests": {"cpu": cpu}})


def test_a_sound_object_is_returned_as_it_is():
    strays = []
    assert checked(RICH, strays) is RICH
    assert strays == []


def test_stand_ins_for_absence_are_removed_from_a_copy():
    obj = pod(
        spec={"nodeName": "", "affinity": {"nodeAffinity": None}, "priority": 5.0, "unread": None},
        uid="",
        labels={"a": None},
        deletionTimestamp=None,
        creationTimestamp="0001-01-01T00:00:00Z",
    ) | {"status": None}
    before = copy.deepcopy(obj)
    result = checked(obj)
    assert result == pod(spec={"affinity": {}, "priority": 5, "unread": None}, labels={"a": ""})
    assert type(result["spec"]["priority"]) is int
    assert obj == before


def test_times_are_put_in_utc():
    assert checked(pod(creationTimestamp="2024-02-29 09:00:00+09:00")) == pod(creationTimestamp="2024-02-29T00:00:00Z")


def test_a_claims_empty_class_name_is_kept():
    claim = node() | {"kind": "PersistentVolumeClaim", "spec": {"storageClassName": "", "volumeName": ""}}
    assert checked(claim)["spec"] == {"storageClassName": ""}


@pytest.mark.parametrize(
    ("obj", "message"),
    [
        (pod(labels={"v": 2}), "Pod web: metadata.labels['v'] must be text, not 2; put it in quotes"),
        (pod(spec={"nodeSelector": {"gpu": True}}), "spec.nodeSelector['gpu'] must be text, not true"),
        (pod(spec={"containers": []}), "spec.containers is missing or empty"),
        (pod(spec={"containers": [{"Name": "a"}]}), "spec.containers[0].name is missing or empty; is Name meant?"),
        (pod(spec={"priority": "5"}), "remove the quotes"),
        (pod(spec={"priority": 2**31}), "spec.priority must be from -2147483648 to 2147483647"),
        (pod(spec={"tolerations": {"key": "a"}}), "spec.tolerations must be a list, not a map"),
        (pod(spec={"tolerations": [{"operator": "exists"}]}), "operator must be one of Equal, Exists"),
        (pod(creationTimestamp="2025-02-29T00:00:00Z"), "creationTimestamp: '2025-02-29T00:00:00Z' is not"),
        (requesting("2GB"), "spec.containers[0].resources.requests['cpu']: '2GB' is not a quantity"),
        (requesting(-1), "must be zero or more"),
        (node() | {"spec": {"taints": [{"key": "a"}]}}, "Node node-a: spec.taints[0].effect is missing"),
        (node() | {"kind": "PodDisruptionBudget", "spec": {"minAvailable": "2"}}, "a percentage like 25%"),
        (node() | {"kind": "Deployment", "spec": {"template": {"spec": {}}}}, "spec.template.spec.containers is"),
    ],
)
def test_an_error_names_the_object_the_field_and_the_fix(obj, message):
    with pytest.raises(InputError, match=re.escape(message)):
        checked(obj)


@pytest.mark.parametrize(
    ("obj", "warning"),
    [
        (container(resources={"request": {}}), "spec.containers[0].resources.request .* did you mean requests?"),
        (pod(spec={"nodeselector": {}}), "spec.nodeselector .* did you mean nodeSelector?"),
        (container(tolerations=[]), "spec.containers[0].tolerations .* indentation"),
    ],
)
def test_a_stray_field_is_named_only_in_a_hand_written_object(obj, warning):
    strays = []
    assert checked(obj, strays) == obj
    checked({**obj, "metadata": {"name": "web", "uid": "1"}}, strays)
    (stray,) = strays
    assert all(part in stray for part in warning.split(".*"))


def accepts(function, value):
    try:
        function(value)
    except InputError:
        return False
    return True


@given(st.lists(st.sampled_from(["0", "15", ".", "e", "K", "M", "Gi", "m", "k", "i", "\n"]), max_size=4).map("".join))
def test_exactly_the_quantities_that_parse_are_accepted(text):
    assert accepts(checked, requesting(text)) == accepts(nanos, text)


def test_exactly_the_dates_that_parse_are_accepted():
    for text in (f"2025-{month:02}-{day:02}T23:59:59Z" for month in range(14) for day in range(33)):
        assert accepts(checked, pod(creationTimestamp=text)) == accepts(parse_time, text)


def places(value):
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        if key not in ("apiVersion", "kind"):
            yield value, key
        if isinstance(child, dict | list):
            yield from places(child)


@settings(max_examples=500)
@given(st.data(), st.sampled_from([None, "", "x", -1, 1.5, 2**70, True, [], [None], {}, {"a": None}]))
def test_whatever_passes_can_be_read_and_passes_again_unchanged(data, junk):
    obj = copy.deepcopy(RICH)
    parent, key = data.draw(st.sampled_from(list(places(obj))))
    parent[key] = junk
    try:
        result = checked(obj)
    except InputError as error:
        assert str(error).startswith("Pod")
        return
    assert checked(result) == result
    assert min(requests_of(result).values()) > 0
    for constraint in result["spec"].get("topologySpreadConstraints", ()):
        for requirement in label_selector(constraint.get("labelSelector")):
            assert all(isinstance(text, str) for text in (requirement.key, *requirement.values))


@pytest.mark.parametrize("meta", [{"name": "a"}, {"name": "a", "uid": "1"}])
@pytest.mark.parametrize("value", [3, None])
@pytest.mark.parametrize(
    ("group", "kind", "own", "foreign"),
    [
        ("batch/v1", "Job", "parallelism", "replicas"),
        ("apps/v1", "StatefulSet", "revisionHistoryLimit", "completions"),
        ("v1", "PersistentVolumeClaim", "dataSource", "claimRef"),
    ],
)
def test_the_field_of_a_like_kind_is_dropped(group, kind, own, foreign, value, meta):
    strays, spec = [], {own: 2, "ofALaterRelease": 1}
    obj = {"apiVersion": group, "kind": kind, "metadata": meta, "spec": {**spec, foreign: value}}
    assert checked(obj, strays)["spec"] == spec
    assert any(f"spec.{foreign} is not known" in text for text in strays) == ("uid" not in meta)
